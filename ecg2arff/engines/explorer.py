"""Opening a file in Weka Explorer."""

import gzip
import logging
import os
import subprocess
import sys
import tempfile
import zlib
from contextlib import suppress
from pathlib import Path

from ..errors import WekaError
from ..files import StrPath
from ..tables.storage import check_arff_name
from ..text import decoded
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
        with suppress(gzip.BadGzipFile, EOFError, zlib.error, UnicodeError):  # Weka will say so
            path = _as_utf8(path, Path(scratch))
        _run(java.command("weka.gui.explorer.Explorer", str(path)))


def _as_utf8(path: Path, scratch: Path) -> Path:
    """Our Java reads UTF-8, and Weka fails on a byte order mark."""
    opener = gzip.open if path.suffix == ".gz" else open
    with opener(path, "rb") as file:
        if all(line.isascii() or decoded(line).encode() == line for line in file):
            return path
        logger.info("Explorer gets a copy in plain UTF-8, which Weka can read")
        file.seek(0)
        with opener(scratch / path.name, "wb") as copy:
            copy.writelines(decoded(line).encode() for line in file)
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
