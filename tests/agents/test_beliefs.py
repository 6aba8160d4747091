"""Users' belief models in traces, replays and search, and resampling by beliefs."""

import json
import re
from collections import Counter

import numpy as np
import pytest

import agents
import bang_env
import experiments
import million_env
from agents.games import rules_of
from tabletop.play.turn import Turn
from tests.agents.test_strong_agents import midgame

SHERIFF, DEPUTY, OUTLAW, RENEGADE = range(4)
MODEL_FILE = """
import numpy as np

class Leaning:
    def beliefs(self, turns):
        return np.tile([0.1, 0.2, 0.3, 0.4], (len(turns), 5, 1))
"""


class ByPlace:
    """Is sure that place `p` has role `p % 4`, and keeps what it is shown."""

    encoder = "memory"

    def __init__(self, roles=4):
        self.roles = roles
        self.shown = []

    def beliefs(self, turns):
        self.shown.append(turns)
        return np.tile(np.eye(self.roles)[np.arange(5) % 4], (len(turns), 1, 1))


class Giving:
    def __init__(self, change):
        self.change = change

    def beliefs(self, turns):
        return self.change(np.full((len(turns), 5, 4), 0.25))


def thoughts_in(page):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page.read_text("utf-8"))[1])["thoughts"]


@pytest.fixture(scope="module")
def record_file(tmp_path_factory):
    file = tmp_path_factory.mktemp("records") / "game.jsonl"
    experiments.match("bang", table="expert", games=1, record=file)
    return file


def test_a_trace_turns_places_into_seats_and_marks_each_seats_first_decision():
    model = ByPlace()
    trace = experiments.trace("bang", games=6, beliefs=model)
    believed = trace.beliefs.select("sheriff", "deputy", "outlaw", "renegade").to_numpy().argmax(1)
    places = (trace.beliefs["target"] - trace.beliefs["seat"]).to_numpy() % 5
    assert np.array_equal(believed, places % 4)

    seen = set()
    for turns in model.shown:
        assert turns.is_first.tolist() == [slot not in seen for slot in turns.slots.tolist()]
        seen.update(turns.slots.tolist())
    assert len(seen) == trace.beliefs.select("game", "seat").n_unique()


def test_a_trace_of_a_search_has_the_beliefs_that_the_search_was_given():
    direct = experiments.trace("bang", games=2, beliefs=ByPlace).beliefs
    assert experiments.trace("bang", games=2, beliefs=agents.with_search("expert", ByPlace)).beliefs.equals(direct)


@pytest.mark.slow
def test_a_model_in_a_file_gives_the_same_trace_on_workers(tmp_path):
    (tmp_path / "model.py").write_text(MODEL_FILE)
    name = f"{tmp_path / 'model.py'}:Leaning"
    alone = experiments.trace("bang", games=3, beliefs=name).beliefs
    assert alone["renegade"].unique().to_list() == pytest.approx([0.4])
    assert experiments.trace("bang", games=3, beliefs=name, workers=2, out=tmp_path / "trace").beliefs.equals(alone)


@pytest.mark.parametrize(("game", "roles"), [("bang", 4), ("million", 5)])
def test_a_model_is_shown_the_same_whatever_is_hidden(game, roles):
    for seed in range(4):
        played = midgame(game, seed, 20)
        shown = []
        for world in (played, played.resample(played.current_seat, 5)):
            model = ByPlace(roles)
            agents.choose(agents.with_search("expert", model, budget=10), world, seed)
            (turns,) = model.shown
            shown.append({name: value.tolist() for name, value in vars(turns).items() if isinstance(value, np.ndarray)})
        assert shown[0] == shown[1]
        assert shown[0]["observations"] == [played.with_encoder("memory").observe(played.current_seat).tolist()]


def test_a_model_cannot_ask_for_the_oracle():
    model = ByPlace()
    model.encoder = "oracle"
    with pytest.raises(ValueError, match="cannot be oracle"):
        experiments.trace("bang", games=1, beliefs=model)


def test_the_page_shows_a_models_beliefs_beside_the_players_own_outputs(record_file, tmp_path):
    record = experiments.read_record(record_file)
    thoughts = thoughts_in(experiments.write_replay(record, tmp_path / "page.html", beliefs=ByPlace()))
    for step, thought in thoughts.items():
        mover, _ = record.moves[int(step)]
        assert np.argmax(thought["beliefs"], 1).tolist() == [(seat - mover) % 5 % 4 for seat in range(5)]
        assert thought["believer"] == "ByPlace"
        assert thought["agent"] == "expert"


def test_the_command_takes_a_model_in_a_file(record_file, tmp_path, renegade):
    (tmp_path / "model.py").write_text(MODEL_FILE)
    assert renegade(f"replay {record_file} --beliefs model.py:Leaning --out page.html").code == 0
    assert {thought["beliefs"][0][3] for thought in thoughts_in(tmp_path / "page.html").values()} == {0.4}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda probs: probs[:, :4], r"\[row, place, role\] in shape \(\d+, 5, 4\), and have shape \(\d+, 4, 4\)"),
        (lambda probs: probs[0], r"have shape \(5, 4\)"),
        (lambda probs: None, "and are None"),
        (lambda probs: [[1], [1, 2]], "not one array"),
        (lambda probs: probs * np.nan, "hold NaN"),
        (np.log, "negative number"),
        (lambda probs: probs * 2, "sum to 2"),
        (lambda probs: probs * np.inf, "sum to inf"),
    ],
)
def test_bad_beliefs_are_refused_everywhere(change, message, record_file, tmp_path):
    model = Giving(change)
    message = f"The beliefs of Giving .*{message}"
    with pytest.raises(ValueError, match=message):
        experiments.trace("bang", games=2, beliefs=model)
    with pytest.raises(ValueError, match=message):
        experiments.match("bang", table=agents.with_search("expert", model), games=2)
    with pytest.raises(ValueError, match=message):
        experiments.write_replay(experiments.read_record(record_file), tmp_path / "page.html", beliefs=model)


@pytest.mark.parametrize("beliefs", ["random", object(), np.ones((5, 4)), lambda turns: None])
def test_what_has_no_beliefs_is_refused(beliefs):
    with pytest.raises(ValueError, match="has no beliefs about roles"):
        experiments.trace("bang", games=1, beliefs=beliefs)
    with pytest.raises(ValueError, match="has no beliefs about roles"):
        experiments.match("bang", table=agents.with_search("expert", beliefs), games=1)


def shares_of_roles(game, seat, beliefs, draws=600):
    """How often each place has each role in resampled games."""
    counts = np.zeros_like(beliefs)
    for seed in range(draws):
        world = game.resample(seat, seed, beliefs=beliefs)
        roles = np.roll(world.rules.current_roles(world.states)[0], -seat)
        counts[np.arange(len(roles)), roles] += 1
    return counts / draws


def test_resampled_roles_follow_the_beliefs_although_they_depend_on_each_other():
    game = bang_env.new_game(seed=3, players=5)
    beliefs = np.array([[1, 0, 0, 0], [0, 0.7, 0.2, 0.1], [0, 0.1, 0.8, 0.1], [0, 0.2, 0.6, 0.2], [0, 0, 0.4, 0.6]])
    # Weighting by the product of these would give place 1 the Deputy in 0.87 of the deals.
    assert shares_of_roles(game, game.current_seat, beliefs) == pytest.approx(beliefs, abs=0.07)


def test_resampled_roles_follow_the_beliefs_where_each_seat_chooses_its_own():
    game = million_env.new_game(seed=0, players=5)
    chosen_by = []
    for _ in range(4):
        chosen_by.append(game.current_seat)
        game.apply(game.legal_actions()[0])
    assert len(set(chosen_by)) == 4
    beliefs = np.tile([0.6, 0.3, 0.1, 0, 0], (5, 1))
    assert shares_of_roles(game, game.current_seat, beliefs, 400)[1:] == pytest.approx(beliefs[1:], abs=0.08)


def test_even_beliefs_favour_no_deal_and_leave_known_roles_alone():
    game = bang_env.new_game(seed=3, players=5)
    turn = Turn(game, np.random.default_rng(0))
    worlds = [turn.resample(beliefs=np.full((5, 4), 0.25)) for _ in range(480)]
    assert all(world.view(turn.seat) == turn.view for world in worlds)
    counts = Counter(game.rules.roles(world.states).tobytes() for world in worlds)
    assert len(counts) == 12
    assert max(counts.values()) < 65
    assert min(counts.values()) > 20


@pytest.mark.parametrize("game", ["bang", "million"])
def test_resampling_by_beliefs_keeps_no_trace_of_the_truth(game):
    roles = len(rules_of(game).all_role_names)
    for seed in range(6):
        played = midgame(game, seed, 20)
        seat = played.current_seat
        beliefs = np.random.default_rng(seed).dirichlet(np.ones(roles), 5)
        first = played.resample(seat, 7, beliefs=beliefs)
        second = played.resample(seat, 1).resample(seat, 7, beliefs=beliefs)
        assert first.states.tobytes() == second.states.tobytes()


def test_certain_beliefs_fix_the_roles_or_are_refused():
    game = bang_env.new_game(seed=3, players=5)
    seat = game.current_seat
    certain = np.eye(4)[[SHERIFF, RENEGADE, OUTLAW, DEPUTY, OUTLAW]]
    assert np.array_equal(shares_of_roles(game, seat, certain, 5), certain)
    for impossible in ([SHERIFF, RENEGADE, RENEGADE, DEPUTY, OUTLAW], [SHERIFF, SHERIFF, OUTLAW, DEPUTY, OUTLAW]):
        with pytest.raises(ValueError, match="a probability of 0 to every deal"):
            game.resample(seat, 0, beliefs=np.eye(4)[impossible])
    with pytest.raises(ValueError, match=r"\[place, role\] in shape \(5, 4\), and have shape \(1, 5, 4\)"):
        game.resample(seat, 0, beliefs=certain[None])
