import weakref

import numpy as np
import pytest
import pywt
import timm
import torch
from PIL import Image
from safetensors.torch import save_file

from ecg2arff import extract, read_arff
from ecg2arff.errors import NetError, OptionError
from ecg2arff.extractors.catalogue import extractor_named
from ecg2arff.extractors.fusion import MEMBERS
from ecg2arff.extractors.nets import backbone
from ecg2arff.extractors.options import NetOptions
from ecg2arff.recordings import picture_files
from ecg2arff.sheets.views import adaptive_gamma
from tests.builders import saved, write_picture

SMALL = {"members": ["lenet", "resnet18"]}


def test_biconet_gives_the_papers_300_coefficients_with_one_net_in_memory(
    seeded_weights, monkeypatch
):
    nets, load = [], backbone.load_backbone

    def load_alone(*arguments):
        assert not any(net() for net in nets)
        nets.append(weakref.ref(loaded := load(*arguments)))
        return loaded

    monkeypatch.setattr(backbone, "load_backbone", load_alone)
    write_picture("one/sheet.png")
    fused, pooled = extract("one", "biconet"), extract("one", "biconet", layer="pool")
    assert (len(nets), pooled.X.shape, fused.X.shape) == (5, (1, 9600), (1, 300))
    expected = pywt.wavedec(pooled.X[0], "haar", level=5)[0]
    np.testing.assert_allclose(fused.X[0], expected, atol=1e-5 * np.abs(expected).max())
    assert [fused.attributes[i].name for i in (63, 64, -1)] == [
        "resnet50_pool_haar5_63",
        "densenet201_pool_haar5_0",
        "inception_resnet_v2_pool_haar5_47",
    ]
    assert extract("one", "biconet", level=3).X.shape == (1, 1200)
    assert extract("one", "biconet", without=["xception"]).X.shape == (1, 236)


def test_pinned_weights_and_sizes_are_timms():
    for net in (*MEMBERS, "resnet101", "mobilenetv2"):
        recipe = extractor_named(net, NetOptions("page")).recipe
        config = timm.models.get_pretrained_cfg(recipe.weights.partition(".")[0])
        assert (config.tag, config.input_size) == (
            recipe.weights.partition(".")[2],
            (3, recipe.height, recipe.width),
        )


def test_members_share_one_decoding_and_like_repeats_the_fusion(
    sheets, seeded_weights, monkeypatch
):
    decoded, load = [], picture_files.load_image
    monkeypatch.setattr(picture_files, "load_image", lambda *page: decoded.append(1) or load(*page))
    table = extract(sheets, "biconet", wavelet="db2", level=2, **SMALL)
    assert len(decoded) == len(table)
    expected = pywt.wavedec(extract(sheets, "lenet").X, "db2", "periodization", level=2)[0]
    np.testing.assert_allclose(table.X[:, :125], expected, atol=1e-5)
    path = saved(table)
    assert read_arff(path).provenance.recipe == table.provenance.recipe
    np.testing.assert_array_equal(extract(sheets, like=path).X, table.X)
    with pytest.raises(OptionError, match="--wavelet db2 --level 2"):
        extract(sheets, like=path, level=3)


def test_a_missing_member_is_named_before_any_work(sheets, refused, seeded_weights, monkeypatch):
    def without_resnet(name, **options):
        if "resnet18" in name:
            raise ConnectionError
        return seeded_weights(name, **options)

    monkeypatch.setattr(timm, "create_model", without_resnet)
    monkeypatch.delattr(backbone, "load_backbone")
    message = refused("extract", sheets, "--net", "biconet", "--member", "lenet,resnet18")
    assert "resnet18.a1_in1k" in message
    assert "--weights resnet18=FILE" in message
    assert "--without resnet18" in message


def test_local_weights_are_used_recorded_and_checked(sheets, seeded_weights):
    torch.manual_seed(5)
    mine = timm.models.resnet18()
    save_file(mine.state_dict(), "mine.safetensors")
    weights = {"resnet18": "mine.safetensors"}
    table = extract(sheets, "resnet18", weights=weights)
    assert not np.allclose(table.X, extract(sheets, "resnet18").X)
    path = saved(table)
    assert "mine" not in path.read_text()
    np.testing.assert_array_equal(extract(sheets, like=path, weights=weights).X, table.X)
    with pytest.raises(OptionError, match="add --weights resnet18=FILE"):
        extract(sheets, like=path)
    with pytest.raises(NetError, match="does not hold the weights"):
        extract(sheets, "mobilenetv2", weights={"mobilenetv2": "mine.safetensors"})


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--net", "biconet", "--wavelet", "morl"], "no discrete wavelet"),
        (["--net", "biconet", "--level", "0"], "--level must be"),
        (["--net", "biconet", "--without", "vgg16"], "--without names vgg16"),
        (["--net", "biconet", "--member", "lenet,lenet"], "each once"),
        (["--net", "lenet", "--level", "3"], "need --net biconet"),
        (["--net", "lenet", "--layer", "classes"], "only a model from finetune"),
        (["--net", "lenet", "--preprocess", "sharpen"], "--preprocess takes"),
        (["--net", "lenet", "--weights", "vgg16=sheets/mi/0.png"], "not among the nets"),
        (["--net", "gone.safetensors"], "no model file"),
        (["--net", "sheets/mi/0.png"], "not a whole model"),
        (["--net", "lenet", "--preview", "sheets/seen"], "outside the images"),
    ],
)
def test_unfit_options_are_refused(options, cause, sheets, refused):
    assert cause in refused("extract", sheets, *options)


def test_adaptive_gamma_follows_the_papers_formula():
    corrected = np.asarray(adaptive_gamma(Image.fromarray(np.arange(256, dtype=np.uint8)[None])))[0]
    for grey in (0, 40, 127, 200, 255):
        gamma = 1 + 0.5 * np.cos(np.pi * grey / (2 * 127.5))
        assert corrected[grey] == round(255 * (grey / 255) ** (1 / gamma))
    assert (np.diff(corrected.astype(int)) >= 0).all()


def test_zscore_makes_brightness_and_contrast_irrelevant():
    grey = np.asarray(Image.open(write_picture("two/a.png")).convert("L").resize((28, 28))) // 2
    Image.fromarray(2 * grey).save("two/a.png")
    Image.fromarray(grey + 100).save("two/b.png")
    plain, scored = (extract("two", "lenet", preprocess=steps).X for steps in ("none", "zscore"))
    np.testing.assert_allclose(scored[0], scored[1], atol=1e-3)
    assert np.abs(plain[0] - plain[1]).max() > 0.1
