import dataclasses
from typing import NamedTuple

import numpy as np
import polars as pl
import pytest

import agents
import experiments
from agents.games import rules_of


class Grabber:
    """Reads its events, which a teacher must be given whole."""

    def act(self, turn):
        return turn.legal_actions[len(turn.events) % len(turn.legal_actions)]


class Choice(NamedTuple):
    game: int
    seat: int
    step: int
    action: int
    teacher_action: int
    mask: bytes
    observation: bytes
    oracle: bytes


def choices_in_record(record):
    """Each decision with more than one legal move, found by stepping through the game in Python."""
    for step, (position, (seat, move)) in enumerate(zip(record.positions(), record.moves, strict=False)):
        if len(position.legal_actions()) > 1:
            yield Choice(
                game=record.number,
                seat=seat,
                step=step,
                action=position.legal_action(move),
                teacher_action=agents.choose(Grabber, position).action,
                mask=position.action_mask(seat).tobytes(),
                observation=position.with_encoder("history").observe(seat).tobytes(),
                oracle=position.with_encoder("oracle").observe(seat).tobytes(),
            )


def choices_in_episodes(episodes):
    for row in np.flatnonzero(episodes.masks.sum(1) > 1):
        yield Choice(
            game=episodes.games[row],
            seat=episodes.seats[row],
            step=episodes.steps[row],
            action=episodes.actions[row],
            teacher_action=episodes.teacher_actions[row],
            mask=episodes.masks[row].tobytes(),
            observation=episodes.observations[row].tobytes(),
            oracle=episodes.oracle[row].tobytes(),
        )


def assert_same_episodes(first, second):
    for field in dataclasses.fields(first):
        assert np.array_equal(getattr(first, field.name), getattr(second, field.name)), field.name


@pytest.mark.parametrize("game", ["bang", "million"])
def test_episodes_are_the_real_choices_of_the_matchs_games(game, tmp_path):
    given = {"table": "pretrained", "seats": {0: "random", 1: Grabber}, "games": 6, "seed": 9}
    rows = experiments.match(game, record=tmp_path / "games.jsonl", **given)
    episodes = experiments.collect(game, encoder="history", teacher=Grabber, oracle=True, **given)

    assert episodes.games[episodes.starts].tolist() == rows["game"].to_list()
    assert episodes.seats[episodes.starts].tolist() == rows["seat"].to_list()
    assert episodes.returns[episodes.starts] == pytest.approx(rows["reward"].to_numpy())
    assert np.count_nonzero(episodes.rewards) <= len(episodes.starts)

    records = experiments.read_records(tmp_path / "games.jsonl")
    expected = [choice for record in records for choice in choices_in_record(record)]
    assert list(choices_in_episodes(episodes)) == sorted(expected)

    one_hot_roles = rules_of(game).layout("oracle").decode(episodes.oracle)["all_roles"][:, :5]
    oracles_roles = np.where(one_hot_roles.any(2), one_hot_roles.argmax(2), -1)
    seats_by_place = (episodes.seats[:, None] + np.arange(5)) % 5
    assert np.array_equal(np.take_along_axis(episodes.roles, seats_by_place, 1), oracles_roles)


def test_a_seat_without_a_choice_still_counts():
    episodes = experiments.collect("bang", role="renegade", teacher="heuristic", games=300, max_turns=2)
    rows = np.arange(len(episodes))
    assert len(episodes.starts) == 300
    assert (episodes.lengths == 1).sum() > 50
    assert episodes.masks[rows, episodes.actions].all()
    assert episodes.masks[rows, episodes.teacher_actions].all()
    assert set(episodes.roles[rows, episodes.seats]) == {episodes.role_names.index("renegade")}
    known_roles = rules_of("bang").layout("flat").decode(episodes.observations)["role"].sum((1, 2))
    assert set(known_roles[episodes.masks.sum(1) == 1]) == {2}  # its own and the Sheriff's


def test_compact_observations_come_with_their_scale(tmp_path):
    file = experiments.collect("million", games=3, dtype="uint8").save(tmp_path / "a.npz")
    compact = experiments.Episodes.load(file)
    usual = experiments.collect("million", games=3)
    assert np.array_equal(compact.observations * compact.scale, usual.observations)


def test_shaping_is_paid_from_the_deal_to_the_end():
    def hurt(before, after):
        return after["damage_taken"] - before["damage_taken"]

    episodes = experiments.collect("bang", games=30, reward=hurt)
    rows = experiments.match("bang", games=30)
    assert episodes.returns[episodes.starts] == pytest.approx((rows["reward"] + rows["damage_taken"]).to_numpy())


@pytest.mark.slow
def test_workers_give_the_same_episodes():
    one, two = (experiments.collect("million", games=300, role=2, teacher="random", workers=n) for n in (1, 2))
    assert_same_episodes(one, two)


def test_episodes_are_saved_without_pickle(tmp_path):
    episodes = experiments.collect("million", games=5, teacher="random")
    file = episodes.save(tmp_path / "episodes.data")
    assert_same_episodes(experiments.Episodes.load(file), episodes)
    with np.load(file, allow_pickle=False) as archive:
        assert all(archive[name].dtype != object for name in archive)
    for data in (file.read_bytes()[:-200], b"", b"text"):
        file.write_bytes(data)
        with pytest.raises(ValueError, match="damaged"):
            experiments.Episodes.load(file)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"encoder": "histry"}, "Did you mean 'history'"),
        ({"teacher": "nobody"}, "Unknown agent"),
        ({"role": "king"}, "king"),
        ({}, "do not fit in memory"),
    ],
)
def test_mistakes_are_named_before_the_games(given, cause):
    with pytest.raises(ValueError, match=cause):
        experiments.collect("bang", games=10**11, **given)


@pytest.mark.parametrize("route", ["pandas", "back in Polars", "indexed and nullable"])
def test_every_analysis_takes_rows_that_have_been_through_pandas(route, tmp_path):
    import pandas as pd
    from polars.testing import assert_frame_equal

    from experiments import plots

    rows = pl.concat(
        experiments.match("bang", table=table, seats={"renegade": agent}, games=40).with_columns(
            table=pl.lit(table), arm=pl.lit(agent)
        )
        for table in ("random", "heuristic")
        for agent in ("random", "heuristic")
    )
    rows.write_csv(tmp_path / "rows.csv")
    theirs = pd.read_csv(tmp_path / "rows.csv")
    assert theirs["eliminated_turn"].dtype == float
    if route == "back in Polars":
        theirs = rows.with_columns(pl.Series("eliminated_turn", theirs["eliminated_turn"].to_numpy()))
    elif route != "pandas":
        theirs = theirs.convert_dtypes().astype({"role": "category"}).set_index(["seed", "seat"])
    for analysis in (
        experiments.win_rates,
        lambda rows: experiments.rates(rows, "won", "role"),
        lambda rows: experiments.means(rows, "eliminated_turn", "role"),
        lambda rows: experiments.survival_curves(rows, "role"),
        lambda rows: experiments.paired_differences(rows, "win_share", "arm", "random", "role"),
        lambda rows: experiments.differences_from_rest(rows, "won", "seat"),
        lambda rows: experiments.fit_ratings(rows, 20).ratings,
    ):
        assert_frame_equal(analysis(theirs), analysis(rows), check_dtypes=False)
    curves = pd.DataFrame(experiments.survival_curves(theirs, "role").to_dict(as_series=False))
    assert len(plots.plot_survival(curves, "role").axes[0].lines) >= 4
