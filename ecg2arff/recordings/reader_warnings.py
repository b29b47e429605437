"""What the warnings and errors of ecgdatakit and pydicom mean for the user.

Their own words quote the file, and with it ids and dates, so no warning is passed on as it is.
"""

import re
import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from ..errors import RecordingError
from ..signals.verdict import Verdict

CUT_SHORT = "it holds fewer samples than it declares, so it may have been cut short"
BAD_CHECKSUM = "its samples do not match their checksum, so they may be damaged"
PART_UNREAD = "it holds a further recording, which was not read"
UNEXPLAINED = "its reader gave an unknown warning, so part of it may be missing or wrong"
SHIFTED_LEADS = "it gives offsets in time for its leads, which were not applied"

_HARMLESS = Verdict()
# The first pattern that is found in a warning gives its meaning.
_MEANINGS = {
    # Samples were lost, or may be wrong.
    r"^EDF file truncated|ends with an incomplete frame": Verdict(cautions=(CUT_SHORT,)),
    r"^EDF file has \d+ byte": Verdict(cautions=("it has data past its end, which was not read",)),
    r"^Additional rhythm waveform|Section 12 .* not loaded": Verdict(cautions=(PART_UNREAD,)),
    r"^CRC32 mismatch .*\(rhythm\)|CRC mismatch in: .*Section [256]\b": Verdict(
        cautions=(BAD_CHECKSUM,)
    ),
    r"^SCP-ECG: Section [2-6] length": Verdict(
        cautions=("it gives two lengths for its samples, and the shorter was taken",)
    ),
    r"LeadOffsetFirstSample is non-zero .*\(rhythm\)": Verdict(cautions=(SHIFTED_LEADS,)),
    # The file is silent, and its format has a rule for that.
    r"using the WFDB default mV": Verdict(assumed=("millivolts, as its header gives no unit",)),
    r"WFDB default of 250 Hz": Verdict(assumed=("250 Hz, as its header gives no rate",)),
    r"^EDF number of data records is -1": Verdict(
        assumed=("it ends with its last whole block, as it gives no length",)
    ),
    # Our own code deals with these: it scales leads, refuses those without a unit, compares
    # WFDB's checksums, and leaves EDF's gaps open.
    r"^auto_scale=False|^WFDB checksum mismatch|^EDF\+D file has gaps": _HARMLESS,
    r"raw (ADC )?counts|left (unscaled|uncalibrated)": _HARMLESS,
    # These are about median beats, a lead's constant level, or text, none of which is used.
    r"median beats|representative beats|^Additional median|^CRC32 mismatch": _HARMLESS,
    r"^GE MUSE: (FirstSampleBaseline|LeadOffsetFirstSample)|^EDF header size field": _HARMLESS,
    r"^SCP-ECG( CRC mismatch|: Section \d+ length|: Section 1 has|: Section 4 QRS)": _HARMLESS,
    r"^Invalid value for VR|^The (value|PN component) length|VR for reading": _HARMLESS,
    r"^(Unknown encoding|Failed to decode byte string)|Specific Character Set": _HARMLESS,
    r"bytes of excess padding|assuming 1 frame": _HARMLESS,
}
_LOCK = threading.Lock()  # Python has one set of filters for all threads


@contextmanager
def watched_reader() -> Iterator[list[str]]:
    """Yield a list that afterwards holds the warnings. Any error becomes a RecordingError."""
    warned: list[str] = []
    try:
        with _LOCK, warnings.catch_warnings(record=True, action="always") as caught:
            yield warned
    except (RecordingError, MemoryError):
        raise
    except Exception as error:  # readers raise all sorts on damaged files
        cause = re.sub(
            r"""b?'.*'|b?".*"|<.*>|\S*[/\\]\S*|[\d.]{8,}""", "...", " ".join(str(error).split())
        )
        raise RecordingError(f"damaged: {cause[:150]}") from None
    # The other categories, such as deprecations, are about code and not about the file.
    warned += [str(one.message) for one in caught if issubclass(one.category, UserWarning)]


def verdict_on(warned: Iterable[str]) -> Verdict:
    verdict = Verdict()
    for text in warned:
        known = (meaning for pattern, meaning in _MEANINGS.items() if re.search(pattern, text))
        verdict = verdict.and_also(next(known, Verdict(cautions=(UNEXPLAINED,))))
    return verdict
