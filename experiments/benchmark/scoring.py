"""Scoring an agent on a suite."""

import dataclasses
import importlib.metadata
import json
import os
import shutil
import tempfile
import warnings
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from agents.extras import require
from agents.names import files_of, is_in_memory, is_unknowable, saw_test_pool
from agents.network.files import read_policy
from agents.own_networks import OwnNetwork
from experiments.benchmark.scenarios import play_scenario, scenario_plan
from experiments.benchmark.scores import SCORE, Score, is_score_file
from experiments.benchmark.suites import USUAL_SIZE, Suite, find_suite, pool_named
from experiments.evaluation.parts import ROWS, Part, folder_of, keeper_of, play_parts
from experiments.evaluation.plans import Plan
from experiments.evaluation.results import PathLike, checked_destination
from experiments.evaluation.transcripts import transcribing
from experiments.selfplay import best_response
from experiments.workers import Workers
from experiments.workers.progress import progress_bar
from tabletop.core.fingerprints import digest
from tabletop.core.ruleset import Json, Ruleset
from tabletop.inputs.checks import flag, whole_number
from tabletop.inputs.files import beside, user_path
from tabletop.inputs.outputs import check_apart, claimed

_QUICK = 10  # a quick score plays one deal in so many
_RESPONSE_DEALS = 10  # that judge a best response, for each deal of a scenario
SCORE_FILE = "score.json"


def score(
    game: str,
    agent: Any,
    *,
    suite: str | None = None,
    pool: str = "test",
    quick: bool = False,
    deals: int | None = None,
    exploit: bool = False,
    workers: int = 1,
    ray: str | None = None,
    out: PathLike | None = None,
    progress: bool = False,
    concurrency: int = 1,
    transcript: PathLike | None = None,
    **options: Any,
) -> Score:
    """An agent's mean share of the wins over a suite's scenarios, in points.

    game: a game for its main suite, or a suite's name. `suite`, or options such as `edition`, choose one too.
    pool: "test" for a result, or "validation" for tuning.
    quick, deals: play a tenth of each scenario's deals, or so many. The score is then labelled as rough.
    exploit: also train a best response to the agent, and give its gain. This needs the `train` extra.
    workers, ray: local processes, or a cluster's address. The score does not depend on them, unless the agent has a
        state or randomness of its own.
    out: a .json file or a folder, for the score and its figure. A run that was stopped there goes on.
    concurrency, transcript: as for `match`.
    """
    chosen, pool, processes = find_suite(game, suite, options), pool_named(pool), Workers(workers, ray, concurrency)
    if is_score_file(agent):
        raise ValueError(f"{agent} is a stored score, and not an agent. experiments.read_score opens it.")
    deals, file = _deals(chosen, quick, deals), None if out is None else checked_destination(score_file(out))
    if flag("exploit", exploit):
        require("train", "Exploiting an agent")
    check_apart(file, transcript)
    with ExitStack() as claims:
        if file is not None:
            from experiments.plots import FIGURE  # imports Matplotlib

            claims.enter_context(claimed(file, SCORE))
            claims.enter_context(claimed(file.with_suffix(".png"), FIGURE))
        return _score(chosen, agent, pool, deals, exploit, processes, file, progress, transcript)


def _score(
    chosen: Suite,
    agent: Any,
    pool: str,
    deals: int,
    exploit: bool,
    processes: Workers,
    file: Path | None,
    progress: bool,
    transcript: PathLike | None,
) -> Score:
    scenarios = chosen.scenarios(pool)
    plan, own = scenario_plan(chosen, scenarios[0], agent, deals), Plan(chosen.rules(), agent, None, 1, 0).settings()
    head = {"suite": chosen.name, "pool": pool, "agent": own["table"]}
    head |= {"agent_hash": None if is_unknowable(agent) else own["agents_hash"]}
    head |= {"fingerprint": chosen.fingerprint(pool)}
    if is_modified := head["fingerprint"] != chosen.fingerprints[pool]:
        warnings.warn(
            f"The rules or the co-players of {chosen.name} have been edited, so this is not its score.", stacklevel=2
        )
    training = training_of(agent, chosen.rules())
    plan = dataclasses.replace(plan, is_transcribed=transcript is not None)
    keeper = keeper_of(plan, file, transcript)
    parts = [
        Part(
            partial(play_scenario, chosen, scenario, agent, is_transcribed=plan.is_transcribed, hashes=plan.user_files),
            games,
            folder_of(keeper or Path(SCORE_FILE)) / f"{number:03}-{games.start:05}-{games.stop:05}.parquet",
        )
        for number, scenario in enumerate(scenarios)
        for games in plan.parts()
    ]
    pieces = []
    with (
        transcribing(transcript) as transcribe,
        closing(play_parts(parts, plan, head | {"deals": deals}, keeper, processes, "scoring")) as played,
        progress_bar("Scoring", len(scenarios) * deals, progress) as advance,
    ):
        for number, tables in enumerate(played):
            pieces.append(transcribe(tables[ROWS], scenario=number // len(plan.parts())))
            advance(len(pieces[-1]))
    rows = pl.concat(pieces)
    shares = rows["win_share"].to_numpy().astype(np.float64).reshape(len(scenarios), deals)
    found = Score(
        **head,
        is_rough=deals < chosen.deals,
        places=[scenario[:3] for scenario in scenarios],
        results=shares,
        is_modified=is_modified,
        version=importlib.metadata.version("renegade-rl"),
        training=training,
        truncation_rate=float((rows["outcome"] == "truncated").sum() / len(rows)),
        bot_calls=int(rows["bot_calls"].sum()),
        fallbacks=int(rows["fallbacks"].sum()),
    )
    if exploit:
        key = digest(json.dumps([found.agent, found.agent_hash]).encode())
        folder = None if file is None or is_in_memory(agent) else beside(file.with_suffix(""), ".exploit") / key
        gain = _best_response(chosen, agent, _RESPONSE_DEALS * deals, folder, processes.count, progress)
        found = dataclasses.replace(found, best_response=gain)
    if file is not None:
        from experiments.benchmark.figure import draw_score

        found.write(file)
        draw_score(found, file.with_suffix(".png"))
    if keeper is not None:
        shutil.rmtree(folder_of(keeper))
    return found


def score_file(out: PathLike) -> Path:
    path = user_path(out)
    if path.suffix.lower() == ".json":
        return path
    if path.is_file():
        raise ValueError(f"{out} is a file of another kind: give the name of a .json file, or of a folder.")
    return path / SCORE_FILE


def _deals(suite: Suite, quick: bool, deals: int | None) -> int:
    if flag("quick", quick) and deals is not None:
        raise ValueError("Give quick or deals, not both.")
    return whole_number("deals", suite.deals // (_QUICK if quick else 1) if deals is None else deals, 2, suite.deals)


def plans_of(suite: Suite, agent: Any, pool: str, quick: bool, deals: int | None) -> list[Plan]:
    """The matches that a score plays."""
    return [scenario_plan(suite, each, agent, _deals(suite, quick, deals)) for each in suite.scenarios(pool)]


def training_of(agent: Any, rules: Ruleset) -> Json | None:
    """What a learned agent's file says that it trained against."""
    if not best_response.is_learned(agent, rules):
        return None
    file = agent.file if isinstance(agent, OwnNetwork) else files_of(os.fspath(agent), rules)[-1]
    metadata = read_policy(file, rules)[1]
    if "settings" not in metadata:
        return None
    settings, steps = json.loads(metadata["settings"]), json.loads(metadata["progress"])["steps"]
    own = {"opponents": settings["opponents"], "start_from": settings.get("start_from"), "steps": steps}
    return own | {"saw_test_pool": saw_test_pool(file, rules)}


def _best_response(suite: Suite, agent: Any, games: int, folder: Path | None, workers: int, progress: bool) -> Json:
    rules = suite.rules()
    more: Json = {"games": games, "seed": suite.seed, "players": USUAL_SIZE, **suite.options}
    with tempfile.TemporaryDirectory() as scratch:
        rows = best_response.exploit(
            suite.env_id,
            agent,
            folder or scratch,
            settings={"workers": workers},
            average=True,
            way_to_go_on="the same command",
            progress=progress,
            **more,
        )
    points = (100 * pl.col("difference")).alias("gain"), pl.col("low", "high") * 100
    *roles, mean = rows.select(pl.first().alias("role"), *points, "games").to_dicts()
    start = "own weights" if best_response.is_learned(agent, rules) else "imitation"
    del mean["role"]
    return mean | {"steps": best_response.STEPS[rules.name], "start": start, "players": USUAL_SIZE, "by_role": roles}
