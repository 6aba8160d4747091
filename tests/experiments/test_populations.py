import polars as pl
import pytest
from scipy import stats

import agents
import bang_env
import experiments
from experiments.studies import across
from experiments.studies.bargaining import games as bargaining
from experiments.studies.deception import report as deception
from experiments.studies.renegade import bans
from experiments.studies.settings import load_study


@pytest.mark.parametrize(
    ("differences", "p", "verdict"),
    [
        ([0.10, 0.11, 0.12], [0, 0, 0], across.HOLDS),
        ([0.02, 0.11, 0.30], [0, 0, 0], across.EACH_RUN),
        ([0.10, 0.11, 0.12], [0, 0, 0.2], across.NOT_SHOWN),
        ([0.10, -0.11, 0.12], [0, 0, 0], across.DISAGREE),
        ([0.10], [0], across.ONE_RUN),
        ([0.10], [0.2], across.NOT_SHOWN),
    ],
)
def test_a_finding_holds_only_if_it_does_in_every_run(differences, p, verdict):
    runs = pl.DataFrame(
        {
            "population": range(len(p)),
            "ban": "a",
            "first": 0.5,
            "difference": differences,
            "p": p,
            "low": [each - 0.005 for each in differences],
            "high": [each + 0.005 for each in differences],
            "games": 9,
        },
        strict=False,
    )
    (row,) = across.across(runs).to_dicts()
    interval = stats.ttest_1samp(differences, 0).confidence_interval() if len(p) > 1 else (0.095, 0.105)
    assert row["verdict"] == verdict
    assert row["runs"] == len(p)
    assert row["ban"] == "a"
    assert (row["low"], row["high"]) == pytest.approx(tuple(interval))


def test_runs_that_agree_by_chance_are_no_surer_than_their_deals():
    runs = pl.DataFrame({"population": range(4), "value": [0.499, 0.501] * 2})
    runs = runs.with_columns(low=pl.col("value") - 0.1, high=pl.col("value") + 0.2, games=9)
    assert across.across(runs).select("low", "high").row(0) == pytest.approx((0.45, 0.6))


def test_a_tie_in_the_sheriffs_mind_is_half_a_pass():
    seats = [
        {"population": "a", "seed": seed, "players": 5, "lap": 2, "target_role": role}
        for seed in range(20)
        for role in ("deputy", "renegade")
    ]
    readings = pl.DataFrame(seats).with_columns(deputy=0.4, outlaw=0.2, renegade=0.4)
    games = readings.unique("seed").with_columns(outcome=pl.lit("law"))
    for section in (deception.passing(readings, games), deception.reading(readings)):
        assert set(section.listings[0].frame["value"]) == {0.5}


def test_deception_needs_a_population_with_beliefs(tmp_path):
    with pytest.raises(ValueError, match="random has no beliefs"):
        load_study("deception", {"populations": ["random"], "steps": 0}).matches(tmp_path)


def test_a_population_with_no_policy_for_an_edition_is_left_out_of_it(tmp_path):
    editions = {"classic": {}, "walkers": {"edition": "walking_dead", "walkers": True}}
    study = load_study(
        "balance", {"populations": ["heuristic", "pretrained"], "players": [5], "editions": editions, "variants": {}}
    )
    played = [(*match.labels.values(), match.plan.seed - study.seed) for match in study.matches(tmp_path)]
    assert played == [("heuristic", "classic", 0), ("pretrained", "classic", 1), ("heuristic", "walkers", 0)]
    with pytest.raises(ValueError, match="Unknown agent 'exprt'"):
        load_study("balance", {"populations": ["heuristic", "exprt"]}).matches(tmp_path)


def test_a_variant_is_laid_over_the_edition_that_it_names_as_its_base(tmp_path):
    settings = {
        "populations": ["heuristic"],
        "players": [5],
        "editions": {"classic": {}, "dead": {"edition": "walking_dead"}},
        "variants": {"walkers": {"base": "dead", "walkers": True}},
    }
    *_, variant = load_study("balance", settings).matches(tmp_path)
    assert variant.plan.rules.options["edition"] == "walking_dead"
    assert variant.plan.rules.options["walkers"]


def renegades_moves(allow):
    """The trace of a constrained random Renegade, and the cards that he played before the final duel."""
    trace = experiments.trace(
        "bang", seats={"renegade": agents.restrict("random", allow)}, games=150, characters="none"
    )
    return trace, trace.decisions.filter(pl.col("in_play") > 2, role="renegade", question="play", verb="play")


def test_the_renegade_who_spares_the_sheriff_shoots_only_the_others():
    _, moves = renegades_moves(bans.spares_the_sheriff)
    shots = moves.filter(pl.col("card").is_in(["bang", "duel"]))
    assert set(shots["target_role"]) == {"deputy", "outlaw"}


def test_the_renegade_who_keeps_out_harms_nobody_until_both_outlaws_have_fallen():
    trace, moves = renegades_moves(bans.keeps_out)
    fallen = trace.events.filter(event="eliminated", role="outlaw")
    outlaws_by_game = fallen.group_by("game").agg(last_fell_at=pl.max("step"), fallen=pl.len())
    hostile = moves.filter((pl.col("target") != pl.col("seat")) | pl.col("card").is_in(["gatling", "indians"]))
    hostile = hostile.join(outlaws_by_game, on="game", how="left")
    assert set(hostile["fallen"]) == {2}
    assert (hostile["step"] > hostile["last_fell_at"]).all()
    assert len(hostile) > 0


def test_the_renegade_who_helps_the_side_behind_must_shoot_the_one_ahead():
    players = [
        {"role": "outlaw", "life": 1, "hand": ["bang"]},
        {"role": "renegade"},
        {"role": "sheriff"},
        {"role": "outlaw"},
    ]
    players[0]["table"] = ["schofield"]
    game = bang_env.from_position({"players": players, "deck": ["bang", "beer"]})
    for move in ("play bang 2", "end"):
        game.apply(move)
    bound = agents.restrict("random", bans.helps_the_side_behind)
    assert {"end", "play bang 0"} < set(game.legal_moves())
    assert {agents.choose(bound, game, seed) for seed in range(30)} == {"play bang 2", "play beer"}


@pytest.mark.parametrize(
    ("ban", "tallies"),
    [("never lies", ["lies"]), ("makes no deals", ["paid", "received"]), ("keeps silent", ["paid", "received"])],
)
def test_each_ban_in_millions_forbids_what_it_says(ban, tallies):
    rows = experiments.match(
        "million", table="random", seats={0: agents.restrict("random", bargaining.BANS[ban])}, games=50
    )
    constrained = rows.filter(seat=0)
    free = rows.filter(seat=1)
    assert constrained["bans_lifted"].sum() == 0
    for tally in tallies:
        assert constrained[tally].sum() == 0
        assert free[tally].sum() > 0


@pytest.mark.slow
def test_a_study_that_began_with_the_three_earlier_runs_keeps_them_unless_told_otherwise(tmp_path):
    small = {"players": [5], "games": 20, "focus_games": 20, "editions": {"classic": {}}, "variants": {}}
    three_runs = ["expert", "expert:2", "expert:3"]
    experiments.run_study("balance", tmp_path, small, populations=three_runs)
    experiments.run_study("balance", tmp_path, small)
    assert experiments.read_study(tmp_path)["rows"]["population"].unique().sort().to_list() == three_runs
    with pytest.raises(ValueError, match="populations"):
        experiments.run_study("balance", tmp_path, small, populations=load_study("balance").populations)
