"""`renegade study`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from experiments import studies
from experiments.commands.flags import AGENT_HELP, Ray, WorkerCount, whole_option
from experiments.studies.folder import StudyFolder
from experiments.studies.settings import load_study, study_name
from tabletop.inputs.terminal import say

app = typer.Typer()


@app.command("study")
def study_command(
    name: Annotated[str, typer.Argument(metavar="NAME", help=", ".join(studies.NAMES))],
    out: Annotated[
        Path | None, typer.Option(help="The folder to write. If the study is interrupted, the same command resumes it.")
    ] = None,
    settings: Annotated[Path | None, typer.Option(help="Your copy of the study's TOML file, or part of one.")] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Play far fewer games.")] = False,
    agents: Annotated[
        list[str] | None,
        typer.Option("--agent", help=f"Add an agent to those that the study compares: {AGENT_HELP}. Can be repeated."),
    ] = None,
    seed: Annotated[int | None, whole_option(help="Use this seed instead of the one in the settings.")] = None,
    workers: WorkerCount = 1,
    ray: Ray = None,
    print_settings: Annotated[
        bool, typer.Option("--print-settings", help="Print the study's default settings as a TOML file.")
    ] = False,
    redraw: Annotated[bool, typer.Option("--redraw", help="Make the report again from the rows in --out.")] = False,
) -> None:
    """Run a study, and write its rows, figures and an HTML report."""
    name = study_name(name)
    changes_the_games = settings or quick or agents or seed is not None
    if changes_the_games and (print_settings or redraw):
        raise ValueError("--print-settings and --redraw play no games: leave out --settings, --quick, --agent, --seed.")
    if print_settings:
        print(studies.default_settings(name), end="")
        return
    if out is None:
        raise ValueError(f"Give the folder to write, as in --out runs/{name}.")
    if redraw:
        say(f"Report: {_redraw(name, out)}")
        return

    changes: dict[str, Any] = {}
    if seed is not None:
        changes["seed"] = seed
    if agents:
        changes["agents"] = _listed_agents(name, settings, quick) + agents
    report = studies.run_study(name, out, settings, quick=quick, workers=workers, ray=ray, progress=True, **changes)
    say(f"Report: {report}")


def _redraw(name: str, out: Path) -> Path:
    stored_name = StudyFolder(out).header()["settings"]["study"]
    if stored_name != name:
        raise ValueError(f"{out} holds the study {stored_name!r}, and not {name!r}.")
    return studies.redraw_study(out)


def _listed_agents(name: str, settings: Path | None, quick: bool) -> list[str]:
    agents: list[str] | None = getattr(load_study(name, settings, quick), "agents", None)
    if agents is None:
        raise ValueError(f"The study {name} has no list of agents to add to. --print-settings shows its settings.")
    return agents
