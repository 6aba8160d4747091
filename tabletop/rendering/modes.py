"""The render modes, for the AEC and the single-seat environments alike. Pillow and pygame are imported on first use."""

from importlib.util import find_spec
from typing import Literal

import gymnasium
import numpy as np
from numpy.typing import NDArray

from tabletop.inputs.checks import one_of
from tabletop.sim.game import Game

RENDER_MODES = ("ansi", "human", "rgb_array")
RENDER_FPS = 2

Rendering = str | NDArray[np.uint8] | None


def valid_render_mode(mode: object) -> str | None:
    """Check a user's `render_mode`."""
    return None if mode is None else one_of("render_mode", mode, RENDER_MODES)


class Viewer:
    """Renders an environment's games, and remembers where the "human" mode shows them."""

    def __init__(self) -> None:
        # "dismissed" means that the user has closed the window, and nothing more is shown.
        self._output: Literal["undecided", "window", "text", "dismissed"] = "undecided"

    def render(self, game: Game, mode: str | None, fps: float) -> Rendering:
        """Render a game as an environment's `render` does.

        Args:
            game: The game to show.
            mode: One of `RENDER_MODES`, or `None`.
            fps: In the "human" mode, the window holds the frame for `1 / fps` seconds.
        """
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
        """Close the window, if this viewer opened one."""
        if self._output == "window":
            from tabletop.rendering import window

            window.close()
        self._output = "undecided"

    def _show(self, game: Game, fps: float) -> None:
        """Show the game in a window, or print it if no window can be opened."""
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
