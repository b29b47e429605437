"""The routes."""

import asyncio
import io
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.resources import files
from pathlib import PureWindowsPath
from typing import Annotated, Any

import numpy as np
from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from ..classes import can_agree
from ..datasets.synthetic import RHYTHMS, simulate
from ..errors import RecordingError, TooManyPixelsError
from ..models.model import LoadedModel
from ..models.serving import ServedModels
from ..recordings.listing import RecordingFile
from ..recordings.picture_files import PictureFile
from ..reports.predictions import DISCLAIMER
from ..signals.drawing import draw_sheet
from ..version import __version__
from .guards import FIELD, Queue, Upload, check_caller, receive_upload
from .limits import Limits
from .schema import About, Health, Refusal, Report, Reports

_PAGE = {
    "/": ("index.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_REFUSALS: dict[int | str, dict[str, Any]] = {
    status: {"model": Refusal, "description": description}
    for status, description in {
        400: "The form has no file, or several",
        401: "The token is missing or wrong",
        403: "Another site's page asked",
        408: "The upload was too slow",
        413: "Too many bytes or pixels",
        415: "Not multipart/form-data",
        422: "Not a readable picture or signal",
        503: "The queue is full",
    }.items()
}
# Declared by hand, since FastAPI's own parsing would take a whole upload before any limit applies.
_FORM = {
    "type": "object",
    "required": [FIELD],
    "properties": {FIELD: {"type": "string", "format": "binary"}},
    "additionalProperties": {"type": "string", "description": "A covariate, by its name."},
}
_UPLOAD = {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": _FORM}}}}


def make_app(
    models: Sequence[LoadedModel], limits: Limits, token: str | None = None, device: str = "auto"
) -> FastAPI:
    # One thread does all the reading: the nets use every core, and memory is that of one picture.
    reader, queue = ThreadPoolExecutor(1), Queue(limits.queue)
    served = reader.submit(_warmed, models, device).result()
    covariates = sum(len(loaded.model.covariates) for loaded in models)
    # FastAPI's own documentation pages would fetch their scripts from elsewhere.
    app = FastAPI(
        title="ecg2arff", version=__version__, description=DISCLAIMER, docs_url=None, redoc_url=None
    )

    async def admitted(
        request: Request,
        response: Response,
        bearer: Annotated[
            HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))
        ],
    ) -> None:
        response.headers.update(_HEADERS)
        check_caller(request, bearer.credentials if bearer else None, token)

    @app.get("/health")
    async def health() -> Health:
        return Health()

    @app.get(
        "/models", dependencies=[Depends(admitted)], responses={s: _REFUSALS[s] for s in (401, 403)}
    )
    async def describe_models() -> list[About]:
        return list(map(About.of, models))

    @app.post(
        "/predict", dependencies=[Depends(admitted)], responses=_REFUSALS, openapi_extra=_UPLOAD
    )
    async def predict(request: Request) -> Reports:
        """Return each model's report on one sheet or signal file, which is not kept."""
        with queue.place():
            upload = await receive_upload(request, limits, covariates)
            outcome = await asyncio.wrap_future(reader.submit(_reports, served, upload, limits))
        if isinstance(outcome, Reports):
            return outcome
        raise HTTPException(*outcome)

    for route, (name, media_type) in _PAGE.items():
        app.get(route, include_in_schema=False)(_static(name, media_type))
    return app


def _warmed(models: Sequence[LoadedModel], device: str) -> ServedModels:
    """Read a drawn sheet, so that a broken model shows now and the first user does not wait."""
    served, sheet = ServedModels(models, device), io.BytesIO()
    draw_sheet(simulate(RHYTHMS["sinus"], np.random.default_rng(0)), pixels_per_mm=3).save(
        sheet, "BMP"
    )
    served.read(PictureFile(sheet.getvalue()), "", {})
    return served


def _reports(served: ServedModels, upload: Upload, limits: Limits) -> Reports | tuple[int, str]:
    """A refusal is returned, not raised: a traceback would keep the upload in memory."""
    try:
        recording = RecordingFile(upload.name, lambda: upload.data, partial(_part, upload)).open()
        recording.check(round(limits.megapixels * 1e6))
        answers = served.read(recording, upload.name, upload.fields)
    except TooManyPixelsError:
        return 413, f"The picture is over the limit of {limits.megapixels:g} megapixels."
    except RecordingError as error:
        return 422, f"The file cannot be read ({error})."
    reports = list(map(Report.of, served.models, answers))
    findings = defaultdict(list)  # a yes to one question and a no to another can both be right
    for report, loaded in zip(reports, served.models, strict=True):
        if report.label:
            findings[loaded.model.target].append((report.label, loaded.model.plans))
    return Reports(predictions=reports, models_disagree=not all(map(can_agree, findings.values())))


def _part(upload: Upload, name: str) -> bytes:
    if not upload.parts:
        raise RecordingError("choose both files together")
    for given, data in upload.parts.items():
        if PureWindowsPath(given).name.lower() == name.lower():  # some clients send a whole path
            return data
    raise RecordingError("the chosen one has another name, so it may be another patient's")


def _static(name: str, media_type: str) -> Callable[[], Awaitable[Response]]:
    content = (files(__package__) / "static" / name).read_bytes()

    async def send() -> Response:
        return Response(content, headers=_HEADERS, media_type=media_type)

    return send
