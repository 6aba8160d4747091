"""The flags that commands share, and a game's own options as flags."""

from collections.abc import Sequence
from inspect import Parameter, Signature
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperOption

from agents.games import rules_of
from experiments.commands.option_parsing import split_options
from tabletop.core.ruleset import Json
from tabletop.inputs.checks import number_in
from tabletop.registry import game_choices

AGENT_HELP = (
    "random, heuristic, heuristic:STYLE, search, pretrained, expert, a policy's path, file.py:Class, or openai:MODEL"
)


def _parse_whole_number(text: str | int) -> int:
    number = number_in(str(text))
    if not isinstance(number, int):
        raise typer.BadParameter(f"{text!r} is not a whole number.")
    return number


def whole_option(*flags: str, help: str) -> Any:
    """A Typer option for a whole number, which may be written `1e3`."""
    return typer.Option(*flags, help=help, parser=_parse_whole_number, metavar="INTEGER")


GameName = Annotated[str, typer.Argument(metavar="GAME", help=f"One of {', '.join(game_choices())}.")]
Table = Annotated[str, typer.Option(help=f"The agent in every other seat: {AGENT_HELP}.")]
PLACE_HELP = (
    "a role, a side such as law, several roles joined by +, a single seat of a role such as outlaw:one, or a seat's "
    "number"
)
Seats = Annotated[
    list[str] | None,
    typer.Option(
        "--seat", help=f"Assign an agent to some seats, as PLACE=AGENT. PLACE is {PLACE_HELP}. Can be repeated."
    ),
]
Games = Annotated[int, whole_option(help="How many deals to play.")]
Seed = Annotated[int, whole_option(help="The seed of the deals and of all other randomness.")]
WorkerCount = Annotated[int, whole_option("--workers", help="The number of worker processes on this machine.")]
Ray = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Spread the games over this Ray cluster.")]
PositionFiles = Annotated[
    list[Path] | None,
    typer.Option(
        "--position", "--positions", help="A JSON file with a position to start the games from. Can be repeated."
    ),
]
Concurrency = Annotated[
    int, whole_option(help="How many games in each worker may wait for a language model at the same time.")
]
Series = Annotated[
    int | None, whole_option(help="Keep the same agents in the same seats for this many games in a row.")
]
Transcript = Annotated[Path | None, typer.Option(help="Write each call to a language model to this JSON Lines file.")]
AdjustLuck = Annotated[
    bool, typer.Option("--adjust-luck", help="Also report luck-adjusted win rates, which have less variance.")
]
DryRun = Annotated[
    bool, typer.Option("--dry-run", help="Estimate a language model's calls and tokens, without calling it.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the results as JSON.")]


class GameCommand(TyperCommand):
    """A command whose first argument is a game, and which takes that game's options as flags too.

    The options are taken out of the command line before Typer reads it. The command gets them from `options_of`.
    """

    def game_named(self, word: str) -> str:
        """The game that the command's first argument stands for."""
        return word

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        flags = []
        flags_with_values = []
        for parameter in self.get_params(ctx):
            spellings = [*parameter.opts, *parameter.secondary_opts]
            flags += spellings
            if isinstance(parameter, TyperOption) and not parameter.is_flag:
                flags_with_values += spellings

        ctx.meta["options"] = {}
        first_argument = _first_argument(args, flags_with_values)
        if first_argument is not None:
            game = self.game_named(first_argument)
            ctx.meta["options"], args = split_options(game, args, flags, flags_with_values)
            if "--help" in args:
                game_parameters = [option for option in _options_for_help(game) if option.opts[0] not in flags]
                self.params = [*self.params, *game_parameters]
        _check_nothing_left(super().parse_args(ctx, args))
        return []


# The arguments of `app.command` for such a command. Typer lets extra words through, and `parse_args` reports them.
WITH_GAME_OPTIONS: dict[str, Any] = {
    "cls": GameCommand,
    "context_settings": {"allow_extra_args": True},
    "epilog": "A game's own options are flags too. To list them, put the game's name before --help.",
}


def options_of(context: typer.Context) -> Json:
    """The game's options that a `GameCommand` was given, as keyword arguments."""
    return dict(context.meta["options"])


def game_options(game: str, words: Sequence[str]) -> Json:
    """Read words that hold nothing but a game's options.

    Example:
        >>> game_options("bang", ["--players", "5", "--official", "--without", "duel,jail"])
        {'players': 5, 'official': True, 'without': ['duel', 'jail']}
    """
    options, rest = split_options(game, words)
    _check_nothing_left(rest)
    return options


def _first_argument(words: Sequence[str], flags_with_values: Sequence[str]) -> str | None:
    """The first word that is neither a flag nor the value of one of these."""
    for previous, word in pairwise(["", *words]):
        if previous not in flags_with_values and not word.startswith("-"):
            return word
    return None


def _check_nothing_left(words: Sequence[str]) -> None:
    if words:
        raise ValueError(f"Unexpected argument {words[0]!r}.")


def _options_for_help(game: str) -> list[Any]:
    """A game's options as Typer's own. Typer makes those only from a function's signature, so this builds one."""
    rules = rules_of(game)
    parameters = []
    for name, default in rules.options.items():
        option = typer.Option(help=rules.option_help.get(name), rich_help_panel=f"Options of {rules.name}")
        is_simple = isinstance(default, int | str)
        kind = type(default) if is_simple else str
        shown = default if is_simple else None
        parameters.append(Parameter(name, Parameter.KEYWORD_ONLY, default=shown, annotation=Annotated[kind, option]))

    def placeholder() -> None: ...

    placeholder.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    app = typer.Typer(add_completion=False)
    app.command()(placeholder)
    return typer.main.get_command(app).params


def seat_agents(entries: Sequence[str] | None) -> dict[str, str]:
    """The values of `--seat`, as a mapping from a role or a seat's number to an agent's name."""
    seats: dict[str, str] = {}
    for entry in entries or ():
        place, equals, agent = entry.partition("=")
        if not (place and equals and agent):
            raise ValueError(f"--seat takes ROLE=AGENT or NUMBER=AGENT, not {entry!r}.")
        if place in seats:
            raise ValueError(f"{place!r} is given an agent twice.")
        seats[place] = agent
    return seats
