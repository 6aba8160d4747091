"""A game record as one self-contained HTML page."""

from experiments.replay.page import write_replay

__all__ = ["write_replay"]
