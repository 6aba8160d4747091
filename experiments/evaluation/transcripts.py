"""Transcripts: a line of JSON for each call of a model."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path
from typing import TextIO

import polars as pl

from experiments.evaluation.results import PathLike
from tabletop.core.ruleset import Json
from tabletop.inputs.json_numbers import to_json
from tabletop.inputs.outputs import Kind, has_near_start, json_object_in, writing
from tabletop.inputs.terminal import notice
from tabletop.play.arena import Arena
from tabletop.play.remarks import Remark

COLUMN = "transcript"
"""In the parts of a job with a transcript, one row of each game carries that game's lines here."""


class Transcript:
    """Takes the lines out of a job's rows, and writes them to a file if there is one."""

    def __init__(self, file: TextIO | None) -> None:
        self._file = file
        self.calls = 0
        self.prompt_tokens = 0
        self.reply_tokens = 0

    def take_from(self, rows: pl.DataFrame, **labels: object) -> pl.DataFrame:
        """Write the calls that these rows carry, each with the `labels` as more keys. Give the rows without them."""
        if self._file is not None and COLUMN in rows.columns:
            for line in "".join(rows[COLUMN].drop_nulls()).splitlines():
                call = json.loads(line)
                self.calls += 1
                self.prompt_tokens += call["prompt_tokens"] or 0
                self.reply_tokens += call["reply_tokens"] or 0
                self._file.write(json.dumps(call | labels) + "\n")
        return rows.drop(COLUMN) if COLUMN in rows.columns else rows


@contextmanager
def transcribing(path: PathLike | None) -> Iterator[Transcript]:
    """The file appears when the block ends well."""
    if path is None:
        yield Transcript(None)
        return
    with writing(path, _TRANSCRIPT) as scratch, scratch.open("w", encoding="utf-8") as file:
        transcript = Transcript(file)
        yield transcript
    summary = f"{path} has {transcript.calls:,} calls"
    if transcript.prompt_tokens:
        summary += f", with {transcript.prompt_tokens:,} tokens in prompts and {transcript.reply_tokens:,} in replies"
    notice(f"{summary}.")


def lines_by_seat(arena: Arena, row: int, number: int) -> list[str | None]:
    """The game's entries in `COLUMN`. All its lines go to the first seat that called a model."""
    entries: list[str | None] = [None] * arena.tables.rules.players
    remarks = [remark for remark in arena.remarks(row) if remark.calls]
    if remarks:
        entries[remarks[0].seat] = "".join(_lines_of(remark, arena, row, number) for remark in remarks)
    return entries


def _lines_of(remark: Remark, arena: Arena, row: int, number: int) -> str:
    """One line for each attempt at a decision. Only the last attempt made the move."""
    tables = arena.tables
    action = int(tables.move_log.actions(row)[remark.step])
    where = {
        "game": number,
        "seed": int(tables.seeds[row]),
        "step": remark.step,
        "seat": remark.seat,
        "agent": tables.name_at(row, remark.seat),
    }
    made = {"move": tables.rules.move(action, remark.seat), "is_fallback": remark.is_fallback, "say": remark.words}
    failed = {"move": None, "is_fallback": False, "say": None}
    lines = []
    for attempt, call in enumerate(remark.calls, start=1):
        outcome = made if attempt == len(remark.calls) else failed
        fields = {name: value for name, value in call._asdict().items() if name != "request_hash"}
        lines.append(to_json({**where, "attempt": attempt, **outcome, **fields}) + "\n")
    return "".join(lines)


def _is_transcript(path: Path) -> bool:
    """Its first line holds a whole prompt, so only the start of it is read."""
    return has_near_start(path, '{"game": ', 64) and has_near_start(path, '"attempt": ', 10**4)


def _hold_same_calls(first: Path, second: Path) -> bool:
    with first.open("rb") as first_lines, second.open("rb") as second_lines:
        pairs = zip_longest(map(_untimed, first_lines), map(_untimed, second_lines))
        return all(old == new for old, new in pairs)


def _untimed(line: bytes) -> Json:
    """A call without its duration, which is never the same twice, and without its empty fields."""
    return {key: value for key, value in json_object_in(line).items() if key != "seconds" and value is not None}


_TRANSCRIPT = Kind("a transcript", _is_transcript, _hold_same_calls)
