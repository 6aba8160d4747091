"""Transcripts: a line of JSON for each call of a model."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import polars as pl

from experiments.evaluation.results import PathLike
from tabletop.inputs.json_numbers import to_json
from tabletop.inputs.outputs import Kind, has_near_start, writing
from tabletop.inputs.terminal import notice
from tabletop.play.arena import Arena

COLUMN = "transcript"
"""In the parts of a match with a transcript, one row of each game carries its lines here."""
_TRANSCRIPT = Kind(
    "a transcript", lambda path: has_near_start(path, '{"game": ', 64) and has_near_start(path, '"attempt": ', 10**4)
)


def lines_by_seat(arena: Arena, row: int, number: int) -> list[str | None]:
    """All of a game's lines, under the first seat that called a model."""
    remarks, lines = [remark for remark in arena.remarks.get(row, ()) if remark.calls], []
    for step, seat, words, calls, is_fallback in remarks:
        agent = arena.lineup.agents[arena.seating[row, seat]].name
        where = {"game": number, "seed": int(arena.seeds[row]), "step": step, "seat": seat, "agent": agent}
        made = {
            "move": arena.rules.move(int(arena.actions_made(row)[step, 1]), seat),
            "is_fallback": is_fallback,
            "say": words,
        }
        for attempt, call in enumerate(calls, 1):
            outcome = made if attempt == len(calls) else {"move": None, "is_fallback": False, "say": None}
            lines.append(to_json({**where, "attempt": attempt, **outcome, **call._asdict()}) + "\n")
    return ["".join(lines) if remarks and seat == remarks[0].seat else None for seat in range(arena.rules.players)]


@contextmanager
def transcribing(path: PathLike | None) -> Iterator[Callable[..., pl.DataFrame]]:
    """Give a function that writes the lines in some rows, with any more keys, and gives the rows without them."""
    if path is None:
        yield lambda rows, **more: rows.drop(COLUMN, strict=False)
        return
    totals: Counter[str] = Counter()
    with writing(path, _TRANSCRIPT) as scratch, scratch.open("w", encoding="utf-8") as file:

        def write(rows: pl.DataFrame, **more: Any) -> pl.DataFrame:
            for line in "".join(rows[COLUMN].drop_nulls()).splitlines() if COLUMN in rows.columns else ():
                call = json.loads(line)
                totals.update(calls=1, prompts=call["prompt_tokens"] or 0, replies=call["reply_tokens"] or 0)
                file.write(json.dumps(call | more) + "\n")
            return rows.drop(COLUMN, strict=False)

        yield write
    tokens = f", with {totals['prompts']:,} tokens in prompts and {totals['replies']:,} in replies"
    notice(f"{path} has {totals['calls']:,} calls{tokens if totals['prompts'] else ''}.")
