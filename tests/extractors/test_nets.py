import gzip

import numpy as np
import pytest
import timm
import torch
from PIL import Image

from ecg2arff import extract, read_arff
from ecg2arff.errors import NetError
from ecg2arff.extractors.catalogue import extractor_named
from ecg2arff.extractors.nets.backbone import Backbone
from ecg2arff.extractors.nets.devices import with_device_chosen
from ecg2arff.extractors.nets.lenet import trained_lenet
from ecg2arff.extractors.nets.loading import FrozenNet, load_net
from ecg2arff.extractors.options import NetOptions
from ecg2arff.runtime.run import Hardware
from tests.builders import picture, write_picture


@pytest.mark.parametrize(
    ("net", "first_name", "width"),
    [
        ("resnet18", "resnet18_pool_0", 512),
        ("resnet", "resnet50_pool_0", 2048),
        ("vgg16", "vgg16_fc2_0", 4096),
        ("xception", "xception_pool_0", 2048),
        ("inception_v3", "inception_v3_pool_0", 2048),
        ("mobilenetv2", "mobilenetv2_pool_0", 1280),
        ("mobilenetv3_small_050", "mobilenetv3_small_050_pool_0", 1024),
    ],
)
def test_every_net_equals_plain_timm_on_the_whole_grey_page(net, first_name, width, seeded_weights):
    path = write_picture("one/sheet.png")
    table = extract("one", net, view="page", device="cpu")
    assert (table.attributes[0].name, table.X.shape) == (first_name, (1, width))

    model = seeded_weights(table.provenance.recipe.weights, True, num_classes=0).eval()
    config = model.pretrained_cfg
    page = Image.open(path).convert("L").resize(config["input_size"][1:], Image.Resampling.BILINEAR)
    pixels = (np.asarray(page.convert("RGB")) / 255 - config["mean"]) / config["std"]
    with torch.no_grad():
        expected = model(torch.tensor(pixels).permute(2, 0, 1)[None].float()).numpy()
    np.testing.assert_allclose(table.X, expected, atol=1e-4 * np.abs(expected).max())


def test_vgg16_matches_the_reference_features(real_data):
    table = extract(real_data / "khan-originals", "vgg16", view="page")
    reference = read_arff(real_data / "khan-vgg16.arff.gz")
    paths = (real_data / "khan-vgg16.files.txt").read_text().splitlines()
    names = [path.rpartition("/")[2] for path in paths]
    expected = reference.take([names.index(o.path.rpartition("/")[2]) for o in table.origins])
    norms = np.linalg.norm(table.X, axis=1) * np.linalg.norm(expected.X, axis=1)
    assert ((table.X * expected.X).sum(axis=1) / norms).min() > 0.999
    assert (table.classes, table.labels) == (reference.classes, expected.labels)


def test_lenet_is_the_papers_net():
    write_picture("one/sheet.png")
    assert sum(weights.numel() for weights in trained_lenet().parameters()) == 1_256_080
    features = extract("one", "lenet").X
    assert features.shape == (1, 500)
    assert features.min() == 0 < features.max()


def test_lenet_reads_held_out_digits(real_data):
    def held_out(name, size):
        data = gzip.decompress((real_data / "mnist" / name).read_bytes())
        return torch.tensor(np.frombuffer(data[-2000 * size :], np.uint8))

    images = held_out("t10k-images-idx3-ubyte.gz", 784).view(-1, 1, 28, 28) / 255
    with torch.no_grad():
        right = trained_lenet()(images).argmax(1) == held_out("t10k-labels-idx1-ubyte.gz", 1)
    assert right.float().mean() > 0.98


def test_names_resolve_to_pinned_weights():
    assert (
        extractor_named("VGG16.tv_in1k", NetOptions("page")).recipe
        == extractor_named("vgg16", NetOptions("page")).recipe
    )
    inception = extractor_named("inception_v3", NetOptions("page")).recipe
    assert (inception.weights, inception.height) == ("inception_v3.tv_in1k", 299)
    with pytest.raises(NetError, match="did you mean vgg16"):
        extractor_named("vgg-16", NetOptions("page"))


def test_a_failed_download_is_an_error_not_random_weights(monkeypatch, sheets):
    def offline(*arguments, **options):
        raise ConnectionError

    monkeypatch.setattr(timm, "create_model", offline)
    with pytest.raises(NetError, match="download https://huggingface.co/timm/resnet18.a1_in1k/"):
        extract(sheets, "resnet18")
    with pytest.raises(NetError, match=r"download https://github.com/\S+xception\S+\.pth"):
        extract(sheets, "xception")


class Cramped(torch.nn.Module):
    def __init__(self, room):
        super().__init__()
        self.room = room

    def forward(self, batch):
        if len(batch) > self.room:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return batch


def test_a_batch_too_big_for_the_device_is_halved():
    pictures = np.stack([np.asarray(picture(seed).convert("L")) for seed in range(11)])
    backbone = Backbone(Cramped(room=3), torch.device("cpu"), batch_size=8)
    np.testing.assert_allclose(backbone.rows(pictures), pictures.reshape(11, -1))
    assert backbone.batch_size == 2
    with pytest.raises(NetError, match="ran out of memory"):
        Backbone(Cramped(room=0), torch.device("cpu")).rows(pictures)


class Unstable(torch.nn.Module):
    """Gives its pixels; in reduced precision a little more, or whatever `fault` makes of them."""

    def __init__(self, fault):
        super().__init__()
        self.fault = fault

    def forward(self, batch):
        return self.fault(batch + 0.25) if torch.is_autocast_enabled("cpu") else batch.float()


@pytest.mark.parametrize(
    ("fault", "later_error"),
    [
        (lambda rows: rows, 0.25),
        (lambda rows: rows.flip(2), 0),
        (lambda rows: rows / (len(rows) == 2), 0),  # overflows only after the first batch
    ],
    ids=["agrees", "disagrees", "overflows"],
)
def test_reduced_precision_is_used_only_where_it_agrees(fault, later_error):
    pictures = np.stack([np.asarray(picture(seed).convert("L")) for seed in range(3)])
    backbone = Backbone(Unstable(fault), torch.device("cpu"), 2, torch.bfloat16)
    errors = (backbone.rows(pictures) - pictures.reshape(3, -1)).max(axis=1)
    assert errors.tolist() == [0, 0, later_error]


def test_folding_a_resnets_normalisations_changes_no_feature(seeded_weights):
    recipe = extractor_named("resnet18", NetOptions("page")).recipe
    prepare, net = load_net(recipe)
    torch.manual_seed(0)
    for layer in net.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            for values in (
                layer.weight.data,
                layer.bias.data,
                layer.running_mean,
                layer.running_var,
            ):
                values.uniform_(0.5, 1)
    frozen = FrozenNet(recipe, {f"backbone.{name}": t for name, t in net.state_dict().items()})
    assert not any(isinstance(layer, torch.nn.BatchNorm2d) for layer in frozen.modules())
    pictures = torch.randint(256, (2, 64, 64))
    torch.testing.assert_close(
        frozen(pictures), net.eval()(prepare(pictures)), rtol=1e-4, atol=1e-4
    )


@pytest.mark.skipif(with_device_chosen(Hardware()).device == "cpu", reason="needs a GPU")
@pytest.mark.parametrize("net", ["resnet18", "vgg16", "leads"])
def test_the_gpu_agrees_with_the_cpu(net, sheets, seeded_weights, monkeypatch):
    on_gpu = extract(sheets, net, batch_size=2).X  # several batches overlap, in half precision
    monkeypatch.setenv("ECG2ARFF_CACHE", "another-cache")
    on_cpu = extract(sheets, net, device="cpu").X
    assert torch.cosine_similarity(torch.tensor(on_gpu), torch.tensor(on_cpu)).min() > 0.999
