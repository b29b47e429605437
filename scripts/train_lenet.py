"""Train the LeNet weights that ship in the package.

    python scripts/train_lenet.py MNIST_FOLDER

The folder holds MNIST's two t10k-*.gz files. The first 8,000 digits train the net; the last
2,000 are scored once, with the weights as stored.
"""

import argparse
import gzip
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch.nn import functional

from ecg2arff.extractors.nets import lenet
from ecg2arff.extractors.nets.names import LENET_WEIGHTS

TRAINING_DIGITS = 8000
EPOCHS = 12
BATCH = 64
MAX_SHIFT = 2


def read_idx(path: Path, header_bytes: int) -> torch.Tensor:
    return torch.tensor(np.frombuffer(gzip.decompress(path.read_bytes())[header_bytes:], np.uint8))


def shifted(images: torch.Tensor) -> torch.Tensor:
    down, right = torch.randint(-MAX_SHIFT, MAX_SHIFT + 1, (2,)).tolist()
    return images.roll((down, right), dims=(2, 3))


def train(images: torch.Tensor, digits: torch.Tensor) -> torch.nn.Module:
    net = lenet.lenet()
    optimizer = torch.optim.Adam(net.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, max_lr=2e-3, epochs=EPOCHS, steps_per_epoch=len(images) // BATCH
    )
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(images)).split(BATCH):
            optimizer.zero_grad()
            functional.cross_entropy(net(shifted(images[batch])), digits[batch]).backward()
            optimizer.step()
            schedule.step()
    return net


def main() -> None:
    parser = argparse.ArgumentParser(description="Train the LeNet weights of the package.")
    parser.add_argument("mnist", type=Path)
    folder = parser.parse_args().mnist
    images = read_idx(folder / "t10k-images-idx3-ubyte.gz", 16).view(-1, 1, 28, 28) / 255
    digits = read_idx(folder / "t10k-labels-idx1-ubyte.gz", 8).long()

    torch.manual_seed(1)
    net = train(images[:TRAINING_DIGITS], digits[:TRAINING_DIGITS])
    path = Path(lenet.__file__).parent / "weights" / f"{LENET_WEIGHTS}.safetensors"
    safetensors.torch.save_file({name: w.half() for name, w in net.state_dict().items()}, path)

    with torch.inference_mode():
        predicted = lenet.trained_lenet()(images[TRAINING_DIGITS:]).argmax(1)
    accuracy = (predicted == digits[TRAINING_DIGITS:]).double().mean()
    print(f"Wrote {path}\nAccuracy on {len(predicted)} held-out digits: {accuracy:.2%}")


if __name__ == "__main__":
    main()
