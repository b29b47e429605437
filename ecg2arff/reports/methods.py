"""methods.md, and its sentences on the data, the features and the intervals."""

import platform
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ..classes import ClassPlan
from ..errors import count
from ..evaluation.data_flow import DataFlow
from ..evaluation.no_trace import SETTINGS, Shortcuts
from ..extractors.catalogue import kind_of_part
from ..recipe import Recipe
from ..sheets.views import GAMMA, TRACE, ZSCORE
from ..signals.verdict import DOUBTFUL
from ..tables.history import Mark
from ..tables.origins import Origins
from ..text import printable
from .references import References

_MARKUP = re.compile(r"[\\`*<>&~|]|\](?=[(:])|(?<!\w)_|_(?!\w)")
_PREPROCESSING = {GAMMA: "gamma correction", ZSCORE: "standardising of its greys"}


class Methods(NamedTuple):
    title: str
    paragraphs: list[str]
    references: list[str]

    @classmethod
    def of(cls, title: str, paragraphs: Iterable[Iterable[str]], cite: References) -> "Methods":
        texts = [" ".join(sentences) for sentences in paragraphs]
        return cls(title, list(filter(None, texts)), cite.listed)


def markdown(sections: Sequence[Methods], commands: Sequence[str]) -> str:
    def text(words: str) -> str:
        return _MARKUP.sub(r"\\\g<0>", printable(words))

    blocks = []
    for one in sections:
        blocks += [f"# Methods: {text(one.title)}", *map(text, one.paragraphs), "## References"]
        blocks.append("\n".join(f"{n}. {paper}" for n, paper in enumerate(one.references, start=1)))
    if commands:
        blocks += [
            "## How to repeat this",
            "\n".join(f"    {printable(line)}" for line in commands),
        ]
    return "\n\n".join(blocks) + "\n"


def listed(items: Iterable[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last


def on_data(
    flow: DataFlow, origins: Origins, class_counts: Mapping[str, int], class_name: str
) -> Iterator[str]:
    """`origins` and `class_counts` are those of the real rows that were analysed."""
    source, made = flow.source, flow.source.provenance
    for file, role in ((source, "data"), (flow.test, "test data")):
        if file and file.files:
            kinds = {
                "ECG image": file.files - file.signal_files,
                "ECG signal file": file.signal_files,
            }
            files = listed(count(number, kind) for kind, number in kinds.items() if number)
            name = file.provenance.source if file.provenance else file.history.name
            yield f"The {role} were {files} from '{name}'."
            if file.provenance and file.provenance.unread:
                yield f"Another {count(file.provenance.unread, 'file')} could not be read."
        elif file:
            yield (
                f"The {role} were the {count(file.rows, 'row')} of the table '{file.history.name}'."
            )
    if Mark.SYNTHETIC_SHEETS in source.history:
        yield "The ECGs were synthetic: they were drawn by the software, and are of no person."
    for plan in made.classes if made else ():
        yield from on_classes(plan)
    copies = sum(file.files - file.rows for file in (source, flow.test) if file and file.files)
    left_out = [f"{count(copies, 'file')} repeating another file's recording"] * bool(copies)
    if left_out := [*left_out, *flow.left_out]:
        yield f"We left out {listed(left_out)}."
    size = (
        count(origins.recordings, "distinct recording")
        if origins.have_images
        else count(len(origins), "row")
    )
    if origins.have_patients:
        size += f" from {count(len(set(origins.by_patient)), 'patient')}"
    classes = listed(f"{label} ({rows:,})" for label, rows in class_counts.items() if rows)
    column, _, finding = (made.target if made else "").partition("=")
    question = f"whether '{column}' listed '{finding}'" if finding else f"'{column or class_name}'"
    yield f"We analysed {size}, and predicted {question}: {classes}."
    if origins.have_images and not origins.have_patients:
        yield "No patients were named, so different recordings were taken to be independent."


def on_classes(plan: ClassPlan) -> Iterator[str]:
    if plan.task == 2:
        yield "Only the classes covid and normal were used."
    if plan.task == 3:
        yield "Abnormal heartbeat, infarction and past infarction were merged into the class other."
    if plan.drop:
        yield f"Recordings labelled {listed(plan.drop)} were not used."
    for new, old in plan.merge.items():
        yield f"The class {new} was made of {listed(old)}."


def on_features(
    recipe: Recipe, flow: DataFlow, origins: Origins, cite: References
) -> Iterator[str]:
    has_signals = flow.source.signal_files > 0
    if recipe.reads_signal and (flow.source.files > flow.source.signal_files or not has_signals):
        yield (
            "Each image was digitised to twelve leads, with the help of two small networks that "
            "had been trained on PTB-XL records."
        )
    yield from on_readings(origins)
    pictures = [part for part in recipe.parts if part.reads_pictures]
    for part in sorted(recipe.parts, key=lambda part: part.reads_pictures):
        if pictures and part is pictures[0]:
            yield from on_pictures(part, has_signals)
        yield from kind_of_part(part).methods(part, cite)
    for fusion in (one for one in (recipe, *recipe.members) if "dwt" in one.layers):
        yield (
            f"They were shortened by a {fusion.wavelet} wavelet transform at level {fusion.level}."
        )


def on_readings(origins: Origins) -> Iterator[str]:
    """Count the verdicts, the assumptions and the remarks of the rows that were analysed."""
    if not (verdicts := [origin.verdict for origin in origins if origin.verdict]):
        return
    doubtful = sum(one.status == DOUBTFUL for one in verdicts)
    yield (
        f"Of {count(len(verdicts), 'signal')}, {len(verdicts) - doubtful:,} passed every check and "
        f"{doubtful:,} {'was' if doubtful == 1 else 'were'} doubtful."
    )
    if lost := [len(one.doubts) for one in verdicts if one.doubts]:
        yield f"In {len(lost):,} of those, {count(sum(lost), 'lead')} in all were set to missing."
    for start, phrases in (
        ("The readings assumed", Counter(a for one in verdicts for a in one.assumed)),
        ("The software noted", Counter(r for one in verdicts for r in one.remarks)),
    ):
        if counted := [f"{text} ({count(n, 'ECG')})" for text, n in phrases.most_common()]:
            yield f"{start}: {'; '.join(counted)}."


def on_pictures(recipe: Recipe, has_signals: bool) -> Iterator[str]:
    if has_signals:
        yield "Signal files were drawn as standard sheets."
    view = (
        "cut to its traces, straightened, cleared of its grid and"
        if recipe.view == TRACE
        else "taken whole and"
    )
    steps = (
        f", with {listed(map(_PREPROCESSING.__getitem__, recipe.preprocess))}"
        if recipe.preprocess
        else ""
    )
    yield f"Each sheet was {view} scaled to {recipe.width} x {recipe.height} grey pixels{steps}."


def on_intervals(origins: Origins, cite: References) -> str:
    units = "patients" if origins.have_patients else "recordings" if origins.have_images else "rows"
    return (
        f"The 95% intervals come from a Bayesian bootstrap{cite('bootstrap')} of the tested "
        f"{units}, with 2,000 draws."
    )


def on_shortcuts(shortcuts: Shortcuts | None) -> Iterator[str]:
    if shortcuts:
        yield (
            "As a check for shortcuts, a further classifier saw only each file's properties, "
            "margins and paper, and never the trace."
        )
    if shortcuts and SETTINGS in shortcuts.baselines:
        yield "It also saw each signal's overall height and the spectrum of its noise."
    if shortcuts and shortcuts.confounded_by_settings:
        yield (
            f"By those it recognised {listed(shortcuts.confounded_by_settings)}, whose scores may "
            "therefore reflect the machines' filter or gain."
        )
    if shortcuts and shortcuts.confounded_by_page:
        yield (
            f"It recognised {listed(shortcuts.confounded_by_page)}, whose scores are therefore no "
            "evidence about the heart."
        )


def on_software(versions: Mapping[str, str], seed: int) -> str:
    packages = listed(f"{name} {version}" for name, version in versions.items())
    return (
        f"The software was {packages}, on Python {platform.python_version()}, with the seed {seed}."
    )
