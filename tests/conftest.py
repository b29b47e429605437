import io
import logging
import os
from pathlib import Path
from typing import ClassVar

import pytest
from click.testing import CliRunner
from hypothesis import settings
from matplotlib.figure import Figure

from ecg2arff import draw_synthetic_sheets
from ecg2arff.reports import plots
from ecg2arff_cli.main import cli
from tests.builders import write_sheets

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def isolated(tmp_path, tmp_path_factory, monkeypatch):
    """Every test gets an empty working folder, an empty cache and untouched logging."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ECG2ARFF_CACHE", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setenv("ECG2ARFF_CONFIG", str(tmp_path_factory.getbasetemp() / "config"))
    logger = logging.getLogger("ecg2arff")
    logger.handlers, logger.propagate = [], True
    logger.setLevel(logging.INFO)


class PaintedOnce(Figure):
    """Every figure is built, but only the first with these axes is laid out and painted."""

    painted: ClassVar[dict] = {}

    def savefig(self, file, *, format, **options):
        kind = format, *((axes.get_xlabel(), axes.get_ylabel()) for axes in self.axes)
        if kind not in self.painted:
            super().savefig(own := io.BytesIO(), format=format, **options)
            self.painted[kind] = own.getvalue()
        file.write(self.painted[kind])


@pytest.fixture(autouse=True)
def quick_figures(request, monkeypatch):
    """Painting is most of a small report's time. The tests of reports paint every figure."""
    if request.path.parent.name != "reports":
        monkeypatch.setattr(plots, "Figure", PaintedOnce)


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("ECG2ARFF_TEST_DATA")
    if not folder:
        pytest.skip("set ECG2ARFF_TEST_DATA to run tests on real data")
    return Path(folder)


@pytest.fixture(scope="session")
def weka(tmp_path_factory):
    from tests.real_weka import RealWeka

    return RealWeka(tmp_path_factory.mktemp("weka-home"))


@pytest.fixture
def sheets():
    return write_sheets(Path("sheets"), {"normal": 4, "mi": 3})


@pytest.fixture(scope="session")
def drawn(tmp_path_factory):
    """Synthetic ECG sheets of two rhythms. Tests must not change the folder."""
    folder = tmp_path_factory.mktemp("drawn") / "drawn"
    return draw_synthetic_sheets(folder, counts={"bradycardia": 10, "tachycardia": 10})


@pytest.fixture(scope="session")
def _trained(tmp_path_factory):
    from tests.trained import build

    with pytest.MonkeyPatch.context() as patch:
        cache = tmp_path_factory.mktemp("trained-cache")
        patch.setenv("ECG2ARFF_CACHE", str(cache))
        patch.setenv("ECG2ARFF_CONFIG", str(tmp_path_factory.getbasetemp() / "config"))
        return build(tmp_path_factory.mktemp("trained")), cache


@pytest.fixture
def trained(_trained, monkeypatch):
    """A model of three classes, one of them confounded; with the cache that it was made in."""
    monkeypatch.setenv("ECG2ARFF_CACHE", str(_trained[1]))
    return _trained[0]


@pytest.fixture
def seeded_weights(monkeypatch):
    """Real architectures with seeded random weights, so that nothing is downloaded."""
    import timm
    import torch

    create = timm.create_model

    def create_offline(name, pretrained, **options):
        if "pretrained_cfg_overlay" in options:
            return create(name, pretrained, **options)
        with torch.random.fork_rng():
            torch.manual_seed(0)
            return create(name, **options)

    monkeypatch.setattr(timm, "create_model", create_offline)
    return create_offline


@pytest.fixture
def run():
    """Run a command that must succeed."""

    def invoke(*arguments):
        result = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result

    return invoke


@pytest.fixture
def refused():
    """Run a command that must end in one error line, and return that line."""

    def invoke(*arguments):
        result = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code != 0
        assert result.stdout == ""
        last_line = result.stderr.splitlines()[-1]
        assert last_line.startswith("Error: ")
        return last_line

    return invoke
