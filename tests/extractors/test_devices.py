"""Machines that this one is not, by mocks."""

import pickle
from pathlib import Path

import numpy as np
import pytest
import torch

from ecg2arff import explain, extract, finetune
from ecg2arff.errors import NetError
from ecg2arff.extractors.nets import backbone, devices
from ecg2arff.extractors.nets.loading import Normalise
from ecg2arff.models.finetune import cam, cost, fitting
from ecg2arff.models.finetune.loop import State
from ecg2arff.runtime.run import Hardware
from tests.builders import write_marked
from tests.models.test_train import Trap

NO_KERNEL = (
    "CUDA error: no kernel image is available for execution on the device\nCUDA kernel errors"
)


@pytest.fixture
def cards(monkeypatch):
    """Pretend that these GPUs are there, each with the error that computing on it gives."""

    def install(**errors):
        ones = torch.ones

        def on_card(*shape, device):
            if errors.get(device):
                raise RuntimeError(errors[device])
            return ones(*shape)

        monkeypatch.setattr(torch.cuda, "is_available", lambda: "cuda" in errors)
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: "mps" in errors)
        monkeypatch.setattr(torch, "ones", on_card)
        devices._warn_once.cache_clear()

    return install


@pytest.mark.parametrize(
    ("errors", "expected"),
    [
        ({"cuda": "", "mps": ""}, "cuda"),
        ({"mps": ""}, "mps"),
        ({}, "cpu"),
        ({"cuda": NO_KERNEL}, "cpu"),
    ],
)
def test_auto_takes_the_first_device_that_works(errors, expected, cards, caplog):
    cards(**errors)
    assert devices.with_device_chosen(Hardware()).device == expected
    assert ("no kernel image" in caplog.text) == any(errors.values())


def test_a_named_device_that_does_not_work_is_refused_with_the_reason(cards):
    with pytest.raises(NetError, match="cuda:99 cannot be used"):
        devices.with_device_chosen(Hardware("cuda:99"))
    cards(cuda=NO_KERNEL)
    with pytest.raises(NetError, match=r"\(CUDA error: no kernel image .* device\); use --device"):
        devices.with_device_chosen(Hardware("cuda"))


def test_mps_gets_contiguous_memory():
    assert devices.memory_format(torch.device("mps")) == torch.contiguous_format
    sources = [path.read_text() for path in Path(devices.__file__).parents[1].rglob("*.py")]
    assert sum(source.count("torch.channels_last") for source in sources) == 1
    assert not Normalise([0] * 3, [1] * 3)(torch.zeros(2, 4, 4)).is_contiguous()


def test_rows_of_a_gpu_or_in_half_precision_never_serve_the_cpu(
    sheets, cards, monkeypatch, tmp_path
):
    load, exact = backbone.load_backbone, extract(sheets, "lenet", device="cpu").X
    monkeypatch.setenv("ECG2ARFF_CACHE", str(tmp_path / "empty"))
    half = extract(sheets, "lenet", precision="half").X
    assert 1e-4 < np.abs(half - exact).max() / np.abs(exact).max() < 0.05
    with monkeypatch.context() as patch:
        cards(cuda="")
        patch.setattr(
            backbone, "load_backbone", lambda recipe, _: load(recipe, Hardware("cpu", "half"))
        )
        np.testing.assert_array_equal(extract(sheets, "lenet").X, half)
    np.testing.assert_array_equal(extract(sheets, "lenet", device="cpu").X, exact)


def test_a_net_tuned_in_another_precision_is_tuned_anew(monkeypatch):
    marked, fits, train = write_marked("marked", 4), [], fitting.Fitter._train
    monkeypatch.setattr(fitting.Fitter, "_train", lambda *given: fits.append(1) or train(*given))
    for precision in ("half", "full", "auto"):
        finetune(marked, "lenet", view="page", epochs=1, device="cpu", precision=precision)
    assert len(fits) == 2


def test_the_gradient_scaler_is_saved_with_the_rest():
    model = torch.nn.Linear(2, 2)
    optimizer = torch.optim.Adam(model.parameters())
    State(step=3).save(Path("state"), model, optimizer, torch.amp.GradScaler("cpu", 128))
    fresh = torch.amp.GradScaler("cpu")
    assert (State.restore(Path("state"), model, optimizer, fresh).step, fresh.get_scale()) == (
        3,
        128,
    )


@pytest.mark.parametrize(
    "words",
    [
        "[enforce fail at alloc_cpu.cpp:114] data. DefaultCPUAllocator: not enough memory: you",
        "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`",
        "cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED",
        "GET was unable to find an engine to execute this computation",
    ],
)
def test_running_out_of_memory_is_one_line_in_the_estimate_and_in_explain(words, monkeypatch):
    def fail(*arguments):
        raise RuntimeError(words)

    marked = write_marked("marked", 4)
    finetune(marked, "lenet", view="page", tune="head", epochs=1).model.write(Path("model"))
    monkeypatch.setattr(cam, "feature_maps", fail)
    with pytest.raises(NetError, match="ran out of memory; use a smaller --batch-size"):
        explain("model", marked / "plain/0.png")
    cost._seconds_a_picture.cache_clear()
    monkeypatch.setattr(cost, "_timed_step", fail)
    with pytest.raises(NetError, match="ran out of memory"):
        finetune(marked, "lenet", view="page", epochs=1)


def test_a_pth_file_gives_its_weights_and_runs_no_code(sheets, seeded_weights):
    torch.save(seeded_weights("resnet18.a1_in1k", False, num_classes=0).state_dict(), "weights.pth")
    local = extract(sheets, "resnet18", weights={"resnet18": "weights.pth"})
    np.testing.assert_allclose(local.X, extract(sheets, "resnet18").X, atol=1e-5)
    Path("trap.pth").write_bytes(pickle.dumps(Trap(), 2))
    with pytest.raises(NetError, match="does not hold the weights"):
        extract(sheets, "resnet18", weights={"resnet18": "trap.pth"})
    assert not Path("sprung").exists()


def test_a_weights_file_that_lacks_layers_is_refused(sheets, seeded_weights):
    tensors = seeded_weights("resnet18.a1_in1k", False).state_dict()
    torch.save({name: t for name, t in tensors.items() if "layer4.1" not in name}, "part.pth")
    with pytest.raises(NetError, match="does not hold the weights"):
        extract(sheets, "resnet18", weights={"resnet18": "part.pth"})


@pytest.mark.parametrize(("has_bfloat16", "expected"), [(True, "half"), (False, "auto")])
def test_a_cpu_trains_in_half_precision_only_if_that_is_built_in(
    has_bfloat16, expected, monkeypatch
):
    monkeypatch.setattr(
        "llvmlite.binding.get_host_cpu_features", lambda: {"avx512bf16": has_bfloat16}
    )
    assert devices.for_training(Hardware("cpu")).precision == expected
    assert devices.for_training(Hardware("cpu", "full")).precision == "full"
