"""Compiled players: a subpackage for each game, named after it, with a `HEURISTICS`."""
