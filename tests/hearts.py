"""Made-up hearts whose intervals, axis and waves are known, and the files that they are kept in."""

import base64
import binascii
import struct
from datetime import datetime, timedelta
from pathlib import Path

import edfio
import numpy as np
import pydicom
import wfdb
from pydicom.dataset import Dataset, FileMetaDataset

from ecg2arff.signals.signal import LEADS, Signal

LIMB_ANGLES = np.radians([0, 60, 120, -150, -30, 90])
LIMB_GAINS = np.array([1, 1, 1, *[np.sqrt(3) / 2] * 3])
SECRET = "Quixley"
LEAD_CODES = (1, 2, 61, 62, 63, 64, 3, 4, 5, 6, 7, 8)  # of SCP-ECG


def heart(
    bpm=70, pr=0.16, qrs=0.09, qt=0.39, axis=50, st=0.0, has_p=True, irregularity=0.01, odd=(),
    seed=0, rate=500, seconds=10, atrial_bpm=None,
):  # fmt: skip
    """Return millivolts by lead. `st` lifts V2, and the beats in `odd` are early and wide.

    With `atrial_bpm`, the P waves keep a pace of their own, as in complete block.
    """
    random, time = np.random.default_rng(seed), np.arange(round(rate * seconds)) / rate
    starts = (
        random.uniform(0.3, 0.6)
        + np.r_[0, np.cumsum(60 / bpm * random.lognormal(0, irregularity, 90))]
    )
    is_odd = np.isin(np.arange(len(starts)), odd)

    def wave(onsets, width, angle, limb, chest):
        shape = (np.sin(np.pi * ((time - onsets[:, None]) / width).clip(0, 1)) ** 2).sum(axis=0)
        return np.outer(
            [*(limb * LIMB_GAINS * np.cos(LIMB_ANGLES - np.radians(angle))), *chest], shape
        )

    usual, early = starts[~is_odd], starts[is_odd] - 0.3 * 60 / bpm
    mv = wave(usual, 0.7 * qrs, axis, 1.2, [0.25, 0.5, 0.8, 1.4, 1.5, 1.1])
    mv += wave(usual + 0.4 * qrs, 0.6 * qrs, axis, -0.3, [-1, -1.4, -0.9, -0.6, -0.3, -0.15])
    t = min(0.2, qt - qrs)
    mv += wave(usual + qt - t, t, 35, 0.3, [-0.1, 0.5, 0.45, 0.4, 0.3, 0.2])
    atrial = np.arange(0.1, seconds, 60 / atrial_bpm) if atrial_bpm else usual - pr
    mv += has_p * wave(atrial, 0.1, 60, 0.15, [0.08, 0.06, 0.06, 0.06, 0.06, 0.05])
    mv += wave(early, 0.17, -100, 1.6, [1.5, 1.5, 1, -1, -1.2, -1])
    mv += wave(early + 0.17, 0.22, -100, -0.5, [-0.5, -0.5, -0.3, 0.3, 0.4, 0.3])
    since = time - usual[:, None]
    mv[7] += st * np.interp(since, [0.7 * qrs, qrs, qt - 0.15, qt - 0.05], [0, 1, 1, 0]).sum(axis=0)
    # Noise that is the same at any rate, and that keeps the limb leads' relations.
    hz, phases = random.uniform(0.1, 30, (2, 20, 8, 1))
    noise = (0.01 / np.sqrt(hz) * np.sin(2 * np.pi * hz * time + phases)).sum(axis=0) / 2
    limb = np.column_stack([np.cos(LIMB_ANGLES), np.sin(LIMB_ANGLES)]) * LIMB_GAINS[:, None]
    return mv + np.vstack([limb @ noise[:2], noise[2:]])


def as_signal(mv):
    return Signal(mv.astype(np.float32))


def write_wfdb(path, mv, rate=500, names=LEADS, unit="mV", fmt="16"):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    wfdb.wrsamp(
        path.stem, rate, [unit] * len(mv), list(names), mv.T * {"uV": 1000}.get(unit, 1),
        fmt=[fmt] * len(mv), comments=[f"Name: {SECRET}"], write_dir=str(path.parent),
    )  # fmt: skip
    return path.with_suffix(".hea")


def write_csv(path, mv, rate=500, header=None, **options):
    header = header or ",".join(["time_s", *(f"{name} (mV)" for name in LEADS)])
    values = np.vstack([np.arange(mv.shape[1]) / rate, mv]).T
    np.savetxt(
        path,
        values,
        **{"fmt": "%.5f", "delimiter": ",", "header": header, "comments": ""} | options,
    )
    return Path(path)


def write_edf(path, mv, rate=500, unit="uV", **options):
    leads = zip(LEADS, mv, strict=True)
    signals = [
        edfio.EdfSignal(1000 * x, rate, label=f"ECG {n}", physical_dimension=unit) for n, x in leads
    ]
    edfio.Edf(signals, patient=edfio.Patient(name=SECRET), **options).write(path)
    return Path(path)


def write_muse(path, mv, prologue=""):
    leads = "".join(
        f"<LeadData><LeadSampleCountTotal>{mv.shape[1]}</LeadSampleCountTotal>"
        "<LeadAmplitudeUnitsPerBit>4.88</LeadAmplitudeUnitsPerBit>"
        f"<LeadAmplitudeUnits>MICROVOLTS</LeadAmplitudeUnits><LeadID>{LEADS[lead]}</LeadID>"
        f"<WaveFormData>{base64.b64encode(np.rint(mv[lead] / 0.00488).astype('<i2')).decode()}"
        "</WaveFormData></LeadData>"
        for lead in (0, 1, *range(6, 12))
    )
    Path(path).write_text(
        f'<?xml version="1.0"?>{prologue}<RestingECG><PatientDemographics><PatientLastName>{SECRET}'
        "</PatientLastName></PatientDemographics><Waveform><WaveformType>Rhythm</WaveformType>"
        f"<SampleBase>500</SampleBase><SampleExponent>0</SampleExponent>{leads}</Waveform></RestingECG>"
    )
    return Path(path)


def dataset(**elements):
    made = Dataset()
    for name, value in elements.items():
        setattr(made, name, value)
    return made


def write_dicom(path, **elements):
    made = dataset(PatientName=SECRET, SOPInstanceUID="1.2.3", **elements)
    made.file_meta = FileMetaDataset()
    made.file_meta.TransferSyntaxUID = pydicom.uid.ExplicitVRLittleEndian
    made.save_as(path, enforce_file_format=True)
    return Path(path)


def dicom_group(mv, leads=range(12), rate=500, padding=0, **elements):
    """`mv` has a row for each of `leads`. Its NaN become the padding value."""

    def coded(value, scheme, meaning):
        return [dataset(CodeValue=value, CodingSchemeDesignator=scheme, CodeMeaning=meaning)]

    channels = [
        dataset(
            ChannelSourceSequence=coded(
                f"5.6.3-9-{LEAD_CODES[lead]}", "SCPECG", f"Lead {LEADS[lead]}"
            ),
            ChannelSensitivity=2.5,
            ChannelSensitivityUnitsSequence=coded("uV", "UCUM", "microvolt"),
        )
        for lead in leads
    ]
    group = dataset(
        NumberOfWaveformChannels=len(mv), SamplingFrequency=rate,
        NumberOfWaveformSamples=mv.shape[1], ChannelDefinitionSequence=channels,
        WaveformBitsAllocated=16, WaveformSampleInterpretation="SS",
        **{"WaveformOriginality": "ORIGINAL"} | elements,
    )  # fmt: skip
    steps = np.nan_to_num(np.rint(mv.T * 400), nan=padding)
    group.add_new("WaveformData", "OW", steps.astype("<i2").tobytes())
    group.add_new("WaveformPaddingValue", "OW", struct.pack("<h", padding))
    return group


def write_dicom_groups(path, groups):
    return write_dicom(
        path, SOPClassUID=pydicom.uid.TwelveLeadECGWaveformStorage, WaveformSequence=groups
    )


def write_dicom_waveform(path, mv):
    return write_dicom_groups(path, [dicom_group(mv)])


def write_aecg(path, sets, is_relative=False, prologue=""):
    """Each of `sets` is (second of its start, leads, their millivolts). A median beat follows."""

    def sequence(code, value):
        value = f'<code code="{code}"/><value>{value}</value>'
        return f"<component><sequence>{value}</sequence></component>"

    def sequence_set(start, leads, mv):
        moment = datetime(2020, 1, 31, 23, 59, 57) + timedelta(seconds=start)
        head = f'"{start}" unit="s"' if is_relative else f'"{moment:%Y%m%d%H%M%S.%f}"'
        text = sequence(
            "TIME_RELATIVE" if is_relative else "TIME_ABSOLUTE",
            f'<head value={head}/><increment value="2" unit="ms"/>',
        )
        for lead, steps in zip(leads, np.rint(mv * 400 - 40).astype(int), strict=True):
            text += sequence(
                f"MDC_ECG_LEAD_{LEADS[lead].upper()}",
                '<origin value="0.1" unit="mV"/><scale value="2.5" unit="uV"/>'
                f"<digits>{' '.join(map(str, steps))}</digits>",
            )
        return f"<component><sequenceSet>{text}</sequenceSet></component>"

    beat = f'<code code="REPRESENTATIVE_BEAT"/>{sequence_set(0, range(12), heart(seconds=1))}'
    Path(path).write_text(
        f'{prologue}<AnnotatedECG xmlns="urn:hl7-org:v3"><id extension="{SECRET}"/>'
        f'<component><series><code code="RHYTHM"/>{"".join(sequence_set(*one) for one in sets)}'
        f"<derivation><derivedSeries>{beat}</derivedSeries></derivation></series></component>"
        f"<component><series>{beat}</series></component></AnnotatedECG>"
    )
    return Path(path)


def write_scp(path, parts):
    """Each of `parts` is (lead, first sample, last sample, millivolts), counted from 1."""

    def with_crc(data):
        return struct.pack("<H", binascii.crc_hqx(data, 0xFFFF)) + data

    def section(number, body):
        return with_crc(struct.pack("<HIBB6s", number, 16 + len(body), 20, 20, b"SCPECG") + body)

    ranges = (struct.pack("<IIB", first, last, LEAD_CODES[lead]) for lead, first, last, _ in parts)
    samples = [np.rint(part[-1] * 400).astype("<i2").tobytes() for part in parts]
    sizes = struct.pack(f"<HHBB{len(parts)}H", 2500, 2000, 0, 0, *map(len, samples))
    leads = section(3, bytes([len(parts), 0]) + b"".join(ranges))
    rhythm = section(6, sizes + b"".join(samples))
    places = {0: (136, 7), 3: (len(leads), 143), 6: (len(rhythm), 143 + len(leads))}
    pointers = (struct.pack("<HII", number, *places.get(number, (0, 0))) for number in range(12))
    body = section(0, b"".join(pointers)) + leads + rhythm
    Path(path).write_bytes(with_crc(struct.pack("<I", 6 + len(body)) + body))
    return Path(path)
