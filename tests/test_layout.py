import ast
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "ecg2arff"
FLOW = [
    *("runtime", "signals", "sheets", "digitiser", "recordings", "datasets", "tables"),
    *("modelfiles", "extractors", "extraction", "engines"),
    *("steps", "evaluation", "audit", "models", "reports", "papers", "web"),
]


def imported_folders(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level:
            target = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            yield from set(target.relative_to(PACKAGE).parts[:1]) & set(FLOW)


def test_no_module_imports_against_the_flow_of_data():
    assert {init.parent.name for init in PACKAGE.glob("*/__init__.py")} == set(FLOW)
    for path in PACKAGE.rglob("*.py"):
        own = path.relative_to(PACKAGE).parts[0]
        allowed = FLOW[: FLOW.index(own) + 1] if own in FLOW else []
        assert set(imported_folders(path)) <= set(allowed), path
