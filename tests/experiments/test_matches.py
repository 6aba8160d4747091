import json

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import agents
import bang_env
import experiments
from tabletop.testing import knowledge
from tests import OUR_GAMES, SAMPLES

SIDE_OF_ROLE = {"sheriff": "law", "deputy": "law", "outlaw": "outlaws", "renegade": "renegade"}


class Careful:
    """Aims at nobody if it can avoid it."""

    def act(self, turn):
        harmless = [move for move in turn.legal_moves if move.target is None]
        return turn.rng.choice(harmless or turn.legal_moves)


def test_rows_describe_the_games_that_their_seeds_deal():
    rows = experiments.match("bang", players=6, seats={"outlaw": "random", 0: "heuristic:naive"}, games=50, seed=3)
    assert rows.shape[0] == 300
    assert rows.columns[:5] == ["game", "seat", "role", "agent", "won"]
    for row in rows.iter_rows(named=True):
        dealt = bang_env.new_game(seed=row["seed"], players=6).snapshot()["players"][row["seat"]]
        assert row["role"] == dealt["role"]
        assert row["character"] == dealt["character"]
        if row["seat"] == 0:
            assert row["agent"] == "heuristic:naive"
        elif row["role"] == "outlaw":
            assert row["agent"] == "random"
        else:
            assert row["agent"] == "heuristic"
        assert row["won"] == (row["outcome"] == SIDE_OF_ROLE[row["role"]])
        assert row["won"] == (row["reward"] == 1)
        assert (row["eliminated_turn"] is None) == (row["elimination_order"] is None)


def test_an_edition_has_its_own_names_and_the_classic_roles():
    rows = experiments.match("bang", edition="walking_dead", seats={"Renegade": "random", "leader": "random"}, games=5)
    assert set(rows.select("role", "classic_role", "agent").rows()) == {
        ("leader", "sheriff", "random"),
        ("survivor", "deputy", "heuristic"),
        ("savior", "outlaw", "heuristic"),
        ("loner", "renegade", "random"),
    }


@pytest.mark.parametrize("game", OUR_GAMES)
def test_a_games_rows_do_not_depend_on_the_others(game):
    seats = {1: Careful, 2: "random"}
    few = experiments.match(game, seats=seats, games=3, seed=5)
    many = experiments.match(game, seats=seats, games=9, seed=5)
    other_seed = experiments.match(game, seats=seats, games=3, seed=6)
    assert_frame_equal(few, many.filter(pl.col("game") < 3))
    assert not few.equals(other_seed)


def test_a_bot_gets_its_seats_knowledge_and_every_event():
    """The bot plays every seat, and keeps a game of its own in step to compare with."""
    game = bang_env.new_game(seed=8)

    class Mirror:
        encoder = "history"
        worlds_that_differed = 0

        def act(self, turn):
            while len(game.legal_moves()) == 1:
                game.apply(game.legal_moves()[0])
            truth = knowledge(game, turn.seat)
            assert turn.view == truth["view"]
            assert turn.events == truth["events"]
            assert turn.legal_moves == game.legal_moves()
            assert turn.observation.tolist() == truth["history"]
            assert turn.mask.tolist() == truth["mask"]
            assert turn.resample().view(turn.seat) == turn.view
            if turn.world.snapshot() != game.snapshot():
                self.worlds_that_differed += 1
            move = agents.choose("heuristic", game, 0)
            game.apply(move)
            return move

    bot = Mirror()
    experiments.match("bang", table=bot, games=1, seed=8)
    assert len(game.events()) > 256
    assert bot.worlds_that_differed > 50


def test_an_oracle_sees_everything_and_is_labelled():
    class Peeker(Careful):
        encoder = "oracle"

        def act(self, turn):
            assert turn.world.snapshot()["players"][1]["role"] == "renegade"
            return super().act(turn)

    rows = experiments.match("bang", seats={0: Peeker}, games=5, roles=["sheriff", "renegade", "outlaw", "outlaw"])
    assert rows["agent"][0] == "oracle:Peeker"


def test_a_class_gets_an_instance_for_each_seat_of_each_game():
    seats = {}

    class Remembering(Careful):
        def act(self, turn):
            character = turn.view["players"][turn.seat]["character"]
            seats.setdefault(self, set()).add((turn.seat, character))
            return super().act(turn)

    experiments.match("bang", table=Remembering, games=3, max_turns=12)
    assert len(seats) == 15
    assert all(len(each) == 1 for each in seats.values())


def test_a_bot_file_may_have_a_bom_and_crlf_and_is_read_again_after_an_edit(tmp_path):
    file = tmp_path / "my bot.PY"
    results = []
    for index in (0, -1):
        file.write_bytes(f"\ufeffclass Bot:\r\n  def act(self, turn): return turn.legal_moves[{index}]\r\n".encode())
        results.append(experiments.match("bang", seats={"sheriff": f"{file}:Bot"}, games=3)["decisions"].to_list())
    assert results[0] != results[1]
    with pytest.raises(ValueError, match="Did you mean 'Bot'"):
        experiments.match("bang", table=f"{file}:Bott")
    file.write_text("class Bot(:")
    with pytest.raises(ValueError, match="failed to load: SyntaxError"):
        experiments.match("bang", table=f"{file}:Bot")


def test_a_bots_illegal_move_names_the_bot_and_the_game():
    class Cheat:
        def act(self, turn):
            return "play bang 9"

    with pytest.raises(ValueError, match=r"agent Cheat, in seat \d of the game with seed 7.*illegal move"):
        experiments.match("bang", table=Cheat, games=1, seed=7)


def test_two_objects_of_one_class_keep_their_own_names():
    rows = experiments.match("bang", table=Careful(), seats={0: Careful()}, games=1, max_turns=3)
    assert rows["agent"].to_list() == ["Careful#1", *["Careful"] * 4]


def test_a_comparison_is_the_difference_on_the_same_deals():
    def outlaws_win(agent):
        rows = experiments.match("bang", seats={"outlaw": agent}, games=600, seed=2)
        return (rows.filter(seat=0)["outcome"] == "outlaws").cast(float)

    comparison = experiments.compare("bang", "heuristic", "heuristic:naive", role="outlaw", games=600, seed=2)
    result = comparison.row(0, named=True)
    first = outlaws_win("heuristic")
    second = outlaws_win("heuristic:naive")
    expected = experiments.paired_difference(first - second)
    assert [result[key] for key in ("difference", "low", "high", "games")] == pytest.approx(list(expected))
    assert result["first_rate"] == pytest.approx(first.mean())
    assert result["second_rate"] == pytest.approx(second.mean())


def test_an_agent_does_not_differ_from_itself():
    assert experiments.compare("bang", "heuristic", agents.heuristic(), games=200)["difference"].to_list() == [0] * 4


def test_the_streamed_report_agrees_with_the_rows():
    arguments = {"players": 8, "games": 4500, "seats": {"deputy": "random"}, "max_turns": 40}
    report = experiments.summarise_match("bang", **arguments)
    rows = experiments.match("bang", **arguments)
    streamed = sorted(report["by_role"], key=str)
    for role_rate, expected in zip(streamed, experiments.win_rates(rows).to_dicts(), strict=True):
        assert role_rate == pytest.approx(expected)
    assert report["truncation_rate"] > 0
    assert report["truncation_rate"] == pytest.approx((rows["outcome"] == "truncated").mean())


def test_results_keep_their_rows_and_settings(tmp_path):
    file = tmp_path / "new folder" / "rows [1].parquet"
    rows = experiments.match("bang", games=600, seed=1, official=True, out=file)
    assert_frame_equal(experiments.read_results(file), rows)
    head = experiments.read_header(file)
    assert head["format_version"] == 1
    assert head["env_id"] == "bang_v1"
    assert head["seed"] == 1
    assert head["options"]["official"] is True
    assert list(file.parent.iterdir()) == [file]

    rows.write_parquet(file, metadata={"renegade-rl": json.dumps(head | {"rules_hash": "edited"})})
    with pytest.warns(UserWarning, match="different version of the rules"):
        assert_frame_equal(experiments.read_results(file), rows)
    file.write_bytes(file.read_bytes()[:-20])
    with pytest.raises(ValueError, match="damaged"):
        experiments.read_results(file)


@pytest.mark.filterwarnings("ignore:.*different version of the rules")
def test_files_of_format_version_1_still_open():
    rows = experiments.read_results(SAMPLES / "results_v1.parquet")
    assert len(rows) == 15
    assert rows["won"].dtype == pl.Boolean
    # This policy's bias favours low actions, so it always makes the first legal move.
    game = bang_env.new_game(seed=0)
    while not game.is_over:
        assert agents.choose(SAMPLES / "policy_v1.safetensors", game) == game.legal_moves()[0]
        game.apply(np.random.default_rng(0).choice(game.legal_actions()))


def test_an_encoder_may_be_set_in_init():
    class Historian(Careful):
        def __init__(self):
            self.encoder = "history"

        def act(self, turn):
            shapes.add(turn.observation.shape)
            return super().act(turn)

    shapes = set()
    experiments.match("bang", table=Historian, games=1, max_turns=2)
    assert shapes == {(841 + 64 * 5,)}


def test_the_games_of_several_table_sizes_are_counted_apart():
    rows = pl.concat(experiments.match("bang", players=players, games=20) for players in (4, 5))
    assert experiments.win_rates(rows).filter(role="sheriff")["games"].item() == 40
