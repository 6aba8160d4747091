"""Scoring an agent on a suite."""

import importlib.metadata
import json
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from agents.extras import require
from agents.held_out import saw_test_pool
from agents.names import agent_spec, innermost_spec
from agents.network.files import read_policy
from experiments.analysis.frames import ADJUSTED_SHARE
from experiments.benchmark.attacks import Attacks, with_attacks
from experiments.benchmark.scenarios import play_scenario, scenario_plan
from experiments.benchmark.scores import ADJUSTED_DECIMALS, SCORE, Score, is_score_file
from experiments.benchmark.suites import Scenario, Suite, find_suite, pool_named
from experiments.evaluation.driver import run_job, store_for
from experiments.evaluation.parts import Job, Part
from experiments.evaluation.plans import Plan
from experiments.evaluation.results import PathLike
from experiments.evaluation.transcripts import transcribing
from experiments.forks import require_working_polars
from experiments.luck.corrections import luck_settings
from experiments.workers import Workers
from tabletop.core.ruleset import Json, Ruleset
from tabletop.inputs.checks import flag, whole_number
from tabletop.inputs.files import user_path
from tabletop.inputs.outputs import check_apart, checked_destination, claimed
from tabletop.play.places import PlaceChoice

SCORE_FILE = "score.json"
_QUICK = 10  # a quick score plays one deal in so many


class Selection(NamedTuple):
    """Which of a suite's games a score plays."""

    suite: Suite
    pool: str
    role: str | None  # None for all
    deals: int  # of each scenario
    adjusts_luck: bool = False

    @property
    def scenarios(self) -> list[Scenario]:
        return self.suite.scenarios(self.pool, self.role)


def score(
    game: str,
    agent: Any,
    *,
    suite: str | None = None,
    pool: str = "test",
    role: PlaceChoice | None = None,
    quick: bool = False,
    deals: int | None = None,
    exploit: bool = False,
    thorough: bool = False,
    adjust_luck: bool = False,
    workers: int = 1,
    ray: str | None = None,
    out: PathLike | None = None,
    progress: bool = False,
    concurrency: int = 1,
    transcript: PathLike | None = None,
    **options: Any,
) -> Score:
    """Score an agent on the benchmark: its mean win rate over a suite's scenarios, in percent.

    Args:
        game: A game for its main suite, or a suite's name.
        agent: Any agent.
        suite: Chooses among a game's suites. Options such as `edition` do so too.
        pool: "test" for a result, or "validation" for tuning.
        role: Play only the scenarios of this role, side or tuple of roles. The score is then labelled as partial.
        quick: Play a tenth of each scenario's deals. The score is then labelled as rough.
        deals: Play only this many deals of each scenario. The score is then labelled as rough too.
        exploit: Also train a best response to the agent, and give its gain. This needs the `train` extra.
        thorough: Also run the thorough attack of `exploit`, and give its gain. This takes up to one CPU-hour.
        adjust_luck: Also give the luck-adjusted figures, as `.adjusted`. The score itself stays unadjusted.
        workers: The number of local processes. The score does not depend on it, unless the agent has a state or
            randomness of its own.
        out: A .json file or a folder, for the score and its figure. A run that was stopped there is resumed.

    The other arguments are those of `match`.

    Example:
        >>> print(experiments.score("million", "heuristic", pool="validation", quick=True))
    """
    chosen = find_suite(game, suite, options)
    processes = Workers(workers, ray, concurrency)
    deals = deals_to_play(chosen, quick, deals)
    selection = Selection(chosen, pool_named(pool), chosen.role_named(role), deals, flag("adjust_luck", adjust_luck))
    attacks = Attacks(flag("exploit", exploit), flag("thorough", thorough))
    with scoring(selection, agent, attacks, processes, out, transcript, progress) as found:
        return found


@contextmanager
def scoring(
    selection: Selection,
    agent: Any,
    attacks: Attacks,
    workers: Workers,
    out: PathLike | None,
    transcript: PathLike | None,
    progress: bool,
) -> Iterator[Score]:
    """`score`, whose games are kept until the block ends well. So if more work there is stopped, they are reused."""
    require_working_polars()  # now, and not after the slow check of the suite's fingerprint
    suite = selection.suite
    if is_score_file(agent):
        raise ValueError(f"{agent} is a stored score, and not an agent. experiments.read_score opens it.")
    file = None if out is None else checked_destination(score_file(out))
    if any(attacks):
        if selection.role is not None:
            raise ValueError("A score's best response covers every role. For one role, use `renegade exploit --role`.")
        require("train", "Exploiting an agent")
    check_apart(file, transcript)

    with ExitStack() as stack:
        if file is not None:
            from experiments.plots import FIGURE  # imports Matplotlib

            stack.enter_context(claimed(file, SCORE))
            stack.enter_context(claimed(file.with_suffix(".png"), FIGURE))
        job = _job(selection, agent, file, transcript)
        training = _training_of(agent, suite.rules())
        parts = stack.enter_context(run_job(job, workers, progress))

        parts_per_scenario = len(job.parts) // len(selection.scenarios)
        with transcribing(transcript) as calls:
            pieces = [
                calls.take_from(part.rows, scenario=index // parts_per_scenario) for index, part in enumerate(parts)
            ]
        rows = pl.concat(pieces, how="diagonal")  # an earlier release's parts have fewer columns
        found = _score_from(rows, selection, job.header, training)
        found = with_attacks(found, attacks, suite, agent, file, workers.count, progress)
        if file is not None:
            from experiments.benchmark.figure import draw_score

            found.write(file)
            draw_score(found, file.with_suffix(".png"))
        yield found


def score_file(out: PathLike) -> Path:
    """The .json file that `out` stands for."""
    path = user_path(out)
    if path.suffix.lower() == ".json":
        return path
    if path.is_file():
        raise ValueError(f"{out} is a file of another kind: give the name of a .json file, or of a folder.")
    return path / SCORE_FILE


def plans_of(selection: Selection, agent: Any) -> list[Plan]:
    """The matches that a score plays."""
    return [scenario_plan(selection.suite, scenario, agent, selection.deals) for scenario in selection.scenarios]


def deals_to_play(suite: Suite, quick: bool, deals: int | None) -> int:
    """How many of each scenario's deals."""
    if flag("quick", quick):
        if deals is not None:
            raise ValueError("Give quick or deals, not both.")
        deals = suite.deals // _QUICK
    return whole_number("deals", suite.deals if deals is None else deals, 2, suite.deals)


def _job(selection: Selection, agent: Any, file: Path | None, transcript: PathLike | None) -> Job:
    suite, pool, role, deals, adjusts_luck = selection
    scenarios = selection.scenarios
    # The scenarios differ only in our own players, so the first one's plan stands for all.
    plan = scenario_plan(suite, scenarios[0], agent, deals, transcript is not None, adjusts_luck)
    parts = [
        Part(
            f"{number:03}-{games.start:05}-{games.stop:05}.parquet",
            games,
            partial(play_scenario, suite, scenario, agent, plan.is_transcribed, adjusts_luck, plan.user_files),
            [plan],
        )
        for number, scenario in enumerate(scenarios)
        for games in plan.part_ranges()
    ]

    alone = Plan(suite.rules(), agent, None, games=1, seed=0)
    settings = alone.settings()
    header = {
        "suite": suite.name,
        "pool": pool,
        "agent": settings["table"],
        "agent_hash": settings["agents_hash"] if alone.is_identifiable() else None,
        "fingerprint": suite.fingerprint(pool),
        "deals": deals,
    }
    if role is not None:
        header["role"] = role
    if adjusts_luck:
        header["adjust_luck"] = luck_settings(suite.rules())
    if _is_modified(suite, header):
        warnings.warn(
            f"The rules or the opponents of {suite.name} have been edited, so this is not its score.", stacklevel=3
        )
    return Job("scoring", "Scoring", parts, store_for([plan], file, transcript), header)


def _is_modified(suite: Suite, header: Json) -> bool:
    return bool(header["fingerprint"] != suite.fingerprints[header["pool"]])


def _score_from(rows: pl.DataFrame, selection: Selection, header: Json, training: Json | None) -> Score:
    suite = selection.suite
    scenarios = selection.scenarios

    def by_scenario(column: str) -> NDArray[np.float64]:
        return rows[column].to_numpy().astype(np.float64).reshape(len(scenarios), header["deals"])

    return Score(
        suite=suite.name,
        pool=header["pool"],
        role=selection.role,
        agent=header["agent"],
        agent_hash=header["agent_hash"],
        fingerprint=header["fingerprint"],
        is_rough=header["deals"] < suite.deals,
        places=[scenario.key for scenario in scenarios],
        results=by_scenario("win_share"),
        adjusted_results=by_scenario(ADJUSTED_SHARE).round(ADJUSTED_DECIMALS) if selection.adjusts_luck else None,
        is_modified=_is_modified(suite, header),
        version=importlib.metadata.version("renegade-rl"),
        training=training,
        truncation_rate=float((rows["outcome"] == "truncated").sum() / len(rows)),
        bot_calls=int(rows["bot_calls"].sum()),
        fallbacks=int(rows["fallbacks"].sum()),
    )


def _training_of(agent: Any, rules: Ruleset) -> Json | None:
    """What a learned agent's file says that it trained against. A constraint or a search hides nothing."""
    policy = innermost_spec(agent_spec(agent, rules), rules).policy
    if policy is None:
        return None
    _, metadata = read_policy(policy, rules)
    if "settings" not in metadata:
        return None
    settings = json.loads(metadata["settings"])
    return {
        "opponents": settings["opponents"],
        "start_from": settings.get("start_from"),
        "steps": json.loads(metadata["progress"])["steps"],
        "saw_test_pool": saw_test_pool(policy, rules),
    }
