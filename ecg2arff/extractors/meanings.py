"""What an attribute's name says about where it was measured and what it measures."""

import re

from ..signals.signal import LEADS, WALLS
from .extractor import block_of

RHYTHM = "Rate and rhythm"
_KINDS = {
    RHYTHM: r"heart_rate_bpm|rr_\w+_(pct|ms)|\w+_beats_pct"
    r"|leads_(sheet|strip)_(rate|periodicity|unevenness|shortest|longest).*",
    "Axes and angles": r"(p|qrs|t|\w+_40ms)_axis_deg|qrs_t_\w+_deg|t_forwards_deg",
    "P wave and PR interval": r"p_(mv|ms|presence|steadiness|terminal_force_mv_ms)|pr_ms",
    "Q waves": r"q_(mv|ms|to_r)|first_40ms_mv",
    "QRS width and late forces": r"qrs_ms|r_time_ms|last_40ms_mv",
    "R and S voltages": r"[rs]_mv|r_share|qrs_area_mv_ms|cornell_product_mv_ms|(qrs_vector"
    r"|(right_)?sokolow_lyon|cornell|lewis|peguero|romhilt_estes|\w+_voltage|r_progression)_mv",
    "ST segment": r"(j|st)_mv",
    "T wave": r"(lowest_)?t_mv|t_(area_mv_ms|to_qrs|vector_mv)|ventricular_gradient_mv_ms",
    "QT interval": r"qt_ms|qtc_\w+_ms|t_peak_to_end_ms",
}
_PLACE = re.compile(rf"({'|'.join([*LEADS, *WALLS])})_(.+)")
_REGION = re.compile(r"leads_(?:row(\d)_)?col(\d)_stage\d_\d+")
_UNITS = {
    "_mv_ms": "mV ms",
    "_mv": "mV",
    "_ms": "ms",
    "_deg": "degrees",
    "_pct": "%",
    "_bpm": "bpm",
}


def kind_of(name: str) -> str | None:
    """Such as 'ST segment', or the net that made it. None for a name that is not ours."""
    own = found[2] if (found := _PLACE.fullmatch(name)) else name
    kinds = (kind for kind, pattern in _KINDS.items() if re.fullmatch(pattern, own))
    net = "leads" if name.startswith("leads_") else block_of(name)[0]
    return next(kinds, f"Features of {net}" if net else None)


def leads_of(name: str) -> tuple[str, ...]:
    """The one lead, or the leads of the wall, that a measurement is taken from."""
    found = _PLACE.fullmatch(name)
    return WALLS.get(found[1], (found[1],)) if found and kind_of(name) else ()


def place_of(name: str) -> str | None:
    """Its lead, or its cell of the sheet."""
    if (found := _REGION.fullmatch(name)) and found[1]:
        return f"Row {found[1]}, column {found[2]} of the sheet"
    return f"Lead {leads[0]}" if len(leads := leads_of(name)) == 1 else None


def wider_place_of(name: str) -> str | None:
    """Its wall of the heart, or its column of the sheet. Neighbours can stand in for each other."""
    if found := _REGION.fullmatch(name):
        return f"All of column {found[2]}"
    leads = leads_of(name)
    walls = (
        f"{wall.capitalize()} leads ({', '.join(own)})"
        for wall, own in WALLS.items()
        if leads and leads[0] in own
    )
    return next(walls, None)


def unit_of(name: str) -> str:
    return next((unit for ending, unit in _UNITS.items() if name.endswith(ending)), "")
