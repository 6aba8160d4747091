"""Write the docs' generated tables from the code and the stored results: `python -m tools.doc_tables docs`.

Generated text lies between `<!-- generated: KIND NAME [OPTIONS AS JSON] -->` and `<!-- end -->`.

    KIND          NAME                                           OPTIONS
    actions       a game                                         the game's
    observations  a game                                         the game's
    results       a CSV file in docs/results                     those of `stored_results.table`
    printed       a JSON table in docs/results                   `rename`, as for `results`
    speed         a table of `renegade bench`, or its headline   `rename`
    leaderboard   a suite
    headline      the folder of scores                           `agents`
"""

import json
import re
from collections.abc import Sequence
from pathlib import Path

import typer

from agents.games import rules_of
from experiments.benchmark.suites import SUITES
from experiments.speed.report import headline, result_tables
from tabletop.core.layout import ENCODERS, Layout
from tabletop.core.ruleset import Json, Ruleset
from tools import leaderboard, stored_results
from tools.tables import Table, read_table

_DOCS = Path(__file__).parents[1] / "docs"
_BLOCK = re.compile(
    r"(?P<opening><!-- generated: (?P<kind>\w+) (?P<name>[\w*/-]+) ?(?P<options>\{.*?\})? ?-->\n?)"
    r"(?s:.*?)"
    r"(?P<closing><!-- end -->)"
)


def filled(page: str, docs: Path = _DOCS) -> str:
    """The text of a page, with every generated block written afresh from the results under `docs`."""

    def fill(block: re.Match[str]) -> str:
        options = json.loads(block["options"] or "{}")
        return block["opening"] + _generate(docs, block["kind"], block["name"], options) + block["closing"]

    return _BLOCK.sub(fill, page)


def _generate(docs: Path, kind: str, name: str, options: Json) -> str:
    results = docs / "results"
    match kind:
        case "actions":
            return _actions(rules_of(name, **options))
        case "observations":
            return _observations(rules_of(name, **options))
        case "results":
            return stored_results.table(results, name, **options).markdown()
        case "printed":
            return stored_results.renamed(read_table(results / f"{name}.json"), **options).markdown()
        case "speed":
            figures = json.loads((results / "speed" / "bench.json").read_bytes())
            if name == "headline":
                return headline(figures) + "\n"
            table = result_tables(figures)[name]
            return stored_results.renamed(Table(table.headings, table.rows), **options).markdown()
        case "leaderboard":
            return leaderboard.table(docs / "scores", SUITES[name]).markdown()
        case "headline":
            return leaderboard.headline(docs / name, **options).markdown()
    raise ValueError(f"Unknown kind of generated block: {kind}.")


def _actions(rules: Ruleset) -> str:
    """A row for each card, and for each move without one."""
    groups: dict[str, dict[str, list[int]]] = {}  # action numbers, by card or verb and then by the move's pattern
    for number, action in enumerate(rules.actions):
        pattern = action._replace(amount=None).text("SEAT")
        if action.amount is not None:
            pattern += " N"
        group = groups.setdefault(action.card or action.verb, {})
        group.setdefault(pattern, []).append(number)

    rows = []
    for group in groups.values():
        moves = [f"`{pattern}` {_span(numbers)}" for pattern, numbers in group.items()]
        rows.append([", ".join(moves)])
    return f"There are {len(rules.actions)} actions.\n\n" + Table(["moves and their actions"], rows).markdown()


def _span(numbers: Sequence[int]) -> str:
    return str(numbers[0]) if len(numbers) == 1 else f"{numbers[0]}-{numbers[-1]}"


def _observations(rules: Ruleset) -> str:
    """A row for each piece of an observation. The encoders share many pieces, which are listed once."""
    rows = {}
    sizes = {}  # of the encoders that have pieces of their own in this game
    for encoder in ENCODERS:
        layout = rules.layout(encoder)
        if any(piece.encoder == encoder for piece in layout.pieces.values()):
            sizes[encoder] = layout.size
        for name in layout.pieces:
            rows[name] = _piece_row(layout, name)
    table = Table(["piece", "start", "shape", "cap", "unit", "meaning"], list(rows.values()))
    lengths = ", ".join(f"`{encoder}` {size}" for encoder, size in sizes.items())
    return f"Lengths: {lengths}. An entry holds `min(value, cap) / unit`.\n\n" + table.markdown()


def _piece_row(layout: Layout, name: str) -> list[str]:
    piece = layout.pieces[name]
    axes = zip(layout.shapes[name], piece.shape.split(" x "), strict=False)  # a single number has no axes
    shape = " x ".join(f"{size} {axis}" for size, axis in axes) or "1"
    meaning = piece.meaning
    if piece.encoder != "flat":
        meaning = f"`{piece.encoder}` only: {meaning}"
    return [f"`{name}`", str(layout.slices[name].start), shape, str(piece.cap), str(piece.unit), meaning]


def main(docs: Path) -> None:
    """Write the generated blocks of every page in the folder DOCS, and of the README beside it."""
    for page in [*docs.glob("*.md"), *docs.parent.glob("README.md")]:
        page.write_text(filled(page.read_text(encoding="utf-8"), docs), encoding="utf-8")


if __name__ == "__main__":
    typer.run(main)
