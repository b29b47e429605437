"""Opening a file in Weka Explorer."""

import codecs
import logging
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from ..errors import WekaError
from ..files import StrPath
from ..tables.storage import check_arff_name
from .java import Java

logger = logging.getLogger(__name__)

_NO_SCREEN = "Weka Explorer needs a screen; run it on a desktop, or connect with ssh -X"
# Explorer reports these and then waits for ever, without a window.
_FATAL = {
    "HeadlessException": _NO_SCREEN,
    "Can't connect to X11": _NO_SCREEN,
    "UnsatisfiedLinkError": "Java cannot load its window libraries; on Debian or Ubuntu, "
    "install libxext6 libxi6 libxrender1 libxtst6 libfreetype6 fontconfig",
}


def open_explorer(arff: StrPath, heap: str | None = None) -> None:
    """Show the file in Weka Explorer, and return when its window is closed."""
    path = Path(arff).absolute()
    check_arff_name(path)
    java = Java.find(heap)
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        raise WekaError(_NO_SCREEN)
    with tempfile.TemporaryDirectory() as scratch:
        logger.info("Opening %s in Weka Explorer; close its window to return here", arff)
        path = _without_byte_order_mark(path, Path(scratch))
        _run(java.command("weka.gui.explorer.Explorer", str(path)))


def _without_byte_order_mark(path: Path, scratch: Path) -> Path:
    with path.open("rb") as file:
        if file.read(len(codecs.BOM_UTF8)) != codecs.BOM_UTF8:
            return path
        logger.info("Weka cannot read its byte order mark, so Explorer gets a copy without it")
        (scratch / path.name).write_bytes(file.read())
    return scratch / path.name


def _run(command: list[str]) -> None:
    last_line = ""
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    ) as process:
        try:
            for line in process.stdout or ():
                last_line = line.strip() or last_line
                for symptom, message in _FATAL.items():
                    if symptom in line:
                        raise WekaError(message)
            process.wait()
        finally:
            process.kill()
    if process.returncode:
        raise WekaError(f"Weka Explorer ended with status {process.returncode}: {last_line}")
