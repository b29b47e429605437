"""The measurements, in the order of the file. docs/clinical.md defines each."""

from collections.abc import Iterator

from ...signals.signal import LEADS, WALLS
from ..columns import RHYTHM, Column

_P, _Q, _WIDTH = "P wave and PR interval", "Q waves", "QRS width and late forces"
_VOLTAGE, _ST, _T, _QT = "R and S voltages", "ST segment", "T wave", "QT interval"
_AXES = "Axes and angles"
# By the name's ending: its unit, and a slight difference in that unit.
_UNITS = {
    "_mv_ms": ("mV ms", 4),
    "_mv": ("mV", 0.08),
    "_ms": ("ms", 10),
    "_deg": ("degrees", 15),
    "_pct": ("%", 8),
    "_bpm": ("bpm", 5),
    "": ("", 0.15),
}
_PRINTED_AS = {
    "heart_rate_bpm": "Rate",
    "pr_ms": "PR",
    "qrs_ms": "QRS",
    "qt_ms": "QT",
    "qtc_bazett_ms": "QTc",
    "qrs_axis_deg": "QRS axis",
}
_OF_ALL_LEADS = {
    "heart_rate_bpm": (RHYTHM, "heart rate"),
    "other_shape_beats_pct": (RHYTHM, "beats of another shape"),
    "paced_beats_pct": (RHYTHM, "paced beats"),
    "p_steadiness": (_P, "steadiness of the P wave"),
    "rr_shortest_pct": (RHYTHM, "shortest RR interval"),
    "rr_longest_pct": (RHYTHM, "longest RR interval"),
    "rr_deviation_pct": (RHYTHM, "deviation of the RR intervals"),
    "rr_rmssd_ms": (RHYTHM, "root mean square of the changes in RR"),
    "rr_irregularity_pct": (RHYTHM, "median change in RR"),
    "rr_changes_pct": (RHYTHM, "changes in RR of over 50 ms"),
    "early_beats_pct": (RHYTHM, "early beats"),
    "rr_patternless_pct": (RHYTHM, "irregularity without a pattern"),
    "p_presence": (_P, "presence of a P wave"),
    "p_ms": (_P, "P duration"),
    "pr_ms": (_P, "PR interval"),
    "qrs_ms": (_WIDTH, "QRS duration"),
    "qt_ms": (_QT, "QT interval"),
    "qtc_bazett_ms": (_QT, "QTc by Bazett"),
    "qtc_fridericia_ms": (_QT, "QTc by Fridericia"),
    "t_peak_to_end_ms": (_QT, "time from the peak of T to its end"),
    "p_axis_deg": (_AXES, "P axis"),
    "qrs_axis_deg": (_AXES, "QRS axis"),
    "t_axis_deg": (_AXES, "T axis"),
    "first_40ms_axis_deg": (_AXES, "axis of the first 40 ms of the QRS"),
    "last_40ms_axis_deg": (_AXES, "axis of the last 40 ms of the QRS"),
    "qrs_t_frontal_deg": (_AXES, "frontal QRS-T angle"),
    "qrs_t_spatial_deg": (_AXES, "spatial QRS-T angle"),
    "qrs_vector_mv": (_VOLTAGE, "longest QRS vector"),
    "t_vector_mv": (_T, "longest T vector"),
    "t_forwards_deg": (_AXES, "forward angle of T"),
    "ventricular_gradient_mv_ms": (_T, "ventricular gradient"),
    "sokolow_lyon_mv": (_VOLTAGE, "Sokolow-Lyon voltage"),
    "cornell_mv": (_VOLTAGE, "Cornell voltage"),
    "cornell_product_mv_ms": (_VOLTAGE, "Cornell product"),
    "lewis_mv": (_VOLTAGE, "Lewis index"),
    "peguero_mv": (_VOLTAGE, "Peguero-Lo Presti voltage"),
    "chest_r_plus_s_mv": (_VOLTAGE, "tallest R plus deepest S of the chest leads"),
    "right_sokolow_lyon_mv": (_VOLTAGE, "Sokolow-Lyon voltage for the right ventricle"),
    "limb_voltage_mv": (_VOLTAGE, "tallest QRS of the limb leads"),
    "chest_voltage_mv": (_VOLTAGE, "tallest QRS of the chest leads"),
    "total_voltage_mv": (_VOLTAGE, "QRS heights of all twelve leads together"),
    "late_p_area_mv_ms": (_P, "area below the line of the second half of P in V1"),
    "morris_index_mv_ms": (_P, "terminal force of P in V1, by Morris"),
    "r_progression_mv": (_VOLTAGE, "R waves of V2 to V4 together"),
}
_OF_A_LEAD = {
    "p_mv": (_P, "P height"),
    "q_mv": (_Q, "Q depth"),
    "q_ms": (_Q, "Q duration"),
    "r_mv": (_VOLTAGE, "R height"),
    "r_time_ms": (_WIDTH, "time to the peak of R"),
    "s_mv": (_VOLTAGE, "S depth"),
    "first_40ms_mv": (_Q, "mean height of the first 40 ms of the QRS"),
    "last_40ms_mv": (_WIDTH, "mean height of the last 40 ms of the QRS"),
    "qrs_area_mv_ms": (_VOLTAGE, "QRS area"),
    "j_mv": (_ST, "ST level just after the J point"),
    "st_mv": (_ST, "ST level 60 ms after the J point"),
    "t_mv": (_T, "T height"),
    "t_area_mv_ms": (_T, "T area"),
    "r_share": (_VOLTAGE, "R's share of the QRS"),
    "t_to_qrs": (_T, "T against the QRS"),
}
_OF_A_WALL = {
    **{name: _OF_A_LEAD[name] for name in ("q_ms", "first_40ms_mv", "st_mv", "t_mv", "t_to_qrs")},
    "q_to_r": (_Q, "Q against R"),
    "lowest_t_mv": (_T, "lowest T"),
}


def _column(name: str, kind: str, words: str, leads: tuple[str, ...] = ()) -> Column:
    unit, slight = next(found for ending, found in _UNITS.items() if name.endswith(ending))
    # The angle between two waves runs from 0 to 180, and so does not wrap round.
    is_angle = unit == "degrees" and not name.startswith("qrs_t_")
    return Column(name, words, unit, kind, leads, is_angle, slight, _PRINTED_AS.get(name, ""))


def _declared() -> Iterator[Column]:
    for name, (kind, words) in _OF_ALL_LEADS.items():
        yield _column(name, kind, words)
    for wall, leads in WALLS.items():
        for name, (kind, words) in _OF_A_WALL.items():
            yield _column(f"{wall}_{name}", kind, f"{words} in the {wall} leads", leads)
    for lead in LEADS:
        for name, (kind, words) in _OF_A_LEAD.items():
            yield _column(f"{lead}_{name}", kind, f"{words} in {lead}", (lead,))


COLUMNS = tuple(_declared())
# For tables and models of release 0.3.0: the names that it used, and the columns that it lacked.
FORMER_NAMES = {
    "chest_r_plus_s_mv": "romhilt_estes_mv",
    "late_p_area_mv_ms": "p_terminal_force_mv_ms",
}
ADDED = ("paced_beats_pct", "morris_index_mv_ms")
