"""Building a recipe's net with its weights: published, from a local file, or fine-tuned."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from ...errors import NetError, WeightsError
from ...inputs.sheets.views import ZSCORE
from ...modelfiles.checkpoint import BACKBONE
from ...recipe import Recipe
from .devices import is_out_of_memory, memory_format
from .lenet import LeNetFeatures
from .published import LENET_WEIGHTS


class Normalise(torch.nn.Module):
    """Turns (n, height, width) grey from 0 to 255 into a net's input."""

    def __init__(self, mean: Sequence[float], std: Sequence[float], zscore: bool = False) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(mean).view(1, -1, 1, 1), persistent=False)
        self.register_buffer("std", torch.tensor(std).view(1, -1, 1, 1), persistent=False)
        self._zscore = zscore

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        grey = pictures.unsqueeze(1) / 255
        if self._zscore:
            std, mean = torch.std_mean(grey, dim=(2, 3), correction=0, keepdim=True)
            channels = ((grey - mean) / std.clamp(min=1e-3)).expand(-1, self.mean.shape[1], -1, -1)
        else:
            channels = (grey - self.mean) / self.std  # also spreads grey over the channels
        return channels.contiguous(memory_format=memory_format(channels.device))


def load_net(recipe: Recipe) -> tuple[Normalise, torch.nn.Module]:
    """Return the net up to its pooled features, and what prepares its input."""
    if recipe.architecture == LENET_WEIGHTS:
        net, mean, std = LeNetFeatures(), [0.0], [1.0]
    else:
        net = _timm_net(recipe)
        mean, std = net.pretrained_cfg["mean"], net.pretrained_cfg["std"]
    if recipe.is_tuned:
        try:
            load_backbone_tensors(net, load_file(str(recipe.file)))
        except (RuntimeError, SafetensorError):
            raise NetError(
                f"{recipe.file} does not hold the weights of {recipe.architecture}"
            ) from None
    return Normalise(mean, std, ZSCORE in recipe.preprocess), net


def load_backbone_tensors(net: torch.nn.Module, tensors: Mapping[str, torch.Tensor]) -> None:
    """Give a net its layers from among a fine-tuned model's tensors."""
    own = {name.removeprefix(BACKBONE): t for name, t in tensors.items() if BACKBONE in name}
    net.load_state_dict(own)


def _timm_net(recipe: Recipe) -> torch.nn.Module:
    import timm

    name = recipe.architecture
    if name not in timm.list_pretrained():  # it may come from a model file, and name any source
        raise NetError(f"timm has no net {name}")
    if recipe.is_tuned:
        return timm.create_model(name, pretrained=False, num_classes=0)
    try:
        local = {"pretrained_cfg_overlay": _local_weights(recipe.file)} if recipe.file else {}
        return timm.create_model(name, pretrained=True, num_classes=0, **local)
    except Exception as error:  # the hub's client and the unpickler have many ways to fail
        if is_out_of_memory(error):
            raise
        if recipe.file:
            raise NetError(f"{recipe.file} does not hold the weights of timm's {name}") from error
        config = timm.models.get_pretrained_cfg(name)
        on_hub = f"https://huggingface.co/{config.hf_hub_id}/resolve/main/model.safetensors"
        raise WeightsError({recipe.net: on_hub if config.hf_hub_id else config.url}) from error


def _local_weights(file: Path) -> dict[str, object]:
    if file.suffix == ".safetensors":
        return {"file": str(file)}
    # Not left to timm, some versions of which would run any code in the pickle.
    return {"state_dict": dict(torch.load(file, "cpu", weights_only=True))}
