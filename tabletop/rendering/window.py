"""The window of `render_mode="human"`. pygame has one for each process, so an environment holds no part of it."""

import os
import sys
import time

import numpy as np
from numpy.typing import NDArray

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")

import pygame

_LINUX_DISPLAYS = ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER")
_INVISIBLE_DRIVERS = ("dummy", "offscreen")
_POLL_SECONDS = 0.02


def start() -> bool:
    """Connect to the display, and say whether there is one."""
    if sys.platform == "linux" and not any(os.environ.get(name) for name in _LINUX_DISPLAYS):
        return False  # SDL would print an error, or take over the console
    try:
        pygame.display.init()
    except pygame.error:
        return False
    # If the display does not answer, SDL falls back on a driver that shows nothing. That will do only if asked for.
    if pygame.display.get_driver() in _INVISIBLE_DRIVERS and not os.environ.get("SDL_VIDEODRIVER"):
        close()
        return False
    return True


def show(frame: NDArray[np.uint8], title: str, seconds: float) -> bool:
    """Show a frame for this long, and say whether the window is still open."""
    image = pygame.surfarray.make_surface(frame.swapaxes(0, 1))
    screen = pygame.display.get_surface() or pygame.display.set_mode(image.get_size())
    pygame.display.set_caption(title)
    screen.blit(image, (0, 0))
    pygame.display.flip()
    end = time.monotonic() + seconds
    while not any(event.type == pygame.QUIT for event in pygame.event.get()):
        if time.monotonic() >= end:
            return True
        time.sleep(_POLL_SECONDS)
    close()
    return False


def close() -> None:
    """Close the window."""
    pygame.display.quit()
