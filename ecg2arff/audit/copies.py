"""Sheets that show one recording."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from ..tables.table import Origin


@dataclass(frozen=True)
class Copies:
    paths: list[str]
    labels: list[str | None]
    is_exact: bool

    @property
    def has_conflict(self) -> bool:
        return len(set(filter(None, self.labels))) > 1


def sets_of_copies(origins: Sequence[Origin], labels: Sequence[str | None]) -> list[Copies]:
    """Return each recording that has several files, those under different labels first."""
    rows_by_recording = defaultdict(list)
    for row, origin in enumerate(origins):
        rows_by_recording[origin.recording].append(row)
    found = [
        Copies(
            [origins[row].path for row in rows],
            [labels[row] for row in rows],
            len({origins[row].sha256 for row in rows}) == 1,
        )
        for rows in rows_by_recording.values()
        if len(rows) > 1
    ]
    return sorted(found, key=lambda copies: not copies.has_conflict)
