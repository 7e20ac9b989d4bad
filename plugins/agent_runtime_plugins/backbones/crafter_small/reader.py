"""The perception network: pixels to a reading."""

import torch
from torch import Tensor, nn

from agent_runtime_plugins.backbones.crafter_small import reading
from agent_runtime_plugins.worlds.crafter.names import SCREEN_ROWS, TILE_PIXELS, VIEW_COLUMNS

SURE_ENOUGH = 0.6
_TILE_VALUES = TILE_PIXELS * TILE_PIXELS * 3


def _classifier(classes: int, width: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(_TILE_VALUES, width), nn.ReLU(), nn.Linear(width, classes))


class ScreenReader(nn.Module):
    """Classifies each 7x7 tile. A map tile lost in the night's noise reads as `unseen`."""

    def __init__(self) -> None:
        super().__init__()
        self.symbol = _classifier(len(reading.SYMBOLS) - 1, 48)
        self.count = _classifier(reading.COUNT_LEVELS, 64)
        self.light = _classifier(reading.LIGHT_LEVELS, 32)

    def logits(self, frames: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Scores for each map tile's symbol, each item's count and the light, from uint8 frames."""
        side = SCREEN_ROWS * TILE_PIXELS
        grid = frames[:, :side, :side].reshape(-1, SCREEN_ROWS, TILE_PIXELS, VIEW_COLUMNS, TILE_PIXELS * 3)
        tiles = grid.transpose(2, 3).reshape(len(frames), -1, _TILE_VALUES)

        def scaled(pixels: Tensor) -> Tensor:
            return pixels.to(torch.float32).sub_(64).div_(64)

        return (
            self.symbol(scaled(tiles[:, reading.TILES])),
            self.count(scaled(tiles[:, reading.COUNTS])),
            self.light(scaled(tiles[:, reading.PLAYER_TILE])),
        )

    @torch.no_grad()
    def forward(self, frames: Tensor) -> Tensor:
        symbols, counts, light = self.logits(frames)
        sureness, tiles = symbols.softmax(-1).max(-1)
        tiles[sureness < SURE_ENOUGH] = reading.SYMBOL_IDS["unseen"]
        return torch.cat([tiles, counts.argmax(-1), light.argmax(-1, keepdim=True)], -1).to(torch.uint8)
