"""Pictures of the table, and the window."""

import copy
import sys

import numpy as np
import pytest
from PIL import ImageColor

import agents
import bang_env
import million_env
from tabletop.core.board import Act, Card, Gauge, Row
from tabletop.rendering.canvas import Box
from tabletop.rendering.picture import HEIGHT, WIDTH, draw, fit_rows, picture, scene_of, seat_boxes
from tabletop.testing import Variant
from tests import OUR_GAMES
from tests.processes import run_python

SHERIFF = "#E69F00"
DEPUTY = "#0072B2"
OUTLAW = "#D55E00"
RENEGADE = "#009E73"


def pixels(box):
    return np.s_[round(box.top) : round(box.bottom), round(box.left) : round(box.right)]


def area_of(colour, frame):
    return (frame == ImageColor.getrgb(colour)).all(axis=2).sum()


def cards_in(panel, label):
    return next(row.cards for row in panel.rows if row.label == label)


def duel_game():
    players = [
        {"role": "sheriff", "hand": ["duel", "beer"], "table": ["barrel"]},
        {"role": "outlaw", "life": 2, "hand": ["missed"]},
        {"role": "renegade"},
        {"role": "deputy"},
        {"role": "outlaw", "life": 0},
    ]
    return bang_env.from_position({"players": players})


def test_a_scene_of_bang_tells_the_table():
    game = duel_game()
    game.apply(next(move for move in game.legal_moves() if move.card == "duel" and move.target == 1))
    scene = scene_of(game)
    assert scene.act.card.name == "duel"
    assert scene.act.seat == 0
    assert scene.act.target == 1
    assert [card.name for card in cards_in(scene.panels[0], "table")] == ["barrel"]
    assert [card.name for card in cards_in(scene.panels[0], "hand")] == ["beer"]
    assert scene.panels[1].gauge == Gauge("life", 2, 4, "life 2/4")
    assert [seat.role_card.is_hollow for seat in scene.panels] == [False, True, True, True, False]
    assert [seat.is_mover for seat in scene.panels] == [False, True, False, False, False]
    assert [seat.is_in for seat in scene.panels] == [True, True, True, True, False]


def test_a_grey_card_is_hollow_until_it_is_ready_and_a_walker_is_marked():
    variant = Variant("bang", {"edition": "walking_dead", "expansion": True, "walkers": True, "players": 8})
    waiting = walkers = 0
    for game in variant.moments([0], every=10):
        for seat, player in zip(scene_of(game).panels, game.view(0)["players"], strict=True):
            hollow = {card.name.replace(" ", "_") for card in cards_in(seat, "table") if card.is_hollow}
            assert not hollow & set(player["ready"])
            assert bool(cards_in(seat, "status")) == (player["walker"] and player["in_play"])
            waiting += len(hollow)
            walkers += len(cards_in(seat, "status"))
    assert waiting > 0
    assert walkers > 0


def test_a_scene_of_millions_tells_the_talk():
    game = million_env.new_game(0, players=4)
    while not any(move.verb == "promise" for move in game.legal_moves()):
        game.apply(game.legal_moves()[0])
    seat = game.current_seat
    promise = next(move for move in game.legal_moves() if move.verb == "promise")
    game.apply(promise)
    assert scene_of(game).act == Act(Card(f"promise ${promise.amount}M"), seat, promise.target)
    game.apply("accept")
    seats = scene_of(game).panels
    assert [card.name for card in cards_in(seats[seat], "owes")] == [f"${promise.amount}M to seat {promise.target}"]
    assert not seats[promise.target].is_in
    assert [each.role_card.name for each in seats] == [player["role"] for player in game.snapshot()["players"]]
    assert all(each.role_card.is_hollow for each in seats)


def test_each_seat_has_the_colour_of_its_role_and_no_other():
    frame = np.array(picture(duel_game()))
    colours = [SHERIFF, OUTLAW, RENEGADE, DEPUTY, OUTLAW]
    for box, colour in zip(seat_boxes(5), colours, strict=True):
        assert {each for each in colours if area_of(each, frame[pixels(box)]) > 100} == {colour}


@pytest.mark.parametrize("players", range(2, 9))
def test_seats_lie_apart_and_inside_the_picture(players):
    covered = np.zeros((HEIGHT, WIDTH), int)
    boxes = [box.grown(5) for box in seat_boxes(players)]
    for box in boxes:
        covered[pixels(box)] += 1
    assert covered.max() == 1
    assert covered.sum() == players * boxes[0].width * boxes[0].height


def test_a_crowded_seat_stays_in_its_box_and_counts_what_it_leaves_out():
    rows = [
        Row("table", [Card(f"grey card {n}") for n in range(20)]),
        Row("hand", [Card(f"card {n % 40}") for n in range(90)]),
    ]
    scene = scene_of(duel_game())
    crowded = scene._replace(panels=[scene.panels[0]._replace(rows=rows), *scene.panels[1:]])
    changed = (np.array(draw(scene)) != np.array(draw(crowded))).any(axis=2)
    assert changed.any()
    assert changed.sum() == changed[pixels(seat_boxes(5)[0])].sum()

    _, placed = fit_rows(Box(0, 0, 246, 114), rows)
    texts = [item.name for _, item in placed if isinstance(item, Card)]
    assert len(texts) < 110
    assert sum(cards_counted_by(text) for text in texts) == 110


def cards_counted_by(text):
    """3 for `3 more` and for `beer x3`, and 1 for `beer`."""
    if text.endswith(" more"):
        return int(text.removesuffix(" more"))
    _, _, count = text.partition(" x")
    return int(count or 1)


@pytest.mark.parametrize("game", OUR_GAMES)
def test_the_single_seat_env_draws_its_game(game):
    env = agents.single_seat_env(game, render_mode="rgb_array")
    env.reset(seed=0)
    first = env.render()
    env.step(env.action_masks().argmax())
    assert first.shape == (HEIGHT, WIDTH, 3)
    assert first.dtype == np.uint8
    assert np.array_equal(env.render(), picture(env.game))
    assert not np.array_equal(env.render(), first)


def test_human_mode_shows_the_picture_until_its_window_is_closed(monkeypatch, capsys):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    pygame = pytest.importorskip("pygame")
    capsys.readouterr()
    for env in (bang_env.env(render_mode="human"), agents.single_seat_env("bang", render_mode="human")):
        env.metadata = env.metadata | {"render_fps": 1000}
        env.reset(seed=0)
        env.step(env.game.legal_actions()[0])
        on_screen = pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1)
        assert np.array_equal(on_screen, picture(env.game))
        assert copy.deepcopy(env).game.snapshot() == env.game.snapshot()
        env.close()
        assert not pygame.display.get_init()
        env.reset(seed=0)
        pygame.event.post(pygame.event.Event(pygame.QUIT))
        env.render()
        env.render()
        assert not pygame.display.get_init()
    assert capsys.readouterr().out == ""


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
@pytest.mark.parametrize("missing", ["display", "answer from the display", "pygame"])
def test_human_mode_prints_where_it_cannot_open_a_window(missing, monkeypatch, capsys, tmp_path):
    if missing == "pygame":
        monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
        monkeypatch.setitem(sys.modules, "pygame", None)
    else:
        for name in ("SDL_VIDEODRIVER", "DISPLAY", "WAYLAND_DISPLAY"):
            monkeypatch.delenv(name, raising=False)
    if missing == "answer from the display":
        monkeypatch.setenv("WAYLAND_DISPLAY", str(tmp_path / "no-such-socket"))
    env = bang_env.env(render_mode="human")
    env.reset(seed=0)
    assert capsys.readouterr().out == env.game.render() + "\n"


def test_the_games_import_nothing_to_draw_with():
    assert run_python("import sys, bang_env, million_env; print({'PIL', 'pygame'} & set(sys.modules))") == "set()\n"
