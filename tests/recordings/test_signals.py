import json
import shutil
from pathlib import Path

import numpy as np
import pydicom
import pytest
import scipy.io
import wfdb
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from ecg2arff import Ecg2ArffError, audit_sheets, extract, render
from ecg2arff.recordings.listing import open_recordings
from ecg2arff.signals.drawing import draw_sheet
from ecg2arff.signals.signal import INDEPENDENT, LEADS, Signal, StoredLead
from tests import hearts
from tests.builders import encoded, picture
from tests.hearts import SECRET, heart, write_csv, write_wfdb

MV = heart()


def opened(path):
    with open_recordings(path) as listing:
        (file,) = listing.files
        return file.open()


def as_challenge_mat():
    scipy.io.savemat("c.mat", {"val": np.rint(MV * 1000).astype("<i2")}, format="4")
    leads = "".join(f"c.mat 16+24 1000/mV 16 0 0 0 0 {name}\n" for name in LEADS)
    Path("c.hea").write_text(f"c 12 500 5000 05-Feb-2020 11:39:16\n{leads}#Age: 50\n")
    return "c.mat"


def zipped():
    write_wfdb("in/r", MV)
    return shutil.make_archive("all", "zip", ".", "in")


def german_excel():
    header = "Export\n\n" + ";".join(["Time [ms]", *(f"Lead {name} [µV]" for name in LEADS)])
    text = write_csv("a.csv", 1000 * MV, 0.5, header, delimiter=";", encoding="utf-8").read_text()
    Path("a.csv").write_text(text.replace(".", ","), "cp1252")
    return "a.csv"


FILES = {
    "WFDB": lambda: write_wfdb("r", MV),
    "WFDB of 12 bits, in microvolts": lambda: write_wfdb("r", MV, unit="uV", fmt="212"),
    "WFDB with a .mat and a malformed date": as_challenge_mat,
    "WFDB in a zip": zipped,
    "DICOM": lambda: hearts.write_dicom_waveform("a.dcm", MV),
    "DICOM without an extension": lambda: hearts.write_dicom_waveform("IM0001", MV),
    "MUSE, of eight leads": lambda: hearts.write_muse("a.xml", MV),
    "EDF at 1000 Hz and 30 s": lambda: hearts.write_edf(
        "a.edf", heart(rate=1000, seconds=30), 1000
    ),
    "CSV": lambda: write_csv("a.csv", MV),
    "CSV from digitize": lambda: write_csv("a.csv", MV, header=",".join(["time_s", *LEADS])),
    "CSV with units below": lambda: write_csv(
        "a.csv", MV, header=f"'Elapsed time',{','.join(LEADS)}\n'seconds'" + ",'mV'" * 12
    ),
    "CSV from a German Excel": german_excel,
}


@pytest.mark.parametrize("kind", FILES)
def test_every_format_gives_the_signal_that_was_written(kind):
    np.testing.assert_allclose(opened(FILES[kind]()).reading().signal.mv, MV, atol=0.008)


SPELLINGS = (str, str.upper, str.lower, "Lead {}".format, "ECG_{}".format, "MDC_ECG_LEAD_{}".format)


@given(
    st.permutations(range(12)),
    st.sampled_from([250, 257, 360, 500, 1000]),
    st.sampled_from([("V", 1e-3), ("mV", 1), ("uV", 1e3)]),
    st.sampled_from(SPELLINGS),
    st.booleans(),
)
def test_rate_unit_order_and_spelling_change_nothing(order, rate, unit, spelled, has_only_eight):
    mv, kept = heart(rate=rate), [i for i in order if i in INDEPENDENT or not has_only_eight]
    stored = [StoredLead(spelled(LEADS[i]), mv[i] * unit[1], rate, unit[0]) for i in kept]
    signal = Signal.of([StoredLead("Resp", mv[0], rate, ""), *stored])
    np.testing.assert_allclose(signal.mv[:, :-10], MV[:, :-10], atol=0.02)


def test_what_was_not_recorded_stays_missing(caplog):
    mv = heart(seconds=6)[[1, 6, 7, 3]] * [[1], [1], [0], [-1]]
    path = write_wfdb("r", mv[:3], names=["II", "V1", "V2"])
    known = np.isfinite(opened(path).reading().signal.mv)
    assert known.sum(axis=1).tolist() == [0, 3000, 0, 0, 0, 0, 3000, 0, 0, 0, 0, 0]
    extract(path, "clinical")
    assert "In 1 ECG, it is under 10 s long" in caplog.text
    assert "In 1 ECG, some leads are missing or flat" in caplog.text
    cabrera = opened(write_wfdb("c", mv[[0, 3]], names=["II", "-aVR"])).reading().signal
    np.testing.assert_allclose(cabrera.mv[:6, :3000], MV[:6, :3000], atol=0.002)


def test_wfdbs_mark_for_a_missing_sample_is_no_voltage():
    mv = MV.copy()
    mv[8, 1000:1200] = mv[9, -3:] = np.nan
    found = opened(write_wfdb("r", mv)).reading().signal.mv
    assert np.isnan(found).sum(axis=1).tolist() == [0] * 8 + [200, 0, 0, 0]
    assert np.nanmin(found) > MV.min() - 0.01


def edited(path, old, new):
    path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))
    return path


def cut(path, size):
    path.write_bytes(path.read_bytes()[:size])
    return path


ENTITIES = '<!DOCTYPE RestingECG [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;">]>'
REFUSED = {
    "gives no unit of voltage": lambda: write_wfdb("r", MV, unit="NU"),
    "gives no unit of voltage for I": lambda: hearts.write_edf("a.edf", MV, unit=""),
    "names none of its channels": lambda: write_wfdb("r", MV[:2], names=["a", "b"]),
    "outside its folder": lambda: edited(write_wfdb("in/r", MV), "r.dat", "../r.dat"),
    "needs the .dat file": lambda: edited(write_wfdb("r", MV), "r.dat", f"{SECRET}.dat"),
    "no number up to the limit": lambda: edited(write_wfdb("r", MV), " 5000", " 900000000"),
    "holds 41 frames": lambda: cut(write_wfdb("r", MV).with_suffix(".dat"), 984),
    "2 s are needed": lambda: write_wfdb("r", heart(seconds=1.5)),
    "unit or gain must be wrong": lambda: write_csv("a.csv", 1000 * MV),
    "gives no unit for its leads": lambda: write_csv(
        "a.csv", MV, header=",".join(["time (s)", *LEADS])
    ),
    "sampling rate is unknown": lambda: write_csv("a.csv", MV, header=",".join(["n", *LEADS])),
    "no line of lead names": lambda: write_csv("a.csv", MV, header="\n"),
    "the lead I twice": lambda: edited(write_csv("a.csv", MV), "V6", "DI"),
    "even steps": lambda: edited(write_csv("a.csv", MV), "\n1.00000", "\n3.00000"),
    "not every line has a number": lambda: edited(
        write_csv("a.csv", MV), "\n1.00000", f"\n{SECRET}"
    ),
    "entity declarations": lambda: hearts.write_muse("a.xml", MV, ENTITIES),
    "damaged": lambda: cut(hearts.write_dicom_waveform("a.dcm", MV), 9000),
    "empty file": lambda: cut(write_csv("a.csv", MV), 0),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_doubtful_file_is_refused_with_the_cause(cause, refused):
    line = refused("extract", REFUSED[cause](), "--net", "clinical")
    assert cause in line
    assert SECRET not in line


def test_a_dicom_may_hold_a_picture_or_a_pdf():
    sheet = draw_sheet(MV, pixels_per_mm=3)
    pixels = {
        "Rows": sheet.height,
        "Columns": sheet.width,
        "SamplesPerPixel": 3,
        "BitsAllocated": 8,
    }
    pixels |= {"BitsStored": 8, "HighBit": 7, "PixelRepresentation": 0, "PlanarConfiguration": 0}
    hearts.write_dicom(
        "picture.dcm", SOPClassUID=pydicom.uid.SecondaryCaptureImageStorage,
        PhotometricInterpretation="RGB", PixelData=sheet.tobytes(), **pixels,
    )  # fmt: skip
    assert opened("picture.dcm").picture().image.tobytes() == sheet.tobytes()
    pdf = encoded(sheet, "PDF")
    hearts.write_dicom(
        "pdf.dcm", SOPClassUID=pydicom.uid.EncapsulatedPDFStorage, EncapsulatedDocument=pdf
    )
    assert opened("pdf.dcm").picture().image.size == sheet.size


def test_copies_are_found_across_formats_and_no_name_gets_out(run):
    Path("all").mkdir()
    write_wfdb("all/slow", heart(rate=100), 100)
    hearts.write_muse("all/muse.xml", MV)
    hearts.write_dicom_waveform("all/dicom.dcm", MV)
    hearts.write_edf("all/other.edf", heart(seed=1))
    write_csv("all/another.csv", heart(seed=2))
    result = run(
        "extract", "all", "--net", "clinical", "--json", "-o", "out/", "--preview", "out/p"
    )
    (file,) = json.loads(result.stdout)["files"]
    assert {copy["path"] for copy in file["left_out"]} == {"slow.hea", "muse.xml"}
    assert file["rows"] == 3
    run("audit", "all", "-o", "out/audit")
    assert not any(SECRET.encode() in p.read_bytes() for p in Path("out").rglob("*") if p.is_file())


def test_the_rate_of_a_file_is_a_shortcut_too():
    for seed in range(24):
        rate = (250, 500)[seed % 2]
        write_wfdb(f"set/at{rate}/r{seed}", heart(seed=seed, rate=rate), rate)
    audit = audit_sheets("set", net="none")
    assert (audit.confounded_classes, audit.gridless) == (["at250", "at500"], [])
    assert {one.description.split(", ")[1] for one in audit.formats} == {"250 Hz", "500 Hz"}


def test_files_beside_pictures_are_not_taken_for_more_recordings():
    write_wfdb("set/a", MV)
    picture(1).save("set/a.png")
    Path("set/boxes.xml").write_text("<annotation/>")
    Path("set/labels.csv").write_text("record,label,I\na,mi,1\n")
    with open_recordings("set") as listing:
        assert [file.path for file in listing.files] == ["a.png"]


@pytest.mark.parametrize("layout", ["3x4", "6x2", "12x1"])
def test_a_sheet_shows_each_lead_in_its_place_at_ten_millimetres_a_millivolt(layout):
    rows, columns = map(int, layout.split("x"))
    mv = 0.02 * MV
    seconds = 10 / columns * (9 // rows) + 1
    mv[9, round(500 * seconds) :][:100] += 1
    (path,) = render(write_wfdb("r", mv), "out", layout=layout, dpi=254)
    is_ink = (
        np.asarray(Image.open(path).convert("L"))[240:-100, round(250 + 250 * seconds + 25)] < 100
    )
    heights = 240 + np.flatnonzero(np.diff(is_ink.astype(int)) > 0)[:rows]
    baselines = 500 + {3: 400, 6: 300, 12: 200}[rows] * np.arange(rows)
    np.testing.assert_allclose(baselines - heights, 100 * (np.arange(rows) == 9 % rows), atol=6)


def test_nets_see_a_signal_as_render_draws_it(run):
    for seed in range(2):
        write_wfdb(f"set/c{seed}/r", heart(seed=seed, bpm=50 + 60 * seed))
    run("render", "set", "-o", "drawn")
    first = Path("drawn/c0/r.png").stat().st_mtime_ns
    Path("drawn/c1/r.png").unlink()
    run("render", "set", "-o", "drawn")
    assert Path("drawn/c0/r.png").stat().st_mtime_ns == first
    direct, drawn = (extract(source, "lenet") for source in ("set", "drawn"))
    assert direct.labels == drawn.labels == ["c0", "c1"]
    distances = np.linalg.norm(direct.X[:, None] - drawn.X, axis=2)
    assert distances.diagonal().max() < 0.3 * distances[0, 1]
    Path("drawn/c0/r.png").write_bytes(b"mine")
    with pytest.raises(Ecg2ArffError, match="would overwrite"):
        render("set", "drawn")


def test_real_files_read_as_by_wfdb_and_alike_in_two_formats(real_data):
    for name in ("ptbxl", "chapman", "ludb"):
        for header in sorted((real_data / "signals" / name).glob("*.hea"))[:3]:
            true = wfdb.rdrecord(str(header.with_suffix(""))).p_signal.T
            np.testing.assert_allclose(opened(header).reading().signal.mv, true, atol=1e-5)
    table = extract(real_data / "signals/formats", "clinical")
    assert [len(origin.left_out) for origin in table.origins] == [0, 1]
