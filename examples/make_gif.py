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
FRAME_MS, LAST_FRAME_MS = 1300, 4000


def film(players: int, seed: int) -> list[np.ndarray]:
    env = bang_env.env(players=players, render_mode="rgb_array")
    env.reset(seed=seed)
    frames, streams = [env.render()], np.random.default_rng(seed)
    while not env.game.is_over:
        move = agents.choose("heuristic", env.game, streams.integers(2**32))
        env.step(move.action)
        if (move.verb == "play" and move.target is not None) or env.game.is_over:
            frames.append(env.render())
    return frames


def commonest_colours(frames: list[np.ndarray]) -> Image.Image:
    counts = sorted(Image.fromarray(np.vstack(frames)).getcolors(2**20) or [], reverse=True)
    palette = Image.new("P", (1, 1))
    palette.putpalette(np.array([colour for _, colour in counts[:COLOURS]], np.uint8).tobytes())
    return palette


def main(out: Path, players: int = 5, seed: int = 25) -> None:
    frames = film(players, seed)
    # With one small palette for all frames, each is stored as its difference from the last.
    palette = commonest_colours(frames[::10] + frames[-1:])
    first, *rest = (Image.fromarray(frame).quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    out.parent.mkdir(parents=True, exist_ok=True)
    first.save(out, save_all=True, append_images=rest, duration=[FRAME_MS] * len(rest) + [LAST_FRAME_MS], loop=0)
    print(f"{out}: {len(frames)} frames, {out.stat().st_size // 1000} KB")


if __name__ == "__main__":
    typer.run(main)
