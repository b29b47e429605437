"""ecg2arff serve"""

import importlib.util
from pathlib import Path
from typing import Any

import click

from ecg2arff.errors import OptionError
from ecg2arff.web.limits import Limits

from . import image_options, options
from .console import remark, say


@click.command()
@click.argument("models", metavar="MODEL...", type=options.EXISTING_FILE, nargs=-1, required=True)
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    metavar="ADDRESS",
    help="0.0.0.0 lets a phone on the same network in, and needs a token.",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    metavar="N",
    help="0 takes a free one.  [default: 8000]",
)
@click.option(
    "--token",
    envvar="ECG2ARFF_TOKEN",
    metavar="TEXT",
    help="What clients must send. ECG2ARFF_TOKEN keeps it off the command line.",
)
@click.option(
    "--max-megabytes",
    type=float,
    default=Limits.megabytes,
    show_default=True,
    metavar="N",
    help="Refuse larger uploads.",
)
@click.option(
    "--max-megapixels",
    type=float,
    default=Limits.megapixels,
    show_default=True,
    metavar="N",
    help="Refuse larger pictures.",
)
@click.option(
    "--max-queue",
    default=Limits.queue,
    show_default=True,
    metavar="N",
    help="Refuse more uploads at once.",
)
@image_options.model_sources
@image_options.stated
@image_options.device
def serve(
    models: tuple[Path, ...],
    host: str,
    port: int,
    token: str | None,
    max_megabytes: float,
    max_megapixels: float,
    max_queue: int,
    nets: tuple[Path, ...],
    device: str,
    **settings: Any,
) -> None:
    """Report on photos, by a page for phones and in JSON.

    MODEL is from train or finetune. Several are shown side by side.
    """
    if not all(map(importlib.util.find_spec, ("fastapi", "uvicorn", "python_multipart"))):
        raise OptionError('serve needs its extra; in a clone of ecg2arff: pip install ".[serve]"')
    from ecg2arff.web.server import address_of, bound_socket, run

    limits = Limits(max_megabytes, max_megapixels, max_queue)
    with bound_socket(host, port, token) as listener:
        from ecg2arff.extractors.options import NetOptions
        from ecg2arff.models.model import load_models
        from ecg2arff.web.app import make_app

        app = make_app(load_models(models, nets, NetOptions(**settings)), limits, token, device)
        listener.listen()
        say(f"Serving on {address_of(listener)}")
        remark("Uploads are not kept. Ctrl-C stops.")
        run(app, listener)
