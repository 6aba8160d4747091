"""The `GameSpec` of each of our games, to which the entry points in `pyproject.toml` lead.

They are here, and not in the games' packages, because a spec also names the game's heuristics.
"""
