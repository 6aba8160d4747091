"""Results on disk: Parquet with a row for each seat of each game, and the match's settings in its metadata."""

import os
import warnings
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import polars as pl

from agents.games import rules_of
from experiments.frame_files import scan_frame, write_frame
from tabletop.core.ruleset import Json, Ruleset
from tabletop.inputs.files import user_path
from tabletop.inputs.json_numbers import from_json, to_json
from tabletop.inputs.outputs import Kind, claimed
from tabletop.inputs.outputs import checked_destination as checked_destination
from tabletop.play.record_reader import other_rules
from tabletop.registry import game_choices

PathLike = str | os.PathLike[str]

FORMAT_VERSION = 1
BOT_COLUMNS = {"bot_calls": None, "fallbacks": 0}
"""Columns that the earliest files lack, and what they read as there."""
_KEY = "renegade-rl"
_GAMES_READ_AT_ONCE = 20_000
_NOT_SETTINGS = ("first_game", "end_game", "released_hashes", "released_streams", "seconds")


def header(settings: Json, games: range) -> Json:
    return {"format_version": FORMAT_VERSION, **settings, "first_game": games.start, "end_game": games.stop}


def settings_in(head: Json) -> Json:
    return {key: value for key, value in head.items() if key not in ("format_version", *_NOT_SETTINGS)}


def rules_in(head: Json) -> Ruleset:
    return rules_of(head["env_id"], **head["options"])


def is_from_first_release(head: Json) -> bool:
    return "released_streams" not in head


def released_streams(head: Json) -> list[list[int]]:
    """The ranges of games in which users' bots had the first release's `turn.rng`."""
    ranges: list[list[int]] = head.get("released_streams", [[head["first_game"], head["end_game"]]])
    return ranges


def rules_have_changed(head: Json) -> bool:
    """A study's header has the fingerprint of its first match."""
    try:
        return not rules_in(head.get("matches", [head])[0]).plays_as(head["rules_hash"])
    except ValueError:  # its options are no more
        return True


def scan_rows(path: PathLike) -> pl.LazyFrame:
    return with_bot_columns(scan_frame(path))


def with_bot_columns(rows: pl.LazyFrame) -> pl.LazyFrame:
    missing = [name for name in BOT_COLUMNS if name not in rows.collect_schema()]
    return rows.with_columns(pl.lit(BOT_COLUMNS[name], pl.Int32).alias(name) for name in missing)


def write_rows(path: Path, rows: pl.DataFrame | pl.LazyFrame, head: Json) -> None:
    write_frame(user_path(path), rows, {_KEY: to_json(head)})


def join_files(path: Path, files: Sequence[Path], head: Json, without: Sequence[str] = ()) -> None:
    """Stream files into one."""
    write_rows(path, pl.concat(scan_rows(file).drop(without, strict=False) for file in files), head)


def read_header(path: PathLike) -> Json:
    """The settings of the match that wrote a file."""
    if not user_path(path).is_file():
        raise ValueError(f"There is no results file {path}.")
    try:
        with user_path(path).open("rb") as file:
            metadata = pl.read_parquet_metadata(file)
    except pl.exceptions.PolarsError as error:
        raise ValueError(f"{path} is damaged, or is not a Parquet file: {error}") from None
    if _KEY not in metadata:
        raise ValueError(f"{path} was not written by a renegade-rl match. polars.read_parquet can open it.")
    head: Json = from_json(metadata[_KEY])
    return head


def match_header(path: PathLike) -> Json:
    """`read_header`, where the file must be one match's."""
    head = read_header(path)
    if "first_game" not in head:
        raise ValueError(
            f"{path} is a table of a study, a trace or a comparison, and not the results of one match. "
            "For a study's games, run `renegade match` with the seed, options and agents "
            "that experiments.read_header lists under `matches`."
        )
    return head


def kind_with(name: str, key: str) -> Kind:
    """The kind of Parquet file whose header has this key."""

    def recognises(path: Path) -> bool:
        try:
            return key in read_header(path)
        except ValueError:
            return False

    return Kind(name, recognises)


RESULTS = kind_with("a match's results", "first_game")


def read_results(path: PathLike) -> pl.DataFrame:
    """A match's rows."""
    checked_header(path)
    return scan_rows(path).collect()


def checked_header(path: PathLike) -> Json:
    """Results always open: a newer format or a changed rule is only a warning."""
    head = read_header(path)
    if "env_id" not in head:
        raise ValueError(f"{path} is a part of other work, and not results. polars.read_parquet can open it.")
    if head["format_version"] > FORMAT_VERSION:
        warnings.warn(f"{path} has format version {head['format_version']}, which is newer.", stacklevel=3)
    if head["env_id"] in game_choices() and rules_have_changed(head):
        warnings.warn(other_rules(path, head["env_id"]), stacklevel=3)
    return head


def read_in_parts(path: Path) -> Iterator[pl.DataFrame]:
    """A file's rows, some whole games at a time."""
    head = match_header(path)
    players = head["options"]["players"]
    for start in range(0, head["end_game"] - head["first_game"], _GAMES_READ_AT_ONCE):
        yield scan_rows(path).slice(start * players, _GAMES_READ_AT_ONCE * players).collect()


def differences(head: Json, other: Json) -> list[str]:
    """The settings in which two files' matches differ."""
    if is_from_first_release(head) != is_from_first_release(other):
        head, other = (each | each.get("released_hashes", {}) for each in (head, other))
    return [key for key in head | other if key not in _NOT_SETTINGS and head.get(key) != other.get(key)]


def merge_results(shards: Sequence[PathLike], out: PathLike) -> Json:
    """Join all the shards of one match into the file that an unsharded run would have written."""
    if not shards:
        raise ValueError("There are no shards to merge.")
    found = sorted(((match_header(path), user_path(path)) for path in shards), key=lambda each: each[0]["first_game"])
    first, first_path = min(found, key=lambda each: is_from_first_release(each[0]))  # a later header says more
    for head, path in found:
        if differ := differences(first, head):
            raise ValueError(f"{path} and {first_path} are from different matches: they differ in {', '.join(differ)}.")
    for (before, before_path), (head, path) in pairwise(found):
        if head["first_game"] < before["end_game"]:
            raise ValueError(f"{before_path} and {path} both hold game {head['first_game']}.")
    ends = [0, *(head["end_game"] for head, _ in found)]
    starts = [*(head["first_game"] for head, _ in found), first["games"]]
    for end, start in zip(ends, starts, strict=True):
        if end < start:
            raise ValueError(f"A shard is missing: no file holds games {end} to {start - 1}.")
    whole = first | {"first_game": 0, "end_game": first["games"]}
    if not is_from_first_release(first):
        whole["released_streams"] = [games for head, _ in found for games in released_streams(head)]
    with claimed(out, RESULTS) as file:
        join_files(file, [path for _, path in found], whole)
    return whole
