"""The leaderboard's stored scores and its tables. `python -m tools.leaderboard docs/scores` adds the missing scores."""

from pathlib import Path

import joblib
import typer

from agents.expert import RUNS, SEARCH, runs_for
from agents.tuning import built_in
from experiments.benchmark.report import with_interval
from experiments.benchmark.scores import Score, read_score
from experiments.benchmark.scoring import score
from experiments.benchmark.suites import SUITES, Suite
from tools.tables import Table

_WITH_BEST_RESPONSE = ("heuristic", "pretrained", "expert")
_SEARCH_GAMES = 1500  # a search takes up to half a second for each game


def built_in_agents(suite: Suite) -> list[str]:
    """The names of all the agents that ship for this suite's game."""
    rules = suite.rules()
    return ["random", *built_in(rules), "pretrained", "search", *runs_for(rules), SEARCH]


def stored_scores(folder: Path, suite: Suite) -> list[Score]:
    """The suite's stored scores, with the best first.

    Raises:
        ValueError: If one of them cannot be compared with the others.
    """
    scores = []
    for file in sorted((folder / suite.name).glob("*.json")):
        stored = read_score(file)
        if stored.suite != suite.name or stored.fingerprint != suite.fingerprints["test"]:
            raise ValueError(f"{file} is not a score on the test pool of {suite.name} as it is frozen.")
        if stored.is_partial:
            raise ValueError(f"{file} is a partial score.")
        if stored.training and stored.training["saw_test_pool"]:
            raise ValueError(f"{file} is the score of an agent that was trained with the test pool.")
        scores.append(stored)
    return sorted(scores, key=lambda stored: stored.score, reverse=True)


def table(folder: Path, suite: Suite) -> Table:
    """One suite's leaderboard."""
    scores = stored_scores(folder, suite)
    roles = [row["role"] for row in scores[0].figures()["by_role"]] if scores else []
    headings = ["agent", "score", *roles, "worst opponent", "best response's gain", "trained against"]
    return Table(headings, [_row(stored) for stored in scores])


def headline(folder: Path, agents: list[str]) -> Table:
    """These agents' scores in every suite."""
    rows = {agent: [f"`{agent}`"] for agent in agents}
    for suite in SUITES.values():
        points = {stored.agent: stored.score for stored in stored_scores(folder, suite)}
        for agent in agents:
            rows[agent].append(f"{points[agent]:.1f}")
    return Table(["agent", *(f"`{name}`" for name in SUITES)], list(rows.values()))


def _row(stored: Score) -> list[str]:
    figures = stored.figures()
    overall = with_interval(figures)
    if stored.is_rough:
        overall += f", rough: {stored.games:,} games"
    by_role = [f"{row['score']:.1f}" for row in figures["by_role"]]
    worst = f"{stored.worst_table['score']:.1f}, `{stored.worst_table['table']}`"
    best_response = with_interval(stored.best_response, "gain", "+.1f") if stored.best_response else ""
    return [f"`{stored.agent}`", overall, *by_role, worst, best_response, _trained_against(stored)]


def _trained_against(stored: Score) -> str:
    if stored.agent == SEARCH or stored.agent in RUNS:  # the league has too many members for one cell
        return "[a league](learned-agents.md#training-recipe)"
    if stored.training is None:
        return "not trained" if stored.agent in built_in_agents(SUITES[stored.suite]) else "not stated"

    opponents = stored.training["opponents"]
    if all(isinstance(value, str) for value in opponents.values()):  # SB3 stores an agent for each role
        text = ", ".join(f"`{name}`" for name in dict.fromkeys(opponents.values()))
    else:  # self-play stores a weight for each agent
        total = sum(opponents.values())
        text = ", ".join(f"`{name}` {weight / total:.0%}" for name, weight in opponents.items())
    if stored.training["start_from"]:
        text += f"; started from `{stored.training['start_from']}`"
    return text


def _play(suite: Suite, agent: str) -> Score:
    deals = _SEARCH_GAMES // len(suite.scenarios("test")) if "search" in agent else None
    exploit = agent in _WITH_BEST_RESPONSE
    return score(suite.name, agent, deals=deals, exploit=exploit, workers=joblib.cpu_count(), progress=True)


def main(folder: Path) -> None:
    """Score each built-in agent that has no score in FOLDER yet."""
    for suite in SUITES.values():
        for agent in built_in_agents(suite):
            file = folder / suite.name / f"{agent.replace(':', '-')}.json"
            if not file.exists():
                result = _play(suite, agent)
                result.write(file)
                print(result)


if __name__ == "__main__":
    typer.run(main)
