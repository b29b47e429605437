import re
from pathlib import Path

import ecg2arff

ROOT = Path(__file__).parents[1]
API_PAGE = (ROOT / "docs/python-api.md").read_text(encoding="utf-8")


def test_the_api_examples_run(capsys):
    exec("\n".join(re.findall(r"```python\n(.*?)```", API_PAGE, re.DOTALL)), {})
    assert capsys.readouterr().out.count("strict") == 3
    assert Path("results/report.html").is_file()


def test_the_public_names_are_those_with_a_row_in_the_api_tables():
    described = set(re.findall(r"^\| `(\w+)[`(]", API_PAGE, re.MULTILINE))
    assert described == set(ecg2arff.__all__) - {"__version__"}
    assert all(getattr(ecg2arff, name).__name__ == name for name in described)


def test_links_between_pages_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!https:)([\w/.-]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
