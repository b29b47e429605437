"""How a recording becomes a row."""

from dataclasses import MISSING, dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from .files import file_digest, fingerprint

SIGNAL = "signal"  # the view of an extractor that is shown no picture
TUNED = "_tuned"  # ends the name of a net from finetune


@dataclass(frozen=True)
class Recipe:
    """Keys the feature cache and travels in ARFF headers and models, so that they cannot drift.

    Weights from a `file` end in @ and its digest; the path itself is never stored. A fusion or a
    join of `members` has no weights or size of its own. What was `stated` of the sheets helps to
    read them rightly, and so makes no other kind of features.
    """

    view: str
    net: str
    weights: str
    layer: str
    height: int
    width: int
    preprocess: tuple[str, ...] = ()
    members: tuple["Recipe", ...] = ()
    wavelet: str = ""
    level: int = 0
    file: Path | None = field(default=None, compare=False)
    stated: dict[str, Any] = field(default_factory=dict, compare=False)

    @property
    def key(self) -> str:
        return fingerprint(self.record())

    @property
    def parts(self) -> tuple["Recipe", ...]:
        """The single extractors in it."""
        return tuple(part for member in self.members for part in member.parts) or (self,)

    @property
    def reads_signal(self) -> bool:
        """Whether any part does, which shows in its having no size of picture."""
        return any(not part.height for part in self.parts)

    @property
    def reads_pictures(self) -> bool:
        return any(part.height for part in self.parts)

    @property
    def is_tuned(self) -> bool:
        return self.net.endswith(TUNED)

    @property
    def is_local(self) -> bool:
        """Whether its weights are in a file of the user's."""
        return "@" in self.weights

    @property
    def layers(self) -> list[str]:
        return self.layer.split(",")

    @property
    def architecture(self) -> str:
        """timm's name, with the tag of the published weights."""
        return self.weights.partition("@")[0]

    @property
    def options(self) -> str:
        """Spell out what tells this recipe from others, for messages."""
        words = [f"--net {self.net}", *[f"--view {self.view}"] * self.reads_pictures]
        if self.preprocess:
            words.append(f"--preprocess {','.join(self.preprocess)}")
        if self.wavelet or self.is_tuned:
            words.append(f"--layer {self.layer}")
        if self.wavelet:
            words += [f"--member {member.net}" for member in self.members]
            words.append(f"--wavelet {self.wavelet} --level {self.level}")
        local = [part.weights for part in self.parts if part.is_local]
        return " ".join(words) + (f" (weights {', '.join(local)})" if local else "")

    def with_weights_from(self, path: Path) -> "Recipe":
        return replace(self, weights=f"{self.architecture}@{file_digest(path)[:16]}", file=path)

    def record(self) -> dict[str, Any]:
        """Return JSON-ready values, without those left at their defaults."""
        required = {f.name for f in fields(self) if f.default is f.default_factory is MISSING}
        record = {
            f.name: getattr(self, f.name)
            for f in fields(self)
            if f.name != "file" and (f.name in required or getattr(self, f.name))
        }
        return record | ({"members": [m.record() for m in self.members]} if self.members else {})

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Recipe":
        """Undo `record`. Raises TypeError if it is damaged."""
        members = tuple(map(cls.from_record, record.get("members", ())))
        preprocess = tuple(record.get("preprocess", ()))
        values: dict[str, Any] = {"members": members, "preprocess": preprocess, "file": None}
        values["stated"] = dict(record.get("stated", {}))
        return cls(**record | values)
