"""The installed program, in processes of its own."""

import os
import shutil
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import psutil
import pytest

from ecg2arff.engines.java import Java
from tests.builders import blobs, saved, text_file

REPOSITORY = Path(__file__).parents[2]
# A test run started in the background passes on an ignored SIGINT, which a terminal would not.
AS_IN_A_TERMINAL = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
PROGRAM = [sys.executable, "-c", f"{AS_IN_A_TERMINAL}; from ecg2arff_cli.main import main; main()"]


def python(*arguments, **options):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done


def imported_by(*arguments):
    lines = python("-X", "importtime", *PROGRAM[1:], *arguments).stderr.splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


def test_help_imports_nothing_heavy():
    modules = imported_by("--help")
    assert "click" in modules
    assert not modules & {"torch", "sklearn", "numpy", "matplotlib", "jpype"}


def test_a_cached_extraction_does_not_import_torch(run, sheets):
    run("extract", sheets, "--net", "lenet")
    assert "torch" not in imported_by("extract", sheets, "--net", "lenet")


def test_the_command_reference_is_current():
    reference = python(REPOSITORY / "scripts/command_reference.py").stdout
    assert reference == (REPOSITORY / "docs/commands.md").read_text(), "run make reference"


def test_the_wheel_holds_every_file_and_runs_elsewhere(sheets):
    litter = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "arff_out", "data")
    source = shutil.copytree(REPOSITORY, Path("source"), ignore=litter)
    python("-m", "build", "--wheel", "--no-isolation", "--outdir", "dist", source)
    zipfile.ZipFile(next(Path("dist").glob("*.whl"))).extractall("site")

    def files(folder):
        return {path.relative_to(folder) for path in folder.rglob("*.*")}

    assert files(Path("site/ecg2arff")) == files(source / "ecg2arff")
    assert files(Path("site/ecg2arff_cli")) == files(source / "cli")
    script = "import ecg2arff; print(ecg2arff.__file__, ecg2arff.extract('sheets', 'lenet'))"
    output = python("-c", script, env=os.environ | {"PYTHONPATH": "site"}).stdout
    assert "site/ecg2arff/__init__.py" in output
    assert "7 rows x 500 features" in output


def wait_until(condition):
    deadline = time.monotonic() + 120  # against a hang; not a measure of speed
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("stop", ["ctrl-c", "kill"])
def test_stopping_a_sweep_inside_the_jvm_leaves_no_process(stop):
    # One fold takes far longer than this test is willing to wait.
    path = saved(blobs((9000, 9000), features=20, signal=0))
    arguments = ["sweep-rf", path, "--engine", "weka", "--trees", "10000", "--repeats", "1"]
    program = psutil.Popen(
        [*PROGRAM, *arguments, "--jobs", "1"],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    try:
        wait_until(
            lambda: any(
                file.path.endswith("weka.jar")
                for child in program.children()
                for file in child.open_files()
            )
        )
        time.sleep(1.5)
        family = [program, *program.children(recursive=True)]
        if stop == "kill":
            program.kill()
        else:
            os.killpg(program.pid, signal.SIGINT)
        wait_until(lambda: all(map(is_gone, family)))
    finally:
        if program.poll() is None:
            os.killpg(program.pid, signal.SIGKILL)
    if stop == "ctrl-c":
        assert program.wait() == 130
        assert [line[:11] for line in program.stderr.read().splitlines()] == ["Interrupted"]


@pytest.mark.skipif(sys.platform != "linux", reason="X11")
@pytest.mark.parametrize("display", ["", ":nowhere"])
def test_explorer_without_a_screen(display, refused, monkeypatch):
    monkeypatch.setenv("DISPLAY", display)
    monkeypatch.setenv("WEKA_HOME", str(Path.cwd()))
    message = refused("explorer", saved(blobs()))
    assert "needs a screen" in message or "window libraries" in message


def test_explorer_gets_every_jar_and_a_file_that_weka_reads(run, monkeypatch, weka):
    from ecg2arff.engines import explorer

    def inspect(command):
        assert command[-2] == "weka.gui.explorer.Explorer"
        assert command[-3].split(os.pathsep) == list(map(str, Java.find().jars))
        rows.append(weka.load(command[-1]).numInstances())

    rows = []
    monkeypatch.setenv("DISPLAY", ":0")
    monkeypatch.setattr(explorer, "_run", inspect)
    run("explorer", text_file(b"\xef\xbb\xbf" + saved(blobs()).read_bytes(), "with bom.arff"))
    assert rows == [80]


def test_python_dash_m_runs_the_command():
    done = subprocess.run([sys.executable, "-m", "ecg2arff", "-h"], capture_output=True, text=True)
    assert done.stdout.startswith("Usage: ecg2arff [OPTIONS]")
