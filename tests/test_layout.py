import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

from ecg2arff.extractors.catalogue import EXTRACTORS

PACKAGE = Path(__file__).parents[1] / "ecg2arff"
FLOW = [
    *("runtime", "signals", "sheets", "digitiser", "recordings", "datasets", "tables"),
    *("modelfiles", "extractors", "extraction", "engines"),
    *("steps", "evaluation", "audit", "models", "reports", "papers", "web"),
]


def imported_modules(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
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
    for name in EXTRACTORS:
        own, spelled = PACKAGE / "extractors" / name, re.compile(rf"{name}(_\w*|\.v\d)?")
        for path in (path for path in PACKAGE.rglob("*.py") if own not in path.parents):
            tree = ast.parse(path.read_text(encoding="utf-8"))
            compared = (
                n
                for node in ast.walk(tree)
                if isinstance(node, ast.Compare)
                for n in ast.walk(node)
            )
            texts = [n.value for n in compared if isinstance(n, ast.Constant)]
            assert not any(spelled.fullmatch(str(text)) for text in texts), path
            if path.name != "catalogue.py":
                assert not any(own in module.parents for module in imported_modules(path)), path
