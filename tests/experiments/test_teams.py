"""Sides, several roles and one seat of a role, wherever a role can be named."""

import numpy as np
import polars as pl
import pytest

import agents
import experiments
from agents.games import rules_of
from experiments.replay.annotations import annotators
from experiments.selfplay.rollouts import RolloutCollector
from experiments.selfplay.seating import draw_seating
from experiments.selfplay.settings import Settings
from experiments.settings_files import read_settings
from tabletop.play.places import place_named

RAIDER = "heuristic:raider"
TINY = {"games_at_once": 8, "steps": 300, "evaluation_games": 4, "checkpoints": 1}
TINY_NETWORK = {"seat_width": 16, "width": 32, "workers": 1}


def roles_of(rows, agent):
    """Each different list of the roles that an agent held in one game."""
    by_game = rows.filter(agent=agent).group_by("game").agg(pl.col("role").sort())
    assert len(by_game) == rows["game"].n_unique()
    return {tuple(roles) for roles in by_game["role"].to_list()}


@pytest.mark.parametrize(
    ("given", "name"),
    [
        (" Law ", "law"),
        (("renegade", "Sheriff"), "sheriff+renegade"),
        (["outlaw"], "outlaw"),
        ("renegade, law", "law+renegade"),
        ("Outlaw: ONE", "outlaw:one"),
        ("3", 3),
    ],
)
def test_a_place_has_one_spelling(given, name):
    rules = rules_of("bang", players=5)
    assert place_named(rules, given) == name
    assert place_named(rules, name) == name


@pytest.mark.parametrize(
    ("seats", "options", "expected"),
    [
        ({"law": "random"}, {"players": 7}, ("deputy", "deputy", "sheriff")),
        ({"law": "random"}, {"players": 4}, ("sheriff",)),
        ({"law": "random"}, {"edition": "walking_dead"}, ("leader", "survivor")),
        ({"outlaws": "random"}, {}, ("outlaw", "outlaw")),
        ({("sheriff", "renegade"): "random"}, {}, ("renegade", "sheriff")),
        ({"outlaw:one": "random"}, {"players": 7}, ("outlaw",)),
        ({"deputy": RAIDER, "law": "random"}, {}, ("sheriff",)),
        ({"law:one": RAIDER, "sheriff": "random"}, {}, ("sheriff",)),
        ({"outlaw:one": RAIDER, "outlaw": "random"}, {"players": 7}, ("outlaw", "outlaw")),
    ],
)
def test_an_agent_gets_the_seats_that_are_named(seats, options, expected):
    rows = experiments.match("bang", seats=seats, games=40, **options)
    assert roles_of(rows, "random") == {expected}


def test_a_side_plays_the_games_of_its_roles():
    by_side = experiments.match("bang", seats={"law": "random"}, games=50)
    assert by_side.equals(experiments.match("bang", seats={"sheriff": "random", "deputy": "random"}, games=50))


def test_one_seat_is_drawn_evenly_and_apart_from_other_draws():
    rows = experiments.match("bang", table="random", seats={"outlaw:one": RAIDER, "law:one": "heuristic"}, games=3000)
    is_first_outlaw = rows.filter(role="outlaw")["agent"].to_numpy()[::2] == RAIDER
    is_first_of_law = rows.filter(pl.col("role").is_in(["sheriff", "deputy"]))["agent"].to_numpy()[::2] == "heuristic"
    assert is_first_outlaw.mean() == pytest.approx(0.5, abs=0.03)
    assert (is_first_outlaw == is_first_of_law).mean() == pytest.approx(0.5, abs=0.03)


def test_one_seat_is_never_a_seat_that_has_its_own_agent():
    rows = experiments.match("bang", seats={"outlaw:one": "random", 1: RAIDER}, games=100)
    assert roles_of(rows, "random") == {("outlaw",)}


def test_a_stored_team_match_is_played_again(tmp_path):
    out = tmp_path / "rows.parquet"
    experiments.match("bang", seats={"law": RAIDER, "outlaw:one": "random"}, games=5, out=out)
    record = experiments.play_again(out, 3)
    assert list(record.agents) == pl.read_parquet(out).filter(game=3)["agent"].to_list()


@pytest.mark.parametrize(
    ("role", "seats"),
    [("law", {}), ("outlaw:one", {"outlaw": RAIDER}), ("outlaw", {"outlaw:one": RAIDER}), ("law", {"deputy": RAIDER})],
)
def test_a_comparison_counts_the_compared_agents_seats_alone(role, seats):
    (row,) = experiments.compare("bang", "random", "heuristic:lurker", role=role, seats=seats, games=200).to_dicts()
    assert row["role"] == role
    for side in ("first", "second"):
        rows = experiments.match("bang", seats=seats | {role: row[side]}, games=200)
        assert row[f"{side}_rate"] == pytest.approx(rows.filter(agent=row[side])["win_share"].mean())


def test_one_outlaws_fallbacks_are_not_its_partners():
    class Lost:
        def act(self, turn):
            return agents.Fallback(turn.legal_moves[0])

    result = experiments.compare("bang", "random", "heuristic", role="outlaw:one", seats={"outlaw": Lost}, games=6)
    assert result["first_fallbacks"].item() == 0
    assert result["others_fallbacks"].item() > 0


@pytest.mark.parametrize(("opponents", "expected"), [({}, {"sheriff", "deputy"}), ({"sheriff": "random"}, {"deputy"})])
def test_an_environments_learner_takes_one_free_seat_of_a_side(opponents, expected):
    env = agents.vector_env("bang", 200, role="law", opponents=opponents, players=5)
    env.reset(seed=0)
    games = env.games
    roles = games.rules.roles(games.tables.states)[games.rows, games.seats]
    assert {games.rules.role_names[role] for role in roles} == expected


def test_an_environments_learner_never_displaces_its_partner():
    env = agents.vector_env("bang", 200, role="outlaw", opponents={"outlaw:one": "random"}, players=5)
    env.reset(seed=0)
    tables = env.games.tables
    outlaws_agents = tables.seating[tables.rules.roles(tables.states) == tables.rules.role_number("outlaw")]
    assert (np.sort(outlaws_agents.reshape(-1, 2)) == [1, tables.caller]).all()


def test_episodes_of_a_side_are_collected():
    episodes = experiments.collect("bang", role="law", games=10, players=5)
    assert len(set(zip(episodes.games.tolist(), episodes.seats.tolist(), strict=True))) == 20


@pytest.mark.parametrize("others", [{0: RAIDER}, {0: RAIDER, 1: RAIDER, 2: RAIDER}])
def test_one_seat_of_a_role_is_the_seat_that_the_match_drew(others, tmp_path):
    match = {"seats": {"outlaw:one": "random", **others}, "games": 40, "players": 5}
    record = tmp_path / "games.jsonl"
    drawn = experiments.match("bang", record=record, **match).filter(agent="random").select("game", "seat").rows()

    for episodes in (
        experiments.collect("bang", role="outlaw:one", **match),
        experiments.collect(record, role="outlaws:one"),
    ):
        assert sorted(set(zip(episodes.games.tolist(), episodes.seats.tolist(), strict=True))) == drawn

    annotated = []
    for game in experiments.read_records(record):
        asked, _ = annotators(game, None, {"outlaw:one": "heuristic:naive"})
        annotated += [(game.number, seat) for seat in range(5) if asked[seat].name == "heuristic:naive"]
    assert annotated == drawn


def test_a_mixture_or_its_member_is_collected():
    match = {"table": agents.mixture({"random": 1, RAIDER: 1}, name="crowd"), "seats": {0: "heuristic"}, "games": 10}
    rows = experiments.match("bang", **match)
    for name, kept in (("crowd", rows.filter(agent="crowd")), ("random", rows.filter(member="random"))):
        episodes = experiments.collect("bang", agent=name, **match)
        seats = set(zip(episodes.games.tolist(), episodes.seats.tolist(), strict=True))
        assert seats == set(kept.select("game", "seat").rows())


@pytest.mark.parametrize("trains_exploiter", [False, True])
@pytest.mark.parametrize("role", [None, "law", "outlaw:one"])
def test_self_play_keeps_a_fixed_partner_in_its_role(role, trains_exploiter):
    opponents = {"self": 1, "exploiter": 1, "heuristic": 1}
    settings = Settings("bang", {"players": 5}, role=role, seats={"deputy": RAIDER}, opponents=opponents, mixing=0.5)
    arena = RolloutCollector(settings, players=5)._arena
    rows = np.arange(settings.games_at_once)
    arena.deal(rows, seeds=rows)
    seating = draw_seating(settings, arena.tables, rows, np.random.default_rng(0), trains_exploiter)

    rules = arena.tables.rules
    roles = rules.roles(arena.tables.states)
    assert ((seating == settings.co_players.index(RAIDER)) == (roles == rules.role_number("deputy"))).all()
    is_learners = seating == arena.tables.caller
    if role == "law":
        assert is_learners[roles == rules.role_number("sheriff")].all()
    if role == "outlaw:one" and trains_exploiter:
        assert (is_learners.sum(axis=1) == 1).all()


def test_self_play_trains_one_outlaw_beside_a_partner_and_resumes_only_with_it(renegade, tmp_path):
    pytest.importorskip("torch")
    changes = " ".join(f"--set {name}={value}" for name, value in (TINY | TINY_NETWORK).items())
    code, _, errors = renegade(f"train bang --players 5 --role outlaw:one --seat outlaw=random --out run {changes}")
    assert code == 0, errors
    assert read_settings("run/settings.toml")["seats"] == {"outlaw": "random"}
    assert pl.read_parquet("run/evaluations.parquet")["role"].to_list() == ["outlaw:one"]

    code, _, errors = renegade("train bang --resume run --steps 600 --seat outlaw=heuristic")
    assert code == 2
    assert "seats" in errors
    code, _, errors = renegade("train bang --resume run --steps 600")
    assert code == 0, errors


def test_a_partner_from_the_test_pool_labels_the_policy(tmp_path):
    pytest.importorskip("torch")
    with pytest.warns(UserWarning, match="held out"):
        policy = experiments.train(
            "bang", out=tmp_path, role="law", seats={"deputy": "test:mole"}, **TINY, **TINY_NETWORK
        )
    with pytest.warns(UserWarning, match="trained only as law"):
        assert experiments.score("bang", policy, pool="validation", deals=2).training["saw_test_pool"]


def test_sb3_trains_on_a_side(renegade):
    pytest.importorskip("sb3_contrib")
    changes = " ".join(f"--set {name}={value}" for name, value in TINY.items())
    code, _, errors = renegade(f"train bang --algo sb3 --role law --seat outlaw:one=random --out run {changes}")
    assert code == 0, errors
    assert pl.read_parquet("run/evaluations.parquet")["role"].to_list() == ["law"]


def test_a_partial_score_has_the_whole_scores_games_and_says_that_it_is_partial(tmp_path):
    arguments = {"pool": "validation", "deals": 4}
    whole = experiments.score("bang", "random", **arguments)
    experiments.score("bang", "random", role="law", out=tmp_path / "law.json", **arguments)
    law = experiments.read_score(tmp_path / "law.json")

    assert law.scenarios.equals(whole.scenarios.filter(pl.col("role").is_in(["sheriff", "deputy"])))
    assert "partial" in repr(law)
    assert not whole.is_partial
    for difference in (whole.minus(law), law.minus(whole)):
        assert difference.role == "law"
        assert difference.games == law.games
        assert not difference.results.any()
    with pytest.raises(ValueError, match="only as law"):
        law.minus(experiments.score("bang", "random", role="outlaw:one", **arguments))


def test_the_command_keeps_a_partial_score_under_its_own_name(renegade):
    command = "score bang random --pool validation --deals 2 --role renegade --against heuristic"
    code, output, _ = renegade(command)
    assert code == 0
    assert "Partial: the agent played only as renegade" in output
    assert experiments.read_score("runs/scores/classic_v1/random-validation-renegade-2-deals.json").is_partial


@pytest.mark.parametrize(
    ("game", "seats", "message"),
    [
        ("bang", {"lawmen": "random"}, "Unknown role 'lawmen'.*The sides are: law, outlaws"),
        ("bang", {"outlaw:two": "random"}, "'outlaw:one' means one of its seats"),
        ("bang", {(): "random"}, "at least one role"),
        ("bang", {("sheriff", 2): "random"}, "Unknown role 2"),
        ("bang", {"law": "random", ("sheriff", "deputy"): RAIDER}, "given an agent twice"),
        ("bang", {"law": "random", "deputy+renegade": RAIDER}, "share a role"),
        ("million", {"law": "random"}, "nobody keeps a role"),
    ],
)
def test_a_wrong_place_is_refused(game, seats, message):
    with pytest.raises(ValueError, match=message):
        experiments.match(game, seats=seats, games=1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"role": "deputy", "seats": {"Deputy": "random"}}, "is the learner's"),
        ({"role": "law", "seats": {"sheriff": "random", "deputy": "random"}}, "has no seat"),
        ({"seats": {"deputy": "self"}}, "fixed agents"),
        ({"seats": {"expert": 2}}, "must map roles"),
        ({"opponents": {"deputy": "expert"}}, "belongs in `seats`"),
    ],
)
def test_wrong_partners_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        Settings("bang", **settings)


@pytest.mark.parametrize(
    ("arguments", "message"), [({"role": 2}, "names no role"), ({"role": "law", "exploit": True}, "every role")]
)
def test_a_wrong_partial_score_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        experiments.score("bang", "random", **arguments)
    with pytest.raises(ValueError, match="cannot be split by role"):
        experiments.score("million", "random", **arguments)
