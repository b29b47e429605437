"""What the service answers. These classes also make its OpenAPI description."""

import base64
import io
from dataclasses import asdict

from pydantic import BaseModel, Field

from ..classes import in_words
from ..models.answers import Status
from ..models.model import LoadedModel
from ..models.serving import Served
from ..reports.predictions import DISCLAIMER, model_sentences


class Refusal(BaseModel):
    detail: str


class Health(BaseModel):
    status: str = "ok"


class Needed(BaseModel):
    name: str = Field(description="Also that of its field in the form.")
    values: list[str] = Field(description="Empty for a number.")
    required: bool


class About(BaseModel):
    name: str
    classes: list[str]
    class_names: dict[str, str] = Field(description="Each class in words.")
    confounded_classes: list[str] = Field(description="Their probabilities are of a paper format.")
    scores: dict[str, float] = Field(description="Strict scores, as fractions; empty if none.")
    covariates: list[Needed] = Field(description="What it needs to know of the patient.")
    sentences: list[str]

    @classmethod
    def of(cls, loaded: LoadedModel) -> "About":
        model = loaded.model
        return cls(
            name=loaded.name,
            classes=list(model.classes),
            class_names={
                label: in_words(label, model.plans, model.target) for label in model.classes
            },
            confounded_classes=list(model.confounded_classes),
            scores=model.card.scores,
            covariates=[
                Needed(name=c.name, values=list(c.labels), required=c.usual is None)
                for c in model.covariates
            ],
            sentences=model_sentences(model),
        )


class Report(BaseModel):
    model: About
    path: str = Field(description="The upload's file name.")
    status: Status
    label: str | None = Field(description="Null when the model declines.")
    reason: str | None = Field(description="The most likely cause, when it declines.")
    advice: str | None = Field(description="What to do then.")
    probabilities: dict[str, float] | None
    right_in_testing: float | None = Field(description="Of like answers with a like probability.")
    seen_in_training: bool | None
    reading: str | None = Field(description="ok, doubtful or failed, if a signal was read.")
    doubts: str | None = Field(description="Why it is not ok. Doubtful leads are not used.")
    assumed: list[str] | None = Field(description="What was assumed in reading it.")
    remarks: list[str] | None = Field(description="Why measurements are missing, or pacing.")
    picture: str = Field(description="What the net saw, as a PNG data URL.")
    aspect: float = Field(description="Its true width over its height.")
    regions: list[list[float]] | None = Field(
        description="A grid over the picture: the fall in probability without each part."
    )
    measurements: dict[str, str] | None = Field(description="Rate, intervals and axis, in words.")

    @classmethod
    def of(cls, loaded: LoadedModel, served: Served) -> "Report":
        png = io.BytesIO()
        served.picture.save(png, "PNG", compress_level=3)
        return cls(
            model=About.of(loaded),
            picture=f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}",
            aspect=served.aspect,
            measurements=served.measurements,
            regions=None if served.regions is None else served.regions.tolist(),
            **asdict(served.prediction),
        )


class Reports(BaseModel):
    predictions: list[Report] = Field(description="One for each model.")
    models_disagree: bool = Field(description="Whether their findings cannot all be right.")
    notice: str = DISCLAIMER
