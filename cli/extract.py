"""ecg2arff extract"""

import json
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ecg2arff.errors import OptionError, count
from ecg2arff.files import check_writable

from . import image_options, options
from .console import command_line, remark, say, show_progress, sign_off, typed_inputs
from .explorer import on_patients

if TYPE_CHECKING:
    from ecg2arff.tables.table import Table

_DEFAULT_IMAGES = Path("data")
_LISTED_COPIES = 5


@click.command()
@click.argument("images", type=options.ANY_PATH, required=False)
@click.option(
    "--net",
    "nets",
    multiple=True,
    metavar="NAME",
    callback=lambda context, option, texts: options.listed(texts),
    help="vgg16, clinical, leads, biconet, lenet, resnet50, any timm name, or a model file "
    "from finetune. A+B joins two in one file. May be repeated.  [default: vgg16]",
)
@image_options.view
@click.option(
    "--preview",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Also save each sheet as the net sees it, or its median beats for clinical.",
)
@click.option(
    "--layer",
    metavar="NAMES",
    help="Of pool, dwt and classes.  [default: pool, or dwt for biconet; with classes if tuned]",
)
@click.option(
    "--member",
    "members",
    multiple=True,
    callback=lambda context, option, texts: options.listed(texts),
    metavar="NET",
    help="A net or model file for biconet, in place of its five. May be repeated.",
)
@image_options.without
@click.option("--wavelet", metavar="NAME", help="biconet's wavelet.  [default: haar]")
@click.option("--level", type=int, metavar="N", help="How often it halves.  [default: 5]")
@image_options.weights
@image_options.labels
@options.names(
    "--covariates", "COLUMNS", "Columns of the sheet that become attributes, as age,sex."
)
@options.names(
    "--meta", "COLUMNS", "Columns to keep for --by and --leave-out, never as attributes."
)
@click.option(
    "--like",
    type=options.EXISTING_FILE,
    metavar="TRAIN.arff|MODEL",
    help="Make a test set with the recipe, attributes and classes of this file, or of a model "
    "from train.",
)
@options.class_plan
@options.groups
@click.option("--keep-copies", is_flag=True, help="One row a file, not one a recording.")
@image_options.per_class
@options.seed
@image_options.stated
@image_options.page
@image_options.skip_bad
@image_options.device
@image_options.precision
@image_options.batch_size
@options.jobs
@options.scheduler
@options.as_json
@click.option(
    "-o",
    "--output",
    type=click.Path(),
    help="An .arff file, or a folder.  [default: arff_out/<source>-<net>-<view>.arff]",
)
def extract(
    images: Path | None, nets: tuple[str, ...], as_json: bool, output: str | None, **settings: Any
) -> None:
    """Turn ECG sheets or signal files into an ARFF file of features.

    IMAGES is a folder with one subfolder a class, a zip of one, or a flat folder. Without it,
    ./data is read, or else synthetic sheets are drawn.
    """
    from ecg2arff.datasets.synthetic import draw_synthetic_sheets
    from ecg2arff.extraction.extract import extract_nets
    from ecg2arff.extractors.catalogue import classifier_for
    from ecg2arff.tables.storage import default_path, is_arff_name, write_arff

    folder, file = _destination(output, len(nets))
    with show_progress() as progress:
        if images is None and (_DEFAULT_IMAGES.exists() or _DEFAULT_IMAGES.is_symlink()):
            remark(f"Reading ./{_DEFAULT_IMAGES}")
            images = _DEFAULT_IMAGES
        elif images is None:
            remark("No IMAGES given and no ./data folder: using SYNTHETIC sheets.", "yellow")
            images = draw_synthetic_sheets(progress=progress)
        tables = extract_nets(images, nets, progress=progress, **settings)

    written = [write_arff(table, file or default_path(table, folder)) for table in tables]
    arffs = [files[0] for files in written]
    if as_json:
        say(json.dumps({"files": list(map(_describe, tables, arffs))}))
    else:
        for line in _on_copies(tables[0], arffs[0]):
            say(line)
        for table, arff in zip(tables, arffs, strict=True):
            say(summarise(table, arff))
    is_training = bool(tables[0].provenance and tables[0].provenance.role == "train")
    for line in on_patients(arffs[0]) if is_training else ():
        (remark if as_json else say)(line)
    if tables[0].provenance and is_training:
        suited = classifier_for(tables[0].provenance.recipe)
        next_commands = [
            command_line("explorer", arffs[0]),
            command_line("sweep-rf", *arffs, "--trees", "10..100")
            if suited == "rf"
            else command_line("evaluate", *arffs, "--classifier", suited),
        ]
    else:
        like = settings["like"]
        next_commands = [
            command_line("explorer", like if like and is_arff_name(like) else arffs[0])
        ]
    sign_off((path for files in written for path in files), next_commands, as_json)


def summarise(table: "Table", arff: Path) -> str:
    counts = [f"{label} {rows:,}" for label, rows in table.class_counts.items() if rows]
    if unlabelled := table.labels.count(None):
        counts.append(f"? {unlabelled:,}")
    kind = "recording" if any(o.facts and o.facts.is_signal for o in table.origins) else "sheet"
    sheets = count(len(table), f"synthetic {kind}" if table.from_synthetic_sheets else kind)
    line = f"{arff.name}: {sheets} x {len(table.attributes):,} features ({', '.join(counts)})"
    if table.held_out is not None:
        line += f", and {len(table.held_out):,} that the net never saw in its .test.arff"
    statuses = Counter(origin.verdict.status for origin in table.origins if origin.verdict)
    readings = ", ".join(f"{number:,} {status}" for status, number in statuses.most_common())
    return f"{line}. Readings: {readings}" if statuses else line


def _on_copies(table: "Table", arff: Path) -> list[str]:
    from ecg2arff.tables.copies import all_origins, files_left_out
    from ecg2arff.tables.storage import copy_list_path

    origins, left_out = all_origins(table), files_left_out(table)
    files, recordings = len(origins) + len(left_out), origins.recordings
    lines = [f"{count(files, 'file')}, {count(recordings, 'distinct recording')}"]
    lines += [f"  Left out {path}, a copy of {twin}" for path, twin in left_out[:_LISTED_COPIES]]
    if len(left_out) > _LISTED_COPIES:
        lines.append(
            f"  and {len(left_out) - _LISTED_COPIES:,} more, all in {copy_list_path(arff)}"
        )
    if related := len(origins) - len({origin.alike for origin in origins}):
        lines.append(
            f"  Copies or near copies of other rows: {related:,}. "
            "sweep-rf keeps them in one fold; Explorer cannot."
        )
    return lines


def _describe(table: "Table", arff: Path) -> dict[str, object]:
    from ecg2arff.tables.copies import all_origins, files_left_out

    verdicts = [origin.verdict for origin in all_origins(table) if origin.verdict]
    return {
        "path": str(arff),
        "rows": len(table),
        "recordings": all_origins(table).recordings,
        "patients": len(set(all_origins(table).by_patient))
        if table.origins.have_patients
        else None,
        "left_out": [{"path": path, "copy_of": twin} for path, twin in files_left_out(table)],
        "readings": Counter(one.status for one in verdicts),
        "assumed": Counter(phrase for one in verdicts for phrase in one.assumed),
        "features": len(table.attributes),
        "classes": table.class_counts,
        "held_out_rows": 0 if table.held_out is None else len(table.held_out),
        "synthetic_sheets": table.from_synthetic_sheets,
    }


def _destination(output: str | None, nets: int) -> tuple[Path, Path | None]:
    """Return the output folder, and the file if -o names one."""
    from ecg2arff.tables.storage import check_output

    folder, file = options.folder_or_file(output)
    if file and nets > 1:
        raise OptionError("each net gets a file of its own, so give -o a folder, ending in /")
    check_writable(folder)
    if file:
        check_output(file, typed_inputs())
    return folder, file
