"""The leaderboard's stored scores. `python -m tools.leaderboard docs/scores` adds the missing ones."""

import sys
from pathlib import Path

import joblib

from agents.expert import RUNS, SEARCH
from agents.names import built_in
from experiments.benchmark.report import with_interval
from experiments.benchmark.scores import Score, read_score
from experiments.benchmark.scoring import score
from experiments.benchmark.suites import SUITES, Suite

_EXPLOITED = ("heuristic", "pretrained", "expert")
_SEARCH_GAMES = 1500  # it thinks for about half a second a game


def built_in_agents(suite: Suite) -> list[str]:
    runs = ["expert"] if suite.rules().options.get("expansion") else list(RUNS)
    return ["random", *built_in(suite.rules()), "pretrained", "search", *runs, SEARCH]


def stored_scores(folder: Path, suite: Suite) -> list[Score]:
    """The best first. Any that cannot stand beside the others is an error."""
    scores = []
    for file in sorted((folder / suite.name).glob("*.json")):
        scores.append(found := read_score(file))
        if (found.suite, found.fingerprint) != (suite.name, suite.fingerprints["test"]):
            raise ValueError(f"{file} is not a score on the test pool of {suite.name} as it is frozen.")
        if found.training and found.training["saw_test_pool"]:
            raise ValueError(f"{file} is the score of an agent that was trained with the test pool.")
    return sorted(scores, key=lambda each: -each.score)


def table(folder: Path, suite: Suite) -> tuple[list[str], list[list[str]]]:
    """Its headings and its rows."""
    scores, rows = stored_scores(folder, suite), []
    for each in scores:
        rough = f", rough: {each.games:,} games" if each.is_rough else ""
        by_role = [f"{row['score']:.1f}" for row in each.figures()["by_role"]]
        worst = f"{each.worst_table['score']:.1f}, `{each.worst_table['table']}`"
        gain = with_interval(each.best_response, "gain", "+.1f") if each.best_response else ""
        rows.append([f"`{each.agent}`", with_interval(each.figures()) + rough, *by_role, worst, gain, _trained(each)])
    roles = [row["role"] for row in scores[0].figures()["by_role"]] if scores else []
    return ["agent", "score", *roles, "worst table", "best response", "trained against"], rows


def headline(folder: Path, agents: list[str]) -> tuple[list[str], list[list[str]]]:
    """Some agents' scores in every suite."""
    scores = [{each.agent: each.score for each in stored_scores(folder, suite)} for suite in SUITES.values()]
    rows = [[f"`{agent}`", *(f"{found[agent]:.1f}" for found in scores)] for agent in agents]
    return ["agent", *(f"`{name}`" for name in SUITES)], rows


def _trained(found: Score) -> str:
    if found.agent == SEARCH:
        return "as `expert`"
    if found.training is None:
        return "not trained" if found.agent in built_in_agents(SUITES[found.suite]) else "not stated"
    opponents, start = found.training["opponents"], found.training["start_from"]
    if all(isinstance(share, str) for share in opponents.values()):  # by role, from SB3
        shown = [f"`{name}`" for name in dict.fromkeys(opponents.values())]
    else:
        shown = [f"`{name}` {share / sum(opponents.values()):.0%}" for name, share in opponents.items()]
    return ", ".join(shown) + (f"; started from `{start}`" if start else "")


def main(folder: Path) -> None:
    for suite in SUITES.values():
        for agent in built_in_agents(suite):
            if not (file := folder / suite.name / f"{agent.replace(':', '-')}.json").exists():
                deals = _SEARCH_GAMES // len(suite.scenarios("test")) if "search" in agent else None
                found = score(
                    suite.name,
                    agent,
                    deals=deals,
                    exploit=agent in _EXPLOITED,
                    workers=joblib.cpu_count(),
                    progress=True,
                )
                found.write(file)
                print(found)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
