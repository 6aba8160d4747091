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


@pytest.mark.parametrize("game", ["bang", "million"])
def test_episodes_are_the_real_choices_of_the_matchs_games(game, tmp_path):
    given = {"table": "pretrained", "seats": {0: "random", 1: Grabber}, "games": 6, "seed": 9}
    rows = experiments.match(game, record=tmp_path / "games.jsonl", **given)
    episodes = experiments.collect(game, encoder="history", teacher=Grabber, oracle=True, **given)
    assert (
        list(zip(episodes.games[episodes.starts], episodes.seats[episodes.starts], strict=True))
        == rows.select("game", "seat").rows()
    )
    assert episodes.returns[episodes.starts] == pytest.approx(rows["reward"].to_numpy())
    assert np.count_nonzero(episodes.rewards) <= len(episodes.starts)
    expected = []
    for record in experiments.read_records(tmp_path / "games.jsonl"):
        for step, (position, (seat, move)) in enumerate(zip(record.positions(), record.moves, strict=False)):
            if len(position.legal_actions()) > 1:
                seen = [position.with_encoder(name).observe(seat).tobytes() for name in ("history", "oracle")]
                taught, mask = agents.choose(Grabber, position).action, position.action_mask(seat).tobytes()
                expected.append((record.number, seat, step, position.legal_action(move), taught, mask, *seen))
    numbers = episodes.games, episodes.seats, episodes.steps, episodes.actions, episodes.teacher_actions
    arrays = (map(np.ndarray.tobytes, each) for each in (episodes.masks, episodes.observations, episodes.oracle))
    found = [row for row in zip(*numbers, *arrays, strict=True) if sum(row[5]) > 1]
    assert found == sorted(expected)
    truth = rules_of(game).layout("oracle").decode(episodes.oracle)["all_roles"][:, :5]
    by_place = np.take_along_axis(episodes.roles, (episodes.seats[:, None] + np.arange(5)) % 5, 1)
    assert np.array_equal(np.where(truth.any(2), truth.argmax(2), -1), by_place)


def test_a_seat_without_a_choice_still_counts():
    given = {"games": 300, "max_turns": 2}
    episodes = experiments.collect("bang", role="renegade", teacher="heuristic", **given)
    assert (len(episodes.starts), (episodes.lengths == 1).sum() > 50) == (300, True)
    assert episodes.masks[np.arange(len(episodes)), episodes.actions].all()
    assert episodes.masks[np.arange(len(episodes)), episodes.teacher_actions].all()
    assert set(episodes.roles[np.arange(len(episodes)), episodes.seats]) == {episodes.role_names.index("renegade")}
    known_roles = rules_of("bang").layout("flat").decode(episodes.observations)["role"].sum((1, 2))
    assert set(known_roles[episodes.masks.sum(1) == 1]) == {2}  # its own and the Sheriff's


def test_compact_observations_come_with_their_scale(tmp_path):
    compact = experiments.Episodes.load(experiments.collect("million", games=3, dtype="uint8").save(tmp_path / "a.npz"))
    assert np.array_equal(compact.observations * compact.scale, experiments.collect("million", games=3).observations)


def test_shaping_is_paid_from_the_deal_to_the_end():
    def hurt(before, after):
        return after["damage_taken"] - before["damage_taken"]

    episodes, rows = experiments.collect("bang", games=30, reward=hurt), experiments.match("bang", games=30)
    assert episodes.returns[episodes.starts] == pytest.approx((rows["reward"] + rows["damage_taken"]).to_numpy())


@pytest.mark.slow
def test_workers_give_the_same_episodes():
    one, two = (experiments.collect("million", games=300, role=2, teacher="random", workers=n) for n in (1, 2))
    assert all(np.array_equal(value, getattr(two, name)) for name, value in vars(one).items())


def test_episodes_are_saved_without_pickle(tmp_path):
    episodes = experiments.collect("million", games=5, teacher="random")
    file = episodes.save(tmp_path / "episodes.data")
    loaded = experiments.Episodes.load(file)
    assert all(np.array_equal(value, getattr(loaded, name)) for name, value in vars(episodes).items())
    with np.load(file, allow_pickle=False) as archive:
        assert all(archive[name].dtype != object for name in archive)
    for data in (file.read_bytes()[:-200], b"", b"text"):
        file.write_bytes(data)
        with pytest.raises(ValueError, match="damaged"):
            experiments.Episodes.load(file)


def test_mistakes_are_named_before_the_games():
    for given, cause in (
        ({"encoder": "histry"}, "Did you mean 'history'"),
        ({"teacher": "nobody"}, "Unknown agent"),
        ({"role": "king"}, "king"),
        ({}, "do not fit in memory"),
    ):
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
