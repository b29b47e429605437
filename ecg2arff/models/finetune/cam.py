"""Class activation maps. torchcam and grad-cam enlarge all channels at once; this does a batch."""

import numpy as np
import torch
from torch.nn.functional import interpolate

from ...extractors.nets.devices import if_out_of_memory, memory_format, moved
from ...extractors.nets.loading import are_feature_maps
from ...extractors.nets.tuned import TunedNet
from ...runtime.memory import reusing_freed_memory
from ...runtime.run import Hardware, Progress
from .network import Network, load_network


def activation_map(
    tuned: TunedNet,
    picture: np.ndarray,
    target: int,
    by_gradient: bool,
    hardware: Hardware,
    progress: Progress,
) -> np.ndarray | None:
    """Return None for a net without feature maps, such as a transformer."""
    device = torch.device(hardware.device)
    with (
        if_out_of_memory(device, "use a smaller --batch-size, or another --device"),
        reusing_freed_memory(),
    ):
        network, shown = load_network(tuned), torch.tensor(picture, device=device)
        moved(network, device)
        if not are_feature_maps(feature_maps(network, shown)):
            return None
        if by_gradient:
            return grad_cam(network, shown, target).numpy(force=True)
        cells = score_cam(network, shown, target, hardware.batch_size or 1, progress)
        return (cells - cells.min()).numpy(force=True)  # every map glows a little everywhere


def feature_maps(network: Network, picture: torch.Tensor) -> torch.Tensor:
    """Return the last convolutional layer's (1, channel, height, width) output."""
    with torch.no_grad():
        return network.backbone.forward_features(network.prepare(picture[None]))


def grad_cam(network: Network, picture: torch.Tensor, target: int) -> torch.Tensor:
    """Weigh each map by the mean gradient of the class's log-odds (Selvaraju and others)."""
    maps = feature_maps(network, picture).requires_grad_()
    odds = _log_odds(network.head(network.backbone.forward_head(maps)), target)
    (gradients,) = torch.autograd.grad(odds.sum(), maps)
    return (gradients.mean(dim=(2, 3), keepdim=True) * maps.detach()).sum(dim=1)[0].relu()


def score_cam(
    network: Network, picture: torch.Tensor, target: int, batch_size: int, progress: Progress
) -> torch.Tensor:
    """Weigh each map by the class's log-odds with only that map's part shown (Wang and others).

    What a map hides fades to blank paper. The usual fade to grey is no sheet that the net knows.
    """
    maps = feature_maps(network, picture)[0]
    low, high = maps.amin(dim=(1, 2), keepdim=True), maps.amax(dim=(1, 2), keepdim=True)
    masks = ((maps - low) / (high - low))[(high > low).flatten()]
    sheet = network.prepare(picture[None])
    paper = sheet.flatten(2).median(dim=2).values[..., None, None]
    scores = torch.zeros(len(masks), device=maps.device)
    with torch.no_grad():
        for start in range(0, len(masks), batch_size):
            batch = slice(start, start + batch_size)
            shown = interpolate(masks[batch, None], picture.shape, mode="bilinear")
            faded = (paper + shown * (sheet - paper)).contiguous(
                memory_format=memory_format(maps.device)
            )
            scores[batch] = _log_odds(network.head(network.backbone(faded)), target)
            progress("Scoring feature maps", min(batch.stop, len(masks)), len(masks))
    return (scores.softmax(dim=0)[:, None, None] * masks).sum(dim=0)


def _log_odds(logits: torch.Tensor, target: int) -> torch.Tensor:
    """A logit alone can rise with all the others, and a probability saturates."""
    others = torch.cat([logits[:, :target], logits[:, target + 1 :]], dim=1)
    return logits[:, target] - others.logsumexp(dim=1)
