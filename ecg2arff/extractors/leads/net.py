"""ResNet-18's middle stages on a large trace, pooled by region, and the rhythm."""

import numpy as np
import torch
from torch.nn.functional import adaptive_avg_pool2d

from ...recipe import Recipe
from ..extractor import REGION_COLUMNS, REGION_ROWS
from ..nets.loading import load_frozen
from .rhythm import rhythm_measures


class LeadsNet(torch.nn.Module):
    """Stage 2 sees about one beat, and stage 3 a few. Stage 4 knows objects, and adds nothing."""

    def __init__(self, recipe: Recipe, with_steps: bool) -> None:
        super().__init__()
        self._with_steps = with_steps
        prepare, net = load_frozen(recipe)
        stem = (net.conv1, net.bn1, net.act1, net.maxpool)
        self.to_stage2 = torch.nn.Sequential(prepare, *stem, net.layer1, net.layer2)
        self.to_stage3 = net.layer3

    def forward(self, traces: torch.Tensor) -> torch.Tensor:
        stage2 = self.to_stage2(traces)
        stage3 = self.to_stage3(stage2)
        rhythm = np.array(
            [rhythm_measures(trace, self._with_steps) for trace in traces.numpy(force=True)]
        )
        blocks = [
            _by_region(stage2, REGION_ROWS, REGION_COLUMNS),
            _by_region(stage3, 1, REGION_COLUMNS),
        ]
        for maps in (stage2, stage3):
            mean = maps.mean(dim=(2, 3), keepdim=True)
            blocks += [mean.flatten(1), (maps - mean).square().mean(dim=(2, 3)).sqrt()]
        return torch.cat([*blocks, torch.tensor(rhythm, device=traces.device)], dim=1)


def _by_region(maps: torch.Tensor, rows: int, columns: int) -> torch.Tensor:
    return adaptive_avg_pool2d(maps, (rows, columns)).permute(0, 2, 3, 1).flatten(1)
