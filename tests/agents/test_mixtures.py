import itertools
from collections import defaultdict

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import agents
import bang_env
import experiments
from agents.games import rules_of
from agents.lineups import make_lineup
from tabletop.play.arena import Arena

CROWD = agents.mixture({"heuristic": 3, "random": 1}, name="crowd")


class Marker:
    """Always makes one end of the list of moves, so that its moves show who played."""

    def __init__(self, name, index):
        self.name = name
        self.index = index

    def act(self, turn):
        return turn.legal_actions[self.index]


@pytest.mark.parametrize("game", ["bang", "million"])
def test_members_are_drawn_by_their_shares_and_apart_for_each_seat(game):
    rows = experiments.match(game, table=CROWD, games=4000)
    assert set(rows["agent"]) == {"crowd"}
    is_random = (rows["member"] == "random").to_numpy().reshape(4000, 5)
    assert is_random.mean(axis=0) == pytest.approx(0.25, abs=0.03)
    assert np.corrcoef(is_random.T) == pytest.approx(np.eye(5), abs=0.06)
    rates = dict(experiments.win_rates(rows, by="member").select("member", "win_rate").rows())
    assert rates["heuristic"] > rates["random"]


def test_a_member_plays_the_very_games_that_it_would_alone():
    crowd = agents.mixture({"expert": 1, "heuristic": 1, "search:50": 0.2}, per="table")
    rows = experiments.match("bang", table=crowd, games=24)
    assert rows.group_by("game").agg(pl.col("member").n_unique())["member"].max() == 1
    assert rows["member"].n_unique() == 3
    for (member,), own in rows.partition_by("member", as_dict=True).items():
        alone = experiments.match("bang", table=member, games=24).filter(pl.col("game").is_in(set(own["game"])))
        assert_frame_equal(own.drop("agent", "member"), alone.drop("agent"))


def test_compiled_members_need_no_python():
    crowd = agents.mixture({"expert": 1, agents.heuristic("naive"): 1, CROWD: 1})
    assert not Arena(make_lineup(rules_of("bang"), crowd), 4).needs_python


def test_nested_and_separate_mixtures_draw_independently():
    first = agents.mixture({"heuristic": 1, "random": 1}, per="table", name="first")
    second = agents.mixture({"heuristic": 1, "random": 1}, per="table", name="second")
    outer = agents.mixture({first: 1, "pretrained": 1}, per="table")
    rows = experiments.match("million", table=outer, seats={0: second}, games=3000, quick=True)
    pairs = rows.filter(pl.col("seat") < 2).group_by("game").agg(pl.col("member").str.join(" "))["member"]
    shares = dict(pairs.value_counts(normalize=True).rows())
    assert shares["random random"] == pytest.approx(1 / 8, abs=0.025)
    assert shares["random pretrained"] == pytest.approx(1 / 4, abs=0.025)


@pytest.mark.parametrize("per", ["seat", "table"])
def test_the_draw_does_not_depend_on_the_other_agents_or_their_order(per):
    crowd = agents.mixture({CROWD: 1, "heuristic_v1": 1}, per=per)
    lineups = [
        {"table": crowd},
        {"seats": {1: crowd}},
        {"seats": {1: crowd, 2: "random"}},
        {"seats": {2: "random", 1: crowd}},
        {"seats": {0: crowd, 2: CROWD, 1: crowd}},
    ]
    drawn = {tuple(experiments.match("million", games=30, **lineup).filter(seat=1)["member"]) for lineup in lineups}
    assert len(drawn) == 1


def test_equal_per_table_mixtures_share_their_draw():
    def make():
        return agents.mixture({"heuristic": 1, "random": 1}, per="table")

    table = make()
    for equal in (make(), agents.restrict(table, lambda turns: turns.masks, name="free")):
        assert experiments.compare("million", table, equal, table=table, games=200)["difference"].item() == 0


def test_namesakes_with_other_members_draw_independently():
    first = agents.mixture({"heuristic": 1, "random": 1}, per="table", name="same")
    second = agents.mixture({"heuristic_v1": 1, "random": 1}, per="table", name="same")
    rows = experiments.match("million", table=first, seats={0: second}, games=1000, quick=True)
    is_random = (rows["member"] == "random").to_numpy().reshape(1000, 5)
    assert (is_random[:, 0] == is_random[:, 1]).mean() == pytest.approx(0.5, abs=0.06)


def test_the_order_of_seats_does_not_matter_to_replays_and_shards(tmp_path):
    (tmp_path / "mine.py").write_text("import agents\ncrowd = agents.mixture({'heuristic': 1, 'random': 1})\n")
    crowd = f"{tmp_path / 'mine.py'}:crowd"
    seats = {"renegade": "random", "outlaw": "heuristic:naive", "law": crowd}
    whole = experiments.match("bang", seats=seats, games=6, out=tmp_path / "whole")
    for game in range(6):
        experiments.play_again(tmp_path / "whole", game, seats={"law": crowd})

    experiments.summarise_match("bang", seats=seats, games=6, shard="0/2", out=tmp_path / "first")
    experiments.summarise_match(
        "bang", seats=dict(reversed(seats.items())), games=6, shard="1/2", out=tmp_path / "second"
    )
    experiments.merge_results([tmp_path / "first", tmp_path / "second"], tmp_path / "merged")
    assert_frame_equal(experiments.read_results(tmp_path / "merged"), whole)


def test_namesakes_that_change_places_are_another_match(tmp_path):
    one, other = (agents.mixture({"heuristic": share, "random": 1}, name="same") for share in (1, 2))
    experiments.summarise_match("million", seats={0: one, 1: other}, games=2, shard="0/2", out=tmp_path / "first")
    experiments.summarise_match("million", seats={0: other, 1: one}, games=2, shard="1/2", out=tmp_path / "second")
    with pytest.raises(ValueError, match="differ in agents_hash"):
        experiments.merge_results([tmp_path / "first", tmp_path / "second"], tmp_path / "merged")


def test_huge_shares_are_as_good_as_small_ones():
    assert agents.mixture({"random": 1e308, "heuristic": 1e308}).probabilities == (0.5, 0.5)


def test_a_constraint_binds_every_member():
    quiet = agents.restrict(CROWD, lambda turns: turns.masks * (turns.actions.verb != "offer"), name="quiet")
    traced = experiments.trace("million", table=quiet, games=20)
    assert set(traced.rows["member"]) == {"heuristic+ban", "random+ban"}
    assert "offer" not in set(traced.decisions["verb"])


def test_both_sides_of_a_comparison_meet_the_same_members():
    comparison = experiments.compare("bang", "heuristic", "heuristic_v1", table=CROWD, role="sheriff", games=200)
    assert comparison["difference"].item() == 0


def test_choose_and_act_keep_a_member_for_a_whole_game():
    pair = agents.mixture({Marker("first", 0): 1, Marker("last", -1): 1})
    game = bang_env.new_game(seed=1)
    ends_by_seat = {}
    for _ in range(150):
        if game.is_over:
            break
        move = agents.choose(pair, game)
        if len(game.legal_actions()) > 1:
            ends_by_seat.setdefault(game.current_seat, set()).add(move.action == game.legal_actions()[0])
        game.apply(move)
    assert all(len(ends) == 1 for ends in ends_by_seat.values())

    batch = bang_env.batch(200, seed=0)
    is_first = agents.act(pair, batch) == batch.masks.argmax(axis=1)
    assert 0.35 < is_first[batch.masks.sum(axis=1) > 1].mean() < 0.65


def logging_pair(log, name="pair"):
    class Logger:
        def __init__(self, name):
            self.name = name

        def act(self, turn):
            log.append(self.name)
            return turn.legal_actions[0]

    return agents.mixture({Logger("a"): 1, Logger("b"): 1}, name=name)


def test_one_seed_draws_other_members_in_other_games():
    log = []
    pair = logging_pair(log)
    for seed in [*range(60), *range(60)]:
        agents.choose(pair, bang_env.new_game(seed=seed), seed=0)
    assert 18 < log[:60].count("a") < 42
    assert log[:60] == log[60:]


@pytest.mark.parametrize("series", [1, 3])
@pytest.mark.parametrize("is_batched", [False, True], ids=["bot", "batched"])
@pytest.mark.parametrize("is_seed_fixed", [False, True], ids=["new seeds", "one seed"])
def test_a_mixture_that_is_handed_turns_keeps_its_member(series, is_batched, is_seed_fixed):
    pair = agents.mixture({Marker("first", 0): 1, Marker("last", -1): 1})
    seeds = itertools.repeat(0) if is_seed_fixed else itertools.count()
    is_first_by_series = defaultdict(set)

    class Bot:
        def act(self, turn):
            move = agents.choose(pair, turn.world, seed=next(seeds))
            is_first_by_series[self].add(move.action == turn.legal_actions[0])
            return move

    class Batched:
        def act_batch(self, turns):
            actions = agents.act(pair, turns, seed=next(seeds))
            for slot, is_first in zip(turns.slots, actions == turns.masks.argmax(axis=1), strict=True):
                is_first_by_series[slot].add(is_first)
            return actions

    experiments.match("million", seats={0: Batched if is_batched else Bot}, games=30 * series, series=series)
    assert len(is_first_by_series) == 30
    assert {tuple(seen) for seen in is_first_by_series.values()} == {(True,), (False,)}


def test_mixtures_that_are_handed_one_turn_draw_independently():
    log = []
    pairs = [logging_pair(log, name) for name in ("first", "second")]

    class Both:
        def act(self, turn):
            return [agents.choose(pair, turn.world, seed=0) for pair in pairs][-1]

    experiments.match("million", seats={0: Both}, games=30, quick=True)
    assert len(set(zip(log[::2], log[1::2], strict=True))) == 4


def test_it_is_an_envs_opponent_and_can_be_scored():
    env = agents.vector_env("million", 50, opponents=CROWD)
    env.reset(seed=0)
    tables = env.games.tables
    assert {tables.cast.agents[index].name for index in tables.seating.flat if index != tables.caller} == {
        "heuristic",
        "random",
    }
    one = agents.mixture({"heuristic": 1}, name="one")
    scores = [experiments.score("million", agent, pool="validation", deals=3) for agent in (one, "heuristic")]
    assert np.array_equal(scores[0].results, scores[1].results)


def test_other_shares_are_another_agent(tmp_path):
    hashes = set()
    for shares in ({"expert": 1, "random": 1}, {"expert": 2, "random": 1}, {"pretrained": 1, "random": 1}):
        experiments.match("million", table=agents.mixture(shares, name="same"), games=1, out=tmp_path / "rows")
        hashes.add(experiments.read_header(tmp_path / "rows")["agents_hash"])
    assert len(hashes) == 3


def test_a_held_out_member_is_noticed():
    with pytest.warns(UserWarning, match="test pool is held out"):
        agents.single_seat_env("bang", opponents=agents.mixture({"test:avenger": 1, "random": 5}))


@pytest.mark.slow
def test_it_can_be_exploited_and_played_on_workers(tmp_path):
    settings = {"imitation_steps": 0, "games_at_once": 32, "workers": 1}
    gains = experiments.exploit("million", CROWD, tmp_path, steps=2000, games=20, settings=settings)
    assert gains["second"].item() == "crowd"
    assert_frame_equal(experiments.match("bang", table=CROWD, workers=2), experiments.match("bang", table=CROWD))


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda: agents.mixture({}), "shares are empty"),
        (lambda: agents.mixture({"random": 0}), "shares are empty"),
        (lambda: agents.mixture({"random": -1, "expert": 2}), "share of random is -1"),
        (lambda: agents.mixture({"random": float("nan")}), "share of random is nan"),
        (lambda: agents.mixture({"random": 10**400}), "must be a finite float"),
        (lambda: agents.mixture(["random"]), "maps agents to their shares"),
        (lambda: agents.mixture({"renegade": "expert"}), "give it as `seats`"),
        (lambda: agents.mixture({"random": 1}, per="game"), "per"),
        (lambda: experiments.match("bang", table=agents.mixture({"exprt": 1})), "Did you mean 'expert'"),
        (lambda: experiments.match("bang", table={"expert": 2, "random": 1}), "Use agents.mixture to make one agent"),
        (lambda: experiments.match("bang", table={"renegade": "expert"}), "Give it as `seats`"),
        (lambda: experiments.match("bang", seats={"expert": 2}), "maps agents to shares"),
        (lambda: agents.single_seat_env("bang", opponents={"expert": 2}), "maps agents to shares"),
    ],
)
def test_a_mistake_is_named(mistake, cause):
    with pytest.raises(ValueError, match=cause):
        mistake()


class Delegate:
    def __init__(self, agent):
        self.agent = agent
        self.turns = None

    def act_batch(self, turns):
        self.turns = turns
        actions = agents.act("random", turns)
        is_odd = turns.seats % 2 == 1
        actions[is_odd] = agents.act(self.agent, turns, rows=is_odd)
        return actions


@pytest.mark.parametrize(
    "agent", ["heuristic", "expert", CROWD, Marker("last", -1)], ids=["heuristic", "expert", "crowd", "bot"]
)
def test_a_batched_agent_hands_its_turns_on(agent, monkeypatch):
    rows = experiments.match("million", table=Delegate(agent), games=60, quick=True)
    monkeypatch.setattr("experiments.evaluation.playing.GAMES_AT_ONCE", 7)
    assert_frame_equal(experiments.match("million", table=Delegate(agent), games=60, quick=True), rows)
    if not isinstance(agent, Marker):
        assert rows.filter(seat=1)["won"].sum() > 2 * rows.filter(seat=2)["won"].sum()


def test_handing_turns_on_reveals_no_secret():
    oracle = agents.batched(lambda observations, masks: masks, encoder="oracle")
    with pytest.raises(ValueError, match="sees all hidden information"):
        experiments.match("million", table=Delegate(oracle), games=1)
    honest = Delegate("heuristic")
    experiments.match("million", table=honest, games=1)
    with pytest.raises(ValueError, match="These turns have expired"):
        agents.act("heuristic", honest.turns)
