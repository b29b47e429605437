import csv
import inspect
import re
import shlex
import shutil
from pathlib import Path

import click
import numpy as np
import pytest
from PIL import Image

import ecg2arff
from ecg2arff.extractors import catalogue
from ecg2arff.extractors.clinical.columns import COLUMNS
from ecg2arff.recordings import listing
from ecg2arff_cli.main import cli

ROOT = Path(__file__).parents[1]
API_PAGE = (ROOT / "docs/python-api.md").read_text(encoding="utf-8")


def worked_example(monkeypatch):
    """Run the code of the development page, and undo its lines after the test."""
    for name in ("ink", "slopes"):
        monkeypatch.setitem(catalogue.EXTRACTORS, name, None)
    monkeypatch.setattr(listing, "FORMATS", list(listing.FORMATS))
    page = (ROOT / "docs/development.md").read_text(encoding="utf-8")
    names = {"__name__": __name__, "EXTRACTORS": catalogue.EXTRACTORS, "FORMATS": listing.FORMATS}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)


def test_a_new_format_and_a_new_extractor_need_nothing_but_the_worked_example(
    drawn, run, monkeypatch
):
    worked_example(monkeypatch)
    shutil.copytree(drawn, "arrays")
    for path in list(Path("arrays").glob("*/*.png")):
        np.save(path.with_suffix(".npy"), np.asarray(Image.open(path)))
        path.unlink()
    run("extract", "arrays", "--net", "ink", "-o", "arrays.arff")
    table = ecg2arff.read_arff("arrays.arff")
    assert table.attributes[-1].name == "ink_band_4"
    np.testing.assert_array_equal(table.X, ecg2arff.extract(drawn, "ink").X)
    assert (
        ecg2arff.evaluate(table, classifier="lda", folds=4, repeats=1, jobs=1).figures.accuracy
        > 0.8
    )
    Path("arrays/tachycardia/bad.npy").write_bytes(b"no array")
    with pytest.raises(ecg2arff.Ecg2ArffError, match="bad.npy"):
        ecg2arff.extract("arrays", "ink")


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


@pytest.mark.parametrize(
    ("function", "command"),
    [
        *[(name, "sweep-rf") for name in ("sweep_rf", "sweep_files")],
        *[(name, "evaluate") for name in ("evaluate", "evaluate_files")],
        *[(name, "extract") for name in ("extract", "extract_nets")],
        *[
            (name, name)
            for name in ("select", "smote", "split", "train", "finetune", "predict", "explain")
        ],
        ("audit_sheets", "audit"),
        ("digitize", "digitize"),
    ],
)
def test_a_function_spells_out_its_commands_options_with_their_defaults(function, command):
    keywords = inspect.signature(getattr(ecg2arff, function)).parameters
    assert not any(one.kind is one.VAR_KEYWORD for one in keywords.values())
    only_typed = {"as_json", "as_csv", "output", "task", "merge", "drop", "nets"}
    context = click.Context(cli.commands[command], resilient_parsing=True)
    context.command.parse_args(context, [])
    for option in context.command.params:
        if isinstance(option, click.Option) and option.name not in only_typed:
            typed, default = context.params[option.name], keywords[option.name].default
            assert str(typed or 0) == str(default or 0), option.name


def test_the_tutorials_commands_do_what_it_says(run, weka, monkeypatch):
    page, printed = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8"), {}
    for program, *words in map(shlex.split, re.findall(r"^\$ (.*)", page, re.MULTILINE)):
        if program == "cd":
            monkeypatch.chdir(*words)
        elif words[0] == "explorer":  # which needs a screen
            assert weka.load(words[1]).numAttributes() == len(COLUMNS) + 1
        else:
            printed[words[0]] = run(*words).stdout
    assert list(printed) == [
        "practice",
        "extract",
        "split",
        "evaluate",
        "train",
        "predict",
        "explain",
    ]
    assert "60 rows from 40 patients" in printed["evaluate"] and "(strict)" in printed["evaluate"]
    with Path("results/tables/errors.csv").open(encoding="utf-8") as file:
        assert next(csv.DictReader(file))["Recording"] == "ecg007.png"
    assert re.search(r"^fibrillation .*a.png.*\n^sinus .*b.png", printed["predict"], re.MULTILINE)
    assert "rr_" in printed["explain"]
    named = re.findall(r"^\| [^`]+ \| `([\w./]+)` \|$", page, re.MULTILINE)
    assert len(named) == 4 and all(Path("results", name).exists() for name in named)


def test_links_to_sections_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for name, anchor in re.findall(
            r"\]\(([\w/.-]*)#([\w-]+)", page.read_text(encoding="utf-8")
        ):
            text = (page.parent / name if name else page).read_text(encoding="utf-8")
            headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings
            ], (page.name, anchor)
