"""How much the service takes on."""

from dataclasses import dataclass

from ..errors import OptionError
from ..recordings.pixel_limit import MAX_PIXELS


@dataclass(frozen=True)
class Limits:
    megabytes: float = 25
    megapixels: float = 64
    queue: int = 32
    upload_seconds: float = 120

    def __post_init__(self) -> None:
        for name, value, most in (
            ("megabytes", self.megabytes, 500),
            ("megapixels", self.megapixels, MAX_PIXELS // 1_000_000),
            ("queue", self.queue, 1_000),
        ):
            if not 0 < value <= most:
                raise OptionError(
                    f"--max-{name} must be above 0 and at most {most:,}, not {value:g}"
                )
