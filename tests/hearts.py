"""Made-up hearts whose intervals, axis and waves are known, and the files that they are kept in."""

import base64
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


def write_edf(path, mv, rate=500, unit="uV"):
    leads = zip(LEADS, mv, strict=True)
    signals = [
        edfio.EdfSignal(1000 * x, rate, label=f"ECG {n}", physical_dimension=unit) for n, x in leads
    ]
    edfio.Edf(signals, patient=edfio.Patient(name=SECRET)).write(path)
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


def write_dicom_waveform(path, mv):
    def coded(value, scheme, meaning):
        return [dataset(CodeValue=value, CodingSchemeDesignator=scheme, CodeMeaning=meaning)]

    channels = [
        dataset(
            ChannelSourceSequence=coded(f"5.6.3-9-{code}", "SCPECG", f"Lead {name}"),
            ChannelSensitivity=2.5,
            ChannelSensitivityUnitsSequence=coded("uV", "UCUM", "microvolt"),
        )
        for name, code in zip(LEADS, (1, 2, 61, 62, 63, 64, 3, 4, 5, 6, 7, 8), strict=True)
    ]
    group = dataset(
        WaveformOriginality="ORIGINAL", NumberOfWaveformChannels=12, SamplingFrequency=500,
        NumberOfWaveformSamples=mv.shape[1], ChannelDefinitionSequence=channels,
        WaveformBitsAllocated=16, WaveformSampleInterpretation="SS",
    )  # fmt: skip
    group.add_new("WaveformData", "OW", np.rint(mv.T * 400).astype("<i2").tobytes())
    group.add_new("WaveformPaddingValue", "OW", b"\0\0")
    return write_dicom(
        path, SOPClassUID=pydicom.uid.TwelveLeadECGWaveformStorage, WaveformSequence=[group]
    )
