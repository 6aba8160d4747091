import dataclasses
import json
import re
import tomllib
from itertools import product

import numpy as np
import polars as pl
import pytest
import safetensors

import experiments
from agents.pools.members import members
from agents.pretrained import FOLDER
from experiments.benchmark import scoring
from experiments.benchmark.scenarios import scenario_plan
from experiments.benchmark.scores import read_score
from experiments.benchmark.suites import SUITES, Scenario, find_suite
from experiments.evaluation.playing import play_rows
from tests import ROOT
from tools import leaderboard

pytestmark = pytest.mark.slow

SCORES = ROOT / "docs/scores"
every_suite = pytest.mark.parametrize("suite", SUITES.values(), ids=SUITES)


def stored(agent, suite="classic_v1"):
    return read_score(SCORES / suite / f"{agent}.json")


class First:
    def act_batch(self, turns):
        return turns.masks.argmax(1)


class Peeker(First):
    encoder = "oracle"


@pytest.mark.released
@every_suite
def test_a_suite_is_frozen(suite):
    assert {pool: suite.fingerprint(pool) for pool in suite.pools} == suite.fingerprints


def test_classic_has_every_role_at_every_size_against_every_player():
    scenarios = SUITES["classic_v1"].scenarios("test")
    combinations = product((4, 5, 6, 7), ("sheriff", "deputy", "outlaw", "renegade"), members("bang", "test"))
    expected = {(players, role, table) for players, role, table in combinations if (players, role) != (4, "deputy")}
    assert {(each.players, each.role, each.table) for each in scenarios} == expected
    assert len(scenarios) == 75


def test_no_two_scenarios_share_a_seed():
    seeds = []
    for suite in SUITES.values():
        for pool in suite.pools:
            seeds += [scenario.seed for scenario in suite.scenarios(pool)]
    assert len(set(seeds)) == len(seeds)


@pytest.mark.parametrize(
    ("suite", "role"), [("classic_v1", "outlaw"), ("walking_dead_v1", "savior"), ("millions_v1", None)]
)
def test_the_agent_has_one_seat_and_its_partners_are_pool_players(suite, role):
    plan = scenario_plan(SUITES[suite], Scenario(players=7, role=role, table="heuristic", seed=5), "random", 70)
    rows = play_rows(plan, range(70)).filter(agent="random")
    assert rows["game"].to_list() == list(range(70))
    assert rows["seat"].n_unique() == 7
    if role is not None:
        assert rows["role"].unique().to_list() == [role]
    assert plan.agents_rows(range(30, 70)).equals(rows[30:])


@pytest.mark.released
@every_suite
def test_the_stored_scores_are_what_the_agents_get(suite):
    found = experiments.score(suite.name, "pretrained", deals=4, workers=2)
    kept = stored("pretrained", suite.name)
    np.testing.assert_array_equal(found.results, kept.results[:, :4])
    assert found.is_rough
    assert not kept.is_rough
    assert not found.is_modified
    assert found.minus(kept).score == 0
    assert found.training["opponents"]["heuristic"] > 0.5


@every_suite
def test_the_leaderboard_has_every_built_in_agent_in_a_clear_order(suite):
    scores = {each.agent: each for each in leaderboard.stored_scores(SCORES, suite)}
    assert scores.keys() >= set(leaderboard.built_in_agents(suite))
    assert scores["random"].high < min(scores["heuristic"].low, scores["pretrained"].low)
    # Only in the classic game does what `pretrained` learned against the heuristic carry over to held-out opponents.
    assert (scores["heuristic"].high < scores["pretrained"].low) == (suite.name == "classic_v1")
    assert scores["pretrained"].high - scores["pretrained"].low < 1


def test_the_figures_follow_from_the_scenarios():
    found = stored("heuristic")
    scenarios = found.scenarios
    assert found.score == pytest.approx(scenarios["score"].mean())
    as_deputy = found.by("role").filter(role="deputy")["score"].item()
    assert as_deputy == pytest.approx(scenarios.filter(role="deputy")["score"].mean())
    by_table = scenarios.group_by("table").agg(pl.mean("score"))
    assert found.worst_table["score"] == pytest.approx(by_table["score"].min())


def test_a_paired_difference_is_the_difference_of_the_scores():
    difference = stored("pretrained").minus(SCORES / "classic_v1/heuristic.json")
    assert difference.score == pytest.approx(stored("pretrained").score - stored("heuristic").score)
    assert difference.low < difference.score < difference.high


@pytest.mark.parametrize("file", sorted(SCORES.glob("*/expert.json")), ids=lambda file: file.parent.name)
def test_a_stored_score_is_written_back_with_the_same_keys_and_games(file):
    original = json.loads(file.read_bytes())
    again = read_score(file).as_json()
    assert again.keys() == original.keys()
    assert [row["wins"] for row in again["scenarios"]] == [row["wins"] for row in original["scenarios"]]


@pytest.mark.parametrize("deals", [2, 30])
def test_the_intervals_cover_the_truth(deals):
    rng = np.random.default_rng(0)
    rates = np.linspace(0.02, 0.9, 75)[:, None]  # one for each scenario
    true_score = 100 * rates.mean()
    template = stored("random")
    score_is_covered = []
    difference_is_covered = []
    for luck, other_luck in rng.random((1000, 2, 75, deals)):
        # The second agent wins a tenth less often, and has the same luck in half of the games.
        second_luck = np.where(rng.random(luck.shape) < 0.5, luck, other_luck)
        first = dataclasses.replace(template, results=(luck < rates).astype(float))
        second = dataclasses.replace(template, results=(second_luck < 0.9 * rates).astype(float))
        difference = first.minus(second)
        score_is_covered.append(first.low <= true_score <= first.high)
        difference_is_covered.append(difference.low <= true_score / 10 <= difference.high)
    assert 0.93 < np.mean(score_is_covered) < 0.97
    assert 0.93 < np.mean(difference_is_covered) < 0.975


def test_the_command_writes_its_files_and_compares(renegade, tmp_path):
    code, printed, _ = renegade("score Million heuristic --deals 6 --against random")
    assert code == 0
    for words in ("Rough score:", "Hardest opponents: test:", "heuristic minus random", "8 players"):
        assert words in printed

    folder = tmp_path / "runs/scores/millions_v1"
    first = folder / "heuristic-6-deals.json"
    second = folder / "heuristic-6-deals-against.json"
    assert set(folder.iterdir()) == {first, second, first.with_suffix(".png"), second.with_suffix(".png")}
    assert first.with_suffix(".png").read_bytes().startswith(b"\x89PNG")

    _, printed, _ = renegade(f"score millions_v1 {first} --against {second} --json")
    figures = json.loads(printed)
    assert figures["difference"]["score"] == pytest.approx(figures["score"] - read_score(second).score)
    assert len(figures["scenarios"]) == 25
    assert figures["games"] == 150
    assert figures["by_role"] == []

    _, printed, _ = renegade(f"score millions_v1 {first} --against random --json")
    assert json.loads(printed) == figures
    _, _, errors = renegade(f"score bang {first}")
    assert "different suites" in errors
    _, _, errors = renegade(f"score million {first} --pool validation")
    assert "validation pool" in errors


def test_a_stopped_scoring_resumes(tmp_path, monkeypatch, capsys):
    arguments = {"pool": "validation", "deals": 3, "out": tmp_path}
    play_scenario = scoring.play_scenario
    played = []

    def stops_at_the_ninth(*job, **keywords):
        played.append(job)
        if len(played) == 9:
            raise KeyboardInterrupt
        return play_scenario(*job, **keywords)

    monkeypatch.setattr(scoring, "play_scenario", stops_at_the_ninth)
    with pytest.raises(KeyboardInterrupt):
        experiments.score("million", "heuristic", **arguments)
    with pytest.raises(ValueError, match="unfinished scoring that differs from this one in agent"):
        experiments.score("million", "random", **arguments)

    resumed = experiments.score("million", "heuristic", **arguments)
    assert len(played) == 16
    assert "Resuming from 8 of 15" in capsys.readouterr().err
    assert sorted(file.name for file in tmp_path.iterdir()) == ["score.json", "score.png"]

    unbroken = experiments.score("million", "heuristic", pool="validation", deals=3, workers=2)
    assert resumed.as_json() == unbroken.as_json()
    assert read_score(tmp_path / "score.json").as_json() == unbroken.as_json()


def test_any_agent_is_scored_and_an_oracle_is_labelled():
    plain = experiments.score("million", First(), pool="validation", deals=2)
    assert plain.agent == "First"
    assert not plain.is_oracle

    oracle = experiments.score("million", Peeker, pool="validation", deals=2)
    assert oracle.agent == "oracle:Peeker"
    assert oracle.is_oracle
    assert oracle.minus(plain).agent == "oracle:Peeker minus First"


def test_edited_co_players_are_not_the_suite(monkeypatch):
    suite = SUITES["millions_v1"]
    edited = dataclasses.replace(suite, pools={"test": ("settler",)})
    monkeypatch.setattr(scoring, "find_suite", lambda *_: edited)
    with pytest.warns(UserWarning, match="have been edited"):
        found = experiments.score("million", "random", deals=2)
    assert found.is_modified
    with pytest.raises(ValueError, match="different versions of millions_v1"):
        found.minus(stored("random", suite.name))


@pytest.mark.parametrize(
    ("game", "suite", "options", "expected"),
    [
        ("BANG", None, {}, "classic_v1"),
        ("bang_v1", None, {"edition": "Walking Dead"}, "walking_dead_v1"),
        ("bang", None, {"edition": "walking_dead", "expansion": True}, "walking_dead_v1"),
        ("bang", "walking-dead", {}, "walking_dead_v1"),
        ("Millions_v1", None, {}, "millions_v1"),
    ],
)
def test_ways_to_name_a_suite(game, suite, options, expected):
    assert find_suite(game, suite, options).name == expected


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("classic_v7 random", "Unknown game or suite 'classic_v7'. Did you mean 'classic_v1'"),
        ("bang random --suite clasic", "Unknown suite 'clasic'"),
        ("bang random --suite millions_v1", "millions_v1 plays million_v0, and not bang"),
        ("bang_v0 random", "No suite plays bang_v0"),
        ("bang random --players 5", "No suite plays bang, players=5. The suites are frozen"),
        ("bang random --official", "No suite plays bang, official=True"),
        ("bang random --pool train", "Unknown pool 'train'"),
        ("bang random --quick --deals 5", "quick or deals"),
        ("bang random --deals 1", "deals must be a whole number from 2 to 1000"),
        ("bang heuristic:honest", "an agent of million"),
        ("bang random --against heuristc", "Unknown agent 'heuristc'"),
        (f"bang {FOLDER}/million.safetensors", "is a policy for million_v0, not for bang_v1"),
        (f"bang random --against {SCORES}/millions_v1/random.json", "classic_v1 and millions_v1 are different suites"),
        (f"bang random --pool validation --against {SCORES}/classic_v1/random.json", "one is on the validation pool"),
        ("bang random --against later.json", "classic_v1 and classic_v2 are different versions of a suite"),
        ("bang random --against cut.json", "cut.json is not valid JSON"),
        ("bang random --against other.json", "other.json is not a score"),
        ("bang random --against none.json", "There is no score file"),
        ("bang random --out notes.txt", "a file of another kind"),
    ],
)
def test_a_mistake_is_named_before_any_game(line, cause, renegade, tmp_path, monkeypatch):
    text = (SCORES / "classic_v1/random.json").read_text()
    (tmp_path / "later.json").write_text(text.replace("classic_v1", "classic_v2"))
    (tmp_path / "cut.json").write_text(text[:500])
    (tmp_path / "other.json").write_text("[]")
    (tmp_path / "notes.txt").write_text("mine")
    monkeypatch.setattr(scoring, "play_scenario", None)
    code, _, error = renegade(f"score {line}")
    assert code == 2
    assert cause in error


def test_no_shipped_agent_trained_against_the_test_pool():
    for file in FOLDER.glob("*.safetensors"):
        with safetensors.safe_open(file, "numpy") as opened:
            assert not re.search(r"test[:-]", opened.metadata()["settings"]), file


def test_the_citation_has_the_packages_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert f"\nversion: {version}\n" in (ROOT / "CITATION.cff").read_text()
