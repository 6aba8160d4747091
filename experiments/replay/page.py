"""Writing a replay page. Python works out every position for every viewer, and the page's script only draws them."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2

from agents.beliefs import believer_of
from agents.names import Beliefs
from agents.text.prompt import wording_of
from experiments.evaluation.results import PathLike
from experiments.replay.annotations import add_beliefs, annotations, annotators
from experiments.replay.page_data import game_data
from tabletop.inputs.outputs import Kind, checked_destination, has_near_start, writing
from tabletop.play.game_records import GameRecord, check_length

_TABLE = Path(__file__).parent.parent / "table"
_HERE = Path(__file__).parent
_STYLES = [*(_TABLE / f"{name}.css" for name in ("theme", "cards", "table", "effects")), _HERE / "page.css"]
_SCRIPTS = [
    *(_TABLE / f"{name}.js" for name in ("icons", "portraits", "dom", "cards", "seats", "table", "effects")),
    *(_HERE / f"{name}.js" for name in ("page", "minds", "log", "charts", "address", "controls")),
]


def write_replay(
    record: GameRecord, out: PathLike, *, table: Any = None, seats: Mapping[Any, Any] | None = None, beliefs: Any = None
) -> Path:
    """Write a game as an HTML page that needs no other file.

    Beside each move the page shows the probabilities, the value and the beliefs of the agent that made it, if that
    agent has any and is still on this machine.

    Args:
        record: The game, finished or not.
        out: The file to write.
        table: An agent whose outputs to show in every seat, in place of those of the agents that played.
        seats: Such agents for single seats or roles.
        beliefs: An agent or a belief model, as in `trace`, whose beliefs to show in every seat.

    Returns:
        The page's path.

    Raises:
        ValueError: If the game is too long, or `out` exists and holds something other than a replay page.

    Example:
        >>> experiments.write_replay(experiments.read_record("games.jsonl"), "game.html")
    """
    check_length(record.number, len(record.moves))
    path = checked_destination(out)
    wording = wording_of(record.rules)
    agents, notes = annotators(record, table, seats or {})
    believer = None if beliefs is None else believer_of(Beliefs(beliefs).spec(record.rules), record.rules)
    for note in notes:
        warnings.warn(note, stacklevel=2)

    positions = list(record.positions())
    data = game_data(record, positions)
    data["thoughts"] = annotations(positions, agents)
    if believer is not None:
        add_beliefs(data["thoughts"], positions, believer, record.seed)
    html = _template().render(
        title=wording.title(record.rules),
        styles=_joined(_STYLES),
        scripts=_joined(_SCRIPTS),
        record=record,
        notes=notes,
        data=data,
        value_limit=f"{max(map(abs, record.rules.return_range)):g}",
        history_help=wording.HISTORY_HELP,
    )
    with writing(path, PAGE) as scratch:
        scratch.write_text(html, encoding="utf-8", errors="replace")
    return path


def _joined(files: Sequence[Path]) -> str:
    return "\n".join(file.read_text(encoding="utf-8") for file in files)


def _template() -> jinja2.Template:
    environment = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.get_template("page.html")


def _is_replay_page(path: Path) -> bool:
    is_html = has_near_start(path, "<!DOCTYPE html>", 64)
    return is_html and has_near_start(path, '<script id="game" type=', 10**6)


PAGE = Kind("a replay page", _is_replay_page)
