"""Files that hold their leads in parts are read whole, and no loss goes unreported."""

import re
import warnings
from pathlib import Path

import numpy as np
import pydicom
import pytest
import wfdb
from ecgdatakit import FileParser

from ecg2arff.errors import RecordingError
from ecg2arff.recordings import reader_warnings, stretches, wfdb_records
from ecg2arff.recordings.dicom_files import MARKED_UNUSABLE
from ecg2arff.recordings.listing import RecordingFile
from ecg2arff.recordings.machine_files import PAUSED
from ecg2arff.signals.signal import LEADS, Signal
from ecg2arff.signals.verdict import Verdict
from tests import hearts
from tests.hearts import SECRET, dicom_group, heart, write_dicom_groups, write_wfdb

MV = heart()
COLUMNS = [(2.5 * column, range(3 * column, 3 * column + 3)) for column in range(4)]


def read(path):
    path = Path(path)
    file = RecordingFile(path.name, path.read_bytes, lambda name: Path(name).read_bytes())
    stored = file.open().stored()
    assert SECRET not in str(stored.verdict)
    return Signal.of(stored.leads).mv, stored.verdict


def edited(path, old, new):
    path.write_bytes(changed := re.sub(old, new, before := path.read_bytes()))
    assert changed != before
    return path


def cut(start, leads, seconds=2.5):
    return MV[list(leads), round(500 * start) : round(500 * (start + seconds))]


def as_dicom(parts):
    beat = {"WaveformOriginality": "DERIVED", "MultiplexGroupTimeOffset": 0}
    groups = [
        dicom_group(mv, leads, MultiplexGroupTimeOffset=1000 * start) for start, leads, mv in parts
    ]
    return write_dicom_groups("a.dcm", [dicom_group(heart(seconds=1.2, seed=1), **beat), *groups])


def as_scp(parts):
    leads = [
        (lead, round(500 * start) + 1, round(500 * start) + len(own), own)
        for start, leads, mv in parts
        for lead, own in zip(leads, mv, strict=True)
    ]
    return hearts.write_scp("a.scp", leads)


IN_PARTS = {
    "DICOM": as_dicom,
    "aECG": lambda parts: hearts.write_aecg("a.xml", parts),
    "aECG with relative times": lambda parts: hearts.write_aecg("a.xml", parts, is_relative=True),
    "SCP-ECG": as_scp,
}


@pytest.mark.parametrize("kind", IN_PARTS)
def test_leads_recorded_in_turn_keep_their_times_and_a_strip_completes_its_lead(kind):
    parts = [(start, leads, cut(start, leads)) for start, leads in reversed(COLUMNS)]
    mv, verdict = read(IN_PARTS[kind]([*parts, (0, [1], MV[[1]])]))
    expected = np.where(np.arange(5000) // 1250 == np.arange(12)[:, None] // 3, MV, np.nan)
    expected[1] = MV[1]
    np.testing.assert_allclose(mv, expected, atol=0.002)
    assert verdict == Verdict()


@pytest.mark.parametrize("kind", IN_PARTS)
def test_parts_that_cannot_be_used_are_named(kind):
    limbs = (0, range(6), MV[:6])
    mv, verdict = read(IN_PARTS[kind]([limbs, (10, range(6, 12), MV[6:])]))
    assert np.isnan(mv[6:]).all()
    assert verdict.doubts == dict.fromkeys(range(6, 12), stretches.TOO_LATE)
    mv, verdict = read(IN_PARTS[kind]([limbs, (0, [1], heart(90, seconds=5)[[1]])]))
    np.testing.assert_allclose(mv[:6], MV[:6], atol=0.002)
    assert verdict.cautions == (stretches.TWO_VERSIONS,)


def test_dicom_groups_without_times_are_not_placed_without_a_word():
    groups = [dicom_group(cut(start, leads), leads) for start, leads in COLUMNS]
    mv, verdict = read(write_dicom_groups("a.dcm", groups))
    assert np.isfinite(mv[:, :1250]).all()
    assert verdict.cautions == (stretches.NO_TIMES,)


def test_a_dicom_channel_has_its_own_scale_padding_and_status():
    mv = MV.copy()
    mv[8, 1000:1500] = np.nan
    group = dicom_group(mv, padding=-32768)
    v1, v2 = group.ChannelDefinitionSequence[6:8]
    v1.ChannelSensitivityCorrectionFactor, v1.ChannelBaseline = 1.5, 200
    v2.ChannelStatus = ["DISCONNECTED", "QUESTIONABLE"]
    found, verdict = read(write_dicom_groups("a.dcm", [group]))
    expected = pydicom.dcmread("a.dcm").waveform_array(0).T / 1000
    np.testing.assert_allclose(found, np.where(np.isnan(mv), np.nan, expected), atol=1e-5)
    assert verdict == Verdict(doubts={7: MARKED_UNUSABLE})


def test_aecg_reads_as_by_another_reader_and_declares_no_entities():
    whole = [(0, range(12), MV)]
    mv, _ = read(hearts.write_aecg("a.xml", whole))
    with pytest.warns(UserWarning, match="representative beat"):
        np.testing.assert_allclose(mv, [x.samples for x in FileParser.parse("a.xml").leads], 1e-5)
    with pytest.raises(RecordingError, match="entity declarations"):
        read(hearts.write_aecg("a.xml", whole, prologue='<!DOCTYPE a [<!ENTITY a "aaaa">]>'))


@pytest.mark.parametrize(
    ("first", "last", "cautions"), [(0, 5000, ()), (1, 40_000, (reader_warnings.CUT_SHORT,))]
)
def test_scp_with_a_miscounted_range_gives_the_samples_that_it_holds(first, last, cautions):
    parts = [(lead, first, last, own) for lead, own in enumerate(MV)]
    mv, verdict = read(hearts.write_scp("a.scp", parts))
    np.testing.assert_allclose(mv, MV, atol=0.002)
    assert verdict.cautions == cautions


def test_a_pause_in_edf_stays_a_gap():
    path = hearts.write_edf("a.edf", np.delete(MV, np.s_[3000:4000], axis=1), annotations=[])
    assert read(path)[1] == Verdict()
    edited(edited(path, rb"EDF\+C", b"EDF+D"), rb"\+7\x14\x14", b"+9\x14\x14")
    mv, verdict = read(edited(path, rb"\+6\x14\x14", b"+8\x14\x14"))
    np.testing.assert_allclose(mv, np.where(np.arange(5000) // 1000 == 3, np.nan, MV), atol=0.002)
    assert verdict.cautions == (PAUSED,)


@pytest.mark.parametrize("fmt", ["508", "516", "524"])
def test_flac_reads_as_by_wfdb(fmt):
    mv = MV.copy()
    mv[8, 1000:1200] = np.nan
    found, verdict = read(write_wfdb("r", mv, fmt=fmt))
    assert next(Path().glob("r*.dat")).read_bytes().startswith(b"fLaC")
    np.testing.assert_allclose(found, wfdb.rdrecord("r").p_signal.T, atol=1e-5)
    assert verdict == Verdict()


def test_flac_is_held_to_the_limit_once_unpacked(monkeypatch):
    path = write_wfdb("r", MV[:2], names=LEADS[:2], fmt="516")
    monkeypatch.setattr("ecg2arff.recordings.signal_file.MAX_SIGNAL_BYTES", 19_000)
    assert Path("r.dat").stat().st_size < 19_000
    with pytest.raises(RecordingError, match="over the limit"):
        read(path)


def test_a_header_is_refused_with_another_records_samples():
    header = write_wfdb("r", MV)
    samples = bytearray(Path("r.dat").read_bytes())
    samples[5000] ^= 1
    Path("r.dat").write_bytes(samples)
    assert read(header)[1].cautions == (wfdb_records.ALTERED,)
    write_wfdb("other", heart(seed=1)).with_suffix(".dat").replace("r.dat")
    with pytest.raises(RecordingError, match="belongs to another record"):
        read(header)
    assert read(edited(header, rb"(/mV \d+ \d+) \S+ \S+", rb"\1 0 0"))[1] == Verdict()


def resized(path, change):
    path.write_bytes(change(path.read_bytes()))
    return path


def muse(old, new):
    return edited(hearts.write_muse(f"{SECRET}.xml", MV), old, new)


LOSSES = {
    "cut short": lambda: resized(hearts.write_edf("a.edf", MV), lambda b: b[:-30_000]),
    "past its end": lambda: resized(hearts.write_edf("a.edf", MV), lambda b: b + bytes(24_000)),
    "a further recording": lambda: muse(rb"<Waveform>.*</Waveform>", rb"\g<0>\g<0>"),
    "match their checksum": lambda: muse(b"<LeadID>", b"<LeadDataCRC32>1</LeadDataCRC32><LeadID>"),
    "offsets": lambda: muse(b"<LeadID>V", b"<LeadTimeOffset>5000</LeadTimeOffset><LeadID>V"),
    "may be damaged": lambda: resized(as_scp([(0, range(12), MV)]), lambda b: b[:-2] + b"\7\0"),
    "two different recordings": lambda: edited(write_wfdb("r", MV), b" V6", b" V1"),
}  # fmt: skip


@pytest.mark.parametrize("words", LOSSES)
def test_what_a_reader_drops_becomes_a_caution(words):
    assert words in read(LOSSES[words]())[1].cautions[0]


def test_a_default_of_the_format_is_an_assumption_and_a_malformed_id_is_nothing():
    verdict = read(edited(write_wfdb("r", MV), b"/mV", b""))[1]
    assert (verdict.status, verdict.assumed) == ("ok", ("millivolts, as its header gives no unit",))
    path = write_dicom_groups("a.dcm", [dicom_group(MV, MultiplexGroupLabel="RHYTHM")])
    assert (
        read(edited(edited(path, b"RHYTHM", b"rhy\xffhm"), rb"1\.2\.3", b"1..23"))[1] == Verdict()
    )


def test_an_unknown_warning_is_reported_without_its_words(monkeypatch):
    def parse(*arguments, real=FileParser.parse, **options):
        warnings.warn(f"left out half of {SECRET}", stacklevel=1)
        return real(*arguments, **options)

    monkeypatch.setattr(FileParser, "parse", parse)
    assert read(write_wfdb("r", MV))[1].cautions == (reader_warnings.UNEXPLAINED,)
