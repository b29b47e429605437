"""How an image becomes a row."""

from dataclasses import asdict, dataclass

from .files import fingerprint


@dataclass(frozen=True)
class Recipe:
    """Keys the feature cache and travels in the ARFF header, so that two files cannot drift."""

    view: str
    net: str
    weights: str
    layer: str
    height: int
    width: int

    @property
    def key(self) -> str:
        return fingerprint(asdict(self))

    def attribute_names(self, how_many: int) -> list[str]:
        return [f"{self.net}_{self.layer}_{index}" for index in range(how_many)]
