"""Who may ask, and how much. Each refusal comes before the work that it spares."""

import asyncio
import ipaddress
import secrets
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from fastapi import HTTPException, Request
from python_multipart.exceptions import FormParserError
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect

from ..recordings.wfdb_records import WfdbRecord
from .limits import Limits

FIELD = "file"
_FORM_OVERHEAD = 10_000  # bytes round the file
_MAX_NAME = 255
_HOW = f"send one ECG as multipart/form-data, in the field '{FIELD}'"


class Upload(NamedTuple):
    name: str
    data: bytes
    fields: dict[str, str]
    parts: dict[str, bytes]  # a WFDB record's samples by their name, when `data` is its header


def check_caller(request: Request, given: str | None, token: str | None) -> None:
    """Without a token, other sites' pages must not reach the service through the user's browser."""
    if token:
        if not secrets.compare_digest((given or "").encode(), token.encode()):
            raise HTTPException(
                401, "The token is missing or wrong.", {"WWW-Authenticate": "Bearer"}
            )
        return
    host = request.headers.get("host", "")
    if not _names_loopback(host) or request.headers.get("origin") not in (None, f"http://{host}"):
        raise HTTPException(403, "Without a token, only this machine's own page may ask.")


def _names_loopback(host: str) -> bool:
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name.lower() == "localhost"


class Queue:
    """Counts the uploads in memory. Only the event loop's thread touches it."""

    def __init__(self, places: int) -> None:
        self.places, self.length = places, 0

    @contextmanager
    def place(self) -> Iterator[None]:
        if self.length >= self.places:
            message = f"The queue is full, with {self.places} waiting; try again in a moment."
            raise HTTPException(503, message, {"Retry-After": "5"})
        self.length += 1
        try:
            yield
        finally:
            self.length -= 1


async def receive_upload(request: Request, limits: Limits, covariates: int) -> Upload:
    """Nothing of it touches the disk."""
    most = int(limits.megabytes * 1e6)
    too_large = HTTPException(413, f"The upload is over the limit of {limits.megabytes:g} MB.")
    if int(request.headers.get("content-length", 0)) > most + _FORM_OVERHEAD:
        raise too_large
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise HTTPException(415, f"S{_HOW[1:]}.")

    async def limited() -> AsyncGenerator[bytes, None]:
        received = 0
        async for chunk in request.stream():
            if (received := received + len(chunk)) > most + _FORM_OVERHEAD:
                raise too_large
            yield chunk

    parser = MultiPartParser(request.headers, limited(), max_files=2, max_fields=8 + covariates)
    parser.spool_max_size = most + _FORM_OVERHEAD
    try:
        form = await asyncio.wait_for(parser.parse(), limits.upload_seconds)
    except TimeoutError:
        raise HTTPException(408, f"The upload took over {limits.upload_seconds:g} s.") from None
    except (MultiPartException, FormParserError, ClientDisconnect):
        raise HTTPException(400, f"The form cannot be read; {_HOW}.") from None
    files = [value for _, value in form.multi_items() if isinstance(value, UploadFile)]
    files.sort(key=lambda file: not _is_a_header(file))
    contents = [file.file.read() for file in files]
    await form.close()
    if not files or (files[1:] and list(map(_is_a_header, files)) != [True, False]):
        raise HTTPException(400, f"The form has {'several files' if files else 'no file'}; {_HOW}.")
    if sum(map(len, contents)) > most:
        raise too_large
    fields = {name: text[:_MAX_NAME] for name, text in form.items() if isinstance(text, str)}
    names = [(file.filename or "")[-_MAX_NAME:] for file in files]
    return Upload(names[0], contents[0], fields, dict(zip(names[1:], contents[1:], strict=True)))


def _is_a_header(file: UploadFile) -> bool:
    return (file.filename or "").lower().endswith(WfdbRecord.SUFFIXES)
