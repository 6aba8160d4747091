"""A game of BANG! between heuristics as a GIF, with a frame for each card aimed at a player.

python examples/make_gif.py docs/images/game.gif
"""

from pathlib import Path

import numpy as np
import typer
from PIL import Image

import agents
import bang_env

COLOURS = 18
FRAME_MS = 1300
LAST_FRAME_MS = 4000


def render_game(players: int, seed: int) -> list[np.ndarray]:
    """Play a game, and return pictures of its start, of each aimed card, and of its end."""
    env = bang_env.env(players=players, render_mode="rgb_array")
    env.reset(seed=seed)
    rng = np.random.default_rng(seed)
    frames = [env.render()]
    while not env.game.is_over:
        move = agents.choose("heuristic", env.game, seed=rng.integers(2**32))
        env.step(move.action)
        is_aimed_card = move.verb == "play" and move.target is not None
        if is_aimed_card or env.game.is_over:
            frames.append(env.render())
    return frames


def palette_of(frames: list[np.ndarray]) -> Image.Image:
    """The commonest colours in these frames, as the palette image that Pillow wants."""
    all_frames = Image.fromarray(np.vstack(frames))
    counts_and_colours = sorted(all_frames.getcolors(maxcolors=2**24), reverse=True)
    commonest = [colour for _, colour in counts_and_colours[:COLOURS]]
    palette = Image.new("P", (1, 1))
    palette.putpalette(np.array(commonest, np.uint8).tobytes())
    return palette


def main(out: Path, players: int = 5, seed: int = 25) -> None:
    """Write one game to the GIF file OUT."""
    frames = render_game(players, seed)
    # With one small palette for all frames, each is stored as its difference from the last.
    palette = palette_of([*frames[::10], frames[-1]])
    images = [Image.fromarray(frame).quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames]
    durations = [FRAME_MS] * len(images)
    durations[-1] = LAST_FRAME_MS

    out.parent.mkdir(parents=True, exist_ok=True)
    images[0].save(out, save_all=True, append_images=images[1:], duration=durations, loop=0)
    print(f"{out}: {len(frames)} frames, {out.stat().st_size // 1000} KB")


if __name__ == "__main__":
    typer.run(main)
