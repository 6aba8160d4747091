"""The render modes, for the AEC and the single-seat environments alike. Pillow and pygame are imported on first use."""

from importlib.util import find_spec
from typing import Literal

import gymnasium
import numpy as np
from numpy.typing import NDArray

from tabletop.inputs.checks import look_up
from tabletop.sim.game import Game

RENDER_MODES = ("ansi", "human", "rgb_array")
RENDER_FPS = 2

Rendering = str | NDArray[np.uint8] | None


def valid_render_mode(mode: object) -> str | None:
    return None if mode is None else look_up("render_mode", mode, {name: name for name in RENDER_MODES})


class Viewer:
    def __init__(self) -> None:
        self._output: Literal["undecided", "window", "text", "dismissed"] = "undecided"

    def render(self, game: Game, mode: str | None, fps: float) -> Rendering:
        if mode == "ansi":
            return game.render()
        if mode == "rgb_array":
            return _frame(game)
        if mode == "human":
            self._show(game, fps)
        else:
            gymnasium.logger.warn("render() shows nothing unless the environment is made with a render_mode.")
        return None

    def close(self) -> None:
        if self._output == "window":
            from tabletop.rendering import window

            window.close()
        self._output = "undecided"

    def _show(self, game: Game, fps: float) -> None:
        if self._output in ("undecided", "window") and find_spec("pygame"):
            from tabletop.rendering import window

            if window.start():  # each time, since another environment may have closed it
                is_open = window.show(_frame(game), game.rules.env_id, 1 / fps)
                self._output = "window" if is_open else "dismissed"
                return
        if self._output != "dismissed":
            self._output = "text"
            print(game.render())


def _frame(game: Game) -> NDArray[np.uint8]:
    from tabletop.rendering.picture import picture

    return np.array(picture(game))
