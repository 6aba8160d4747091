"""Results on disk: Parquet with a row for each seat of each game, and a header of settings in its metadata."""

import os
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from agents.games import rules_of
from experiments.evaluation.upgrading import (
    HASH_BY_PLACE,
    IDENTITY_KEYS,
    made_comparable,
    upgraded_header,
    upgraded_rows,
)
from experiments.frame_files import have_same_rows, scan_frame, write_frame
from tabletop.core.ruleset import Json, Ruleset
from tabletop.inputs.files import user_path
from tabletop.inputs.json_numbers import from_json, to_json
from tabletop.inputs.outputs import Kind
from tabletop.play.record_reader import other_rules
from tabletop.registry import game_choices

PathLike = str | os.PathLike[str]

FORMAT_VERSION = 1
_METADATA_KEY = "renegade-rl"
_GAMES_READ_AT_ONCE = 20_000
_NOT_SETTINGS = (HASH_BY_PLACE, "first_game", "end_game", "released_hashes", "released_streams", "seconds")


def read_results(path: PathLike) -> pl.DataFrame:
    """Read the rows that `match(out=...)` wrote. A newer format or a changed rule gives only a warning."""
    checked_header(path)
    return scan_rows(path).collect()


def read_header(path: PathLike) -> Json:
    """The settings of the match or other job that wrote a Parquet file.

    Raises:
        ValueError: If the file is missing, is damaged, or was written by another program.
    """
    if not user_path(path).is_file():
        raise ValueError(f"There is no results file {path}.")
    try:
        with user_path(path).open("rb") as file:
            metadata = pl.read_parquet_metadata(file)
    except pl.exceptions.PolarsError as error:
        raise ValueError(f"{path} is damaged, or is not a Parquet file: {error}") from None
    if _METADATA_KEY not in metadata:
        raise ValueError(f"{path} was not written by a renegade-rl match. polars.read_parquet can open it.")
    return upgraded_header(from_json(metadata[_METADATA_KEY]))


def match_header(path: PathLike) -> Json:
    """`read_header`, for a file that must hold one match."""
    header = read_header(path)
    if "first_game" not in header:
        raise ValueError(
            f"{path} is a table of a study, a trace or a comparison, and not the results of one match. "
            "For a study's games, run `renegade match` with the seed, options and agents "
            "that experiments.read_header lists under `matches`."
        )
    return header


def checked_header(path: PathLike) -> Json:
    """`read_header`, with a warning if the format is newer or the rules have changed."""
    header = read_header(path)
    if "env_id" not in header:
        raise ValueError(
            f"{path} is an intermediate file of another job, not a results file. polars.read_parquet can open it."
        )
    if header["format_version"] > FORMAT_VERSION:
        warnings.warn(
            f"{path} has format version {header['format_version']}, which is newer than this renegade-rl knows.",
            stacklevel=3,
        )
    if header["env_id"] in game_choices() and rules_have_changed(header):
        warnings.warn(other_rules(path, header["env_id"]), stacklevel=3)
    return header


def scan_rows(path: PathLike) -> pl.LazyFrame:
    return upgraded_rows(scan_frame(path))


def read_in_parts(path: Path) -> Iterator[pl.DataFrame]:
    """A match's rows, some whole games or series at a time."""
    header = match_header(path)
    players = header["options"]["players"]
    games = header["end_game"] - header["first_game"]
    at_once = _GAMES_READ_AT_ONCE - _GAMES_READ_AT_ONCE % header.get("series", 1)
    for start in range(0, games, at_once):
        yield scan_rows(path).slice(start * players, at_once * players).collect()


def write_rows(path: Path, rows: pl.DataFrame | pl.LazyFrame, header: Json, kind: Kind | None = None) -> None:
    """With the `kind` of an output that a user has named, an earlier one is not destroyed."""
    write_frame(user_path(path), rows, {_METADATA_KEY: to_json(header)}, kind)


def join_files(path: Path, files: Sequence[Path], header: Json, without: Sequence[str] = ()) -> None:
    """Stream files of rows into a match's results, leaving out the columns in `without`."""
    rows = pl.concat(scan_rows(file).drop(without, strict=False) for file in files)
    write_rows(path, rows, header, RESULTS)


def new_header(settings: Json, games: range) -> Json:
    """The header of a file that holds these games of a match."""
    return {
        "format_version": FORMAT_VERSION,
        **settings,
        "first_game": games.start,
        "end_game": games.stop,
        "released_streams": [],
    }


def settings_in(header: Json) -> Json:
    """What decides the whole match, without what describes this one file."""
    left_out = ("format_version", *IDENTITY_KEYS, *_NOT_SETTINGS)
    return {key: value for key, value in header.items() if key not in left_out}


def shard_of(header: Json) -> range | None:
    """The games that a match's file covers, or None for another kind of file."""
    return range(header["first_game"], header["end_game"]) if "first_game" in header else None


def rules_in(header: Json) -> Ruleset:
    return rules_of(header["env_id"], **header["options"])


def rules_have_changed(header: Json) -> bool:
    first_match = header["matches"][0] if "matches" in header else header  # a study has several
    try:
        return not rules_in(first_match).plays_as(header["rules_hash"])
    except ValueError:  # its options no longer exist
        return True


def differences(first: Json, second: Json) -> list[str]:
    """The names of the settings in which two headers differ."""
    first, second = made_comparable(first, second)
    return [key for key in first | second if key not in _NOT_SETTINGS and first.get(key) != second.get(key)]


def kind_with(name: str, key: str) -> Kind:
    """The kind of Parquet file whose header has this key."""

    def recognises(path: Path) -> bool:
        try:
            return key in read_header(path)
        except ValueError:
            return False

    return Kind(name, recognises, _hold_same_games)


def _hold_same_games(first: Path, second: Path) -> bool:
    has_same_settings = not differences(read_header(first), read_header(second))
    return has_same_settings and have_same_rows(scan_frame(first), scan_frame(second))


RESULTS = kind_with("a match's results", "first_game")
