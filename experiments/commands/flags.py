"""The flags that commands share, and a game's own options as flags."""

import json
from collections.abc import Mapping, Sequence
from inspect import Parameter, Signature
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from agents.games import rules_of
from tabletop.inputs.checks import number_in, plain, suggestion
from tabletop.registry import game_choices

AGENT_HELP = (
    "random, heuristic, heuristic:STYLE, search, pretrained, expert, a policy's path, file.py:Class, or openai:MODEL"
)
_WORDS = {"true": True, "yes": True, "false": False, "no": False}


def whole_option(*flags: str, help: str) -> Any:
    """An option for a whole number, which may be written `1e3`."""

    def whole(text: str | int) -> int:
        if not isinstance(number := number_in(str(text)), int):
            raise typer.BadParameter(f"{text!r} is not a whole number.")
        return number

    return typer.Option(*flags, help=help, parser=whole, metavar="INTEGER")


GameName = Annotated[str, typer.Argument(metavar="GAME", help=f"One of {', '.join(game_choices())}.")]
Table = Annotated[str, typer.Option(help=f"The agent in every other seat: {AGENT_HELP}.")]
Seats = Annotated[list[str] | None, typer.Option("--seat", help="ROLE=AGENT or NUMBER=AGENT. Can be repeated.")]
Games = Annotated[int, whole_option(help="How many deals to play.")]
Seed = Annotated[int, whole_option(help="Decides the deals and all randomness.")]
WorkerCount = Annotated[int, whole_option("--workers", help="Local processes.")]
Ray = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Spread the games over this Ray cluster.")]
PositionFiles = Annotated[
    list[Path] | None,
    typer.Option("--position", "--positions", help="A JSON file to start games from. Can be repeated."),
]
Concurrency = Annotated[int, whole_option(help="How many games may wait on a model at once, in each worker.")]
Transcript = Annotated[Path | None, typer.Option(help="Write each call of a model to this JSON Lines file.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Estimate a model's calls and tokens, and call none.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")]


class GameCommand(TyperCommand):
    """A command that takes its game's options too. Typer lists them, but cannot read a switch's optional value."""

    def game_named(self, word: str) -> str:
        return word

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        own = {flag: each for each in self.get_params(ctx) for flag in (*each.opts, *each.secondary_opts)}
        valued = [flag for flag, each in own.items() if not getattr(each, "is_flag", True)]
        words = [word for before, word in pairwise(["", *args]) if before not in valued and not word.startswith("-")]
        ctx.meta["options"] = {}
        if words:
            game = self.game_named(words[0])
            ctx.meta["options"], args = _split(game, args, list(own), valued)
            if "--help" in args:
                self.params = [*self.params, *(each for each in _listed(game) if each.opts[0] not in own)]
        if extra := super().parse_args(ctx, args):
            raise ValueError(f"Unexpected argument {extra[0]!r}.")
        return []


WITH_GAME_OPTIONS: dict[str, Any] = {
    "cls": GameCommand,
    "context_settings": {"allow_extra_args": True},
    "epilog": "A game's own options are flags too. To list them, put the game's name before --help.",
}


def options_of(context: typer.Context, game: str) -> dict[str, Any]:
    return dict(context.meta["options"])


def game_options(game: str, words: Sequence[str], own_flags: Sequence[str] = ()) -> dict[str, Any]:
    """`--players 5 --official --no-binding --without duel,jail` as keyword arguments. JSON is read as JSON."""
    options, rest = _split(game, words, own_flags, ())
    if rest:
        raise ValueError(f"Unexpected argument {rest[0]!r}.")
    return options


def _split(
    game: str, words: Sequence[str], own_flags: Sequence[str], valued: Sequence[str]
) -> tuple[dict[str, Any], list[str]]:
    """The game's options, and the words that are left for Typer."""
    defaults, waiting = rules_of(game).options, list(words)
    options: dict[str, Any] = {}
    rest: list[str] = []
    value: Any
    while waiting:
        word = waiting.pop(0)
        flag, equals, text = word.partition("=")
        if not word.startswith("--") or flag in (*own_flags, "--"):
            rest += [word, waiting.pop(0)] if word in valued and waiting else [word]
            continue
        name = plain(flag.removeprefix("--"))
        if not equals and isinstance(defaults.get(name.removeprefix("no_")), bool):
            stated = waiting and waiting[0].lower() in _WORDS and name in defaults
            name, value = name.removeprefix("no_"), _WORDS[waiting.pop(0).lower()] if stated else name in defaults
        elif name not in defaults:
            raise _unknown_flag(game, flag, defaults, own_flags)
        elif equals or (waiting and not waiting[0].startswith("--")):
            value = _value(flag, text if equals else waiting.pop(0))
        else:
            raise ValueError(f"{flag} needs a value.")
        if isinstance(defaults[name], list):
            value = [*options.get(name, []), *(value if isinstance(value, list) else [value])]
        elif name in options:
            raise ValueError(f"{flag} is given twice.")
        options[name] = value
    return options, rest


def _listed(game: str) -> list[Any]:
    """The game's options as Typer's, for `--help`."""
    rules, app = rules_of(game), typer.Typer(add_completion=False)

    def stand_in() -> None: ...

    parameters = []
    for name, default in rules.options.items():
        option = typer.Option(help=rules.option_help.get(name), rich_help_panel=f"Options of {rules.name}")
        kind, shown = (type(default), default) if isinstance(default, int | str) else (str, None)
        parameters.append(Parameter(name, Parameter.KEYWORD_ONLY, default=shown, annotation=Annotated[kind, option]))
    vars(stand_in)["__signature__"] = Signature(parameters)
    app.command()(stand_in)
    return typer.main.get_command(app).params


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _unknown_flag(game: str, flag: str, defaults: Mapping[str, Any], own_flags: Sequence[str]) -> ValueError:
    flags = [*map(_flag, defaults)]
    return ValueError(
        f"Unknown option {flag}.{suggestion(flag, [*flags, *own_flags])} The options of {game} are {', '.join(flags)}."
    )


def _value(flag: str, text: str) -> Any:
    try:
        return json.loads(text, parse_float=number_in)
    except json.JSONDecodeError as error:
        if text.lstrip().startswith(("[", "{")):
            raise ValueError(f"The value of {flag} is not valid JSON: {error}.") from None
    if "=" in text:
        return _mapping(flag, text)
    return [part.strip() for part in text.split(",")] if "," in text else _WORDS.get(text.lower(), text)


def _mapping(flag: str, text: str) -> dict[str, Any]:
    """`beer=3,duel=5`, or with dots for nested names: `beer.amount=2`."""
    found: dict[str, Any] = {}
    for entry in text.split(","):
        key, equals, value = map(str.strip, entry.partition("="))
        outer, dot, inner = key.rpartition(".")
        owner = found.setdefault(outer, {}) if dot and not inner.startswith(" ") else found  # not in `Rev. Carabine`
        if not equals or not isinstance(owner, dict) or (name := key if owner is found else inner) in owner:
            raise ValueError(f"{flag} takes NAME=VALUE for each name once, with commas between; not {text!r}.")
        owner[name] = _value(flag, value)
    return found


def seat_agents(entries: Sequence[str] | None) -> dict[str, str]:
    seats: dict[str, str] = {}
    for entry in entries or ():
        place, equals, agent = entry.partition("=")
        if not (place and equals and agent):
            raise ValueError(f"--seat takes ROLE=AGENT or NUMBER=AGENT, not {entry!r}.")
        if place in seats:
            raise ValueError(f"{place!r} is given an agent twice.")
        seats[place] = agent
    return seats
