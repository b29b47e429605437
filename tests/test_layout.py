import ast
import re
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

from ecg2arff.extractors.catalogue import EXTRACTORS

PACKAGE = Path(__file__).parents[1] / "ecg2arff"
FLOW = [
    *("runtime", "signals", "sheets", "digitiser", "recordings", "datasets", "tables"),
    *("modelfiles", "extractors", "extraction", "engines"),
    *("steps", "evaluation", "audit", "models", "reports", "papers", "web"),
]


@cache
def nodes_of(path):
    return list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))


def imported_modules(path):
    for node in nodes_of(path):
        if isinstance(node, ast.ImportFrom) and node.level:
            module = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            yield from [module / one.name for one in node.names] if module.is_dir() else [module]


def imported_folders(path):
    return {module.relative_to(PACKAGE).parts[0] for module in imported_modules(path)} & set(FLOW)


def test_no_module_imports_against_the_flow_of_data():
    assert {init.parent.name for init in PACKAGE.glob("*/__init__.py")} == set(FLOW)
    for path in PACKAGE.rglob("*.py"):
        own = path.relative_to(PACKAGE).parts[0]
        allowed = FLOW[: FLOW.index(own) + 1] if own in FLOW else []
        assert set(imported_folders(path)) <= set(allowed), path


def test_no_modules_import_each_other_in_a_circle():
    imports = {
        path: {module.with_suffix(".py") for module in imported_modules(path)}
        for path in PACKAGE.rglob("*.py")
    }
    assert len(list(TopologicalSorter(imports).static_order())) >= len(imports)


def test_only_an_extractors_own_folder_knows_its_name():
    spelled = re.compile(rf"({'|'.join(EXTRACTORS)})(_\w*|\.v\d)?")
    folders = {PACKAGE / "extractors" / name for name in EXTRACTORS}
    for path in (path for path in PACKAGE.rglob("*.py") if path.parent not in folders):
        comparisons = [node for node in nodes_of(path) if isinstance(node, ast.Compare)]
        texts = [n.value for one in comparisons for n in ast.walk(one) if type(n) is ast.Constant]
        assert not any(spelled.fullmatch(str(text)) for text in texts), path
        if path.name != "catalogue.py":
            assert not folders & {module.parent for module in imported_modules(path)}, path
