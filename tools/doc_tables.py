"""Writes the docs' tables from the code and the stored scores: `python -m tools.doc_tables docs`.

A table lies between `<!-- generated: KIND GAME [OPTIONS AS JSON] -->` and `<!-- end -->`. A leaderboard names a suite,
and a `headline` the folder of scores.
The kind `results` names a stored table, and so does `figure`, which stands within a line. See `stored_results`.
`printed` names a table that a script kept as it printed it, and `speed` one of the stored `renegade bench --json`.
"""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from agents.games import rules_of
from experiments.benchmark.suites import SUITES
from tabletop.core.layout import ENCODERS
from tabletop.core.ruleset import Json, Ruleset
from tools import leaderboard, stored_results

_BLOCK = re.compile(r"(<!-- generated: (\w+) ([\w/-]+) ?(\{.*?\})? ?-->\n?)(?s:.*?)(<!-- end -->)")


def _table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def _runs(numbers: Sequence[int]) -> str:
    return str(numbers[0]) if len(numbers) == 1 else f"{numbers[0]}-{numbers[-1]}"


def actions(rules: Ruleset) -> str:
    """A row for each card, and for each move without one."""
    rows: dict[str, dict[str, list[int]]] = {}
    for number, action in enumerate(rules.actions):
        form = action._replace(amount=None).text("SEAT") + ("" if action.amount is None else " N")
        rows.setdefault(action.card or action.verb, {}).setdefault(form, []).append(number)
    cells = [[", ".join(f"`{form}` {_runs(each)}" for form, each in forms.items())] for forms in rows.values()]
    return f"There are {len(rules.actions)} actions.\n\n" + _table(["moves and their actions"], cells)


def observations(rules: Ruleset) -> str:
    rows = {}
    for encoder in ENCODERS:
        layout = rules.layout(encoder)
        for name, piece in layout.pieces.items():
            shape = " x ".join(
                f"{size} {axis}" for size, axis in zip(layout.shapes[name], piece.shape.split(" x "), strict=False)
            )
            only = "" if piece.encoder == "flat" else f"`{piece.encoder}` only: "
            rows[name] = [
                f"`{name}`",
                layout.slices[name].start,
                shape or 1,
                piece.cap,
                piece.unit,
                only + piece.meaning,
            ]
    sizes = ", ".join(f"`{encoder}` {rules.layout(encoder).size}" for encoder in ENCODERS)
    headings = ["piece", "start", "shape", "cap", "unit", "meaning"]
    return f"Lengths: {sizes}. An entry holds `min(value, cap) / unit`.\n\n" + _table(headings, rows.values())


def _content(docs: Path, kind: str, name: str, given: Json) -> str:
    results = docs / "results"
    if kind == "figure":
        return stored_results.one_figure(results, name, **given)
    if kind == "results":
        return _table(*stored_results.table(results, name, **given))
    if kind == "printed":
        kept = json.loads((results / f"{name}.json").read_bytes())
        return _table(kept["headings"], kept["rows"])
    if kind == "speed":
        from experiments.speed.suite import result_tables  # needs the `bench` extra

        return _table(*result_tables(json.loads((results / "speed" / "bench.json").read_bytes()))[name])
    if kind == "leaderboard":
        return _table(*leaderboard.table(docs / "scores", SUITES[name]))
    if kind == "headline":
        return _table(*leaderboard.headline(docs / name, **given))
    return {"actions": actions, "observations": observations}[kind](rules_of(name, **given))


def filled(page: str, docs: Path = Path(__file__).parents[1] / "docs") -> str:
    def fill(block: re.Match[str]) -> str:
        opening, kind, name, options, closing = block.groups()
        return f"{opening}{_content(docs, kind, name, json.loads(options or '{}'))}{closing}"

    return _BLOCK.sub(fill, page)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    for path in [*folder.glob("*.md"), *folder.parent.glob("README.md")]:
        path.write_text(filled(path.read_text(encoding="utf-8"), folder), encoding="utf-8")
