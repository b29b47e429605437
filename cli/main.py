"""The ecg2arff command, and the one place where errors become messages."""

import io
import logging
import os
import signal
import sys
import warnings
from typing import Any

import click

from ecg2arff.errors import Ecg2ArffError
from ecg2arff.text import printable
from ecg2arff.version import __version__

from .audit import audit
from .cache import cache
from .console import TYPED_ARGUMENTS, RemarkHandler, remark
from .demo import demo
from .digitize import digitize
from .evaluate import evaluate
from .explain import explain
from .explorer import explorer
from .extract import extract
from .finetune import finetune
from .practice import practice
from .predict import predict
from .render import render
from .reproduce import reproduce
from .select_features import select
from .serve import serve
from .smote import smote
from .split import split
from .sweep_rf import sweep_rf
from .train import train

_INTERRUPTED = 130


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # in order of use

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta[TYPED_ARGUMENTS] = tuple(args)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.exceptions.NoArgsIsHelpError:
            raise
        except click.UsageError as error:
            raise click.UsageError(printable(error.format_message())) from None  # one line
        except Ecg2ArffError as error:
            raise click.ClickException(printable(str(error))) from None
        except BrokenPipeError:
            raise  # Click ends quietly
        except OSError as error:
            cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
            raise click.ClickException(printable(cause)) from None
        except MemoryError:
            raise click.ClickException("out of memory; try fewer --jobs") from None
        except KeyboardInterrupt:
            remark("Interrupted. Finished work is kept: the same command resumes.")
            ctx.exit(_INTERRUPTED)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="ecg2arff")
def cli() -> None:
    """ECG sheets and signals to features, ARFF files and Random Forest sweeps.

    Research software, not a medical device.
    """
    logger = logging.getLogger("ecg2arff")
    logger.handlers, logger.propagate = [RemarkHandler()], False
    logger.setLevel(logging.INFO)


for command in (
    demo,
    practice,
    audit,
    extract,
    digitize,
    render,
    explorer,
    split,
    sweep_rf,
    evaluate,
    select,
    smote,
    finetune,
    explain,
    train,
    predict,
    serve,
    reproduce,
    cache,
):
    cli.add_command(command)


def main() -> None:
    # Pillow warns of huge images and odd metadata; the library gives its own verdict.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    os.environ.setdefault("DASK_LOGGING__DISTRIBUTED", "critical")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    cli(prog_name="ecg2arff")
