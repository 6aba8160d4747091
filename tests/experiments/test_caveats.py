"""What would spoil a figure is reported with it: random fallbacks, and games that were never finished."""

import dataclasses
from pathlib import Path

import pytest

import experiments
from tabletop.play.game_records import writing_records

MUTE = "mute.py:agent"


@pytest.fixture(autouse=True)
def a_model_that_never_answers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mute.py").write_text("import agents\nagent = agents.TextAgent(lambda prompt: '', retries=0, events=0)\n")


def test_a_score_reports_the_second_agents_fallbacks(renegade):
    printed = renegade(f"score million heuristic --against {MUTE} --pool validation --deals 2 --out s.json").printed
    mute = experiments.read_score("s-against.json")
    counts = f"{mute.fallbacks:,} of {mute.bot_calls:,} decisions"
    assert mute.fallbacks > 0
    assert f"About the second agent. Fallbacks: {counts}" in printed
    assert counts in repr(mute)
    assert counts in repr(experiments.read_score("s.json").minus(mute))


def test_a_comparison_reports_the_opponents_fallbacks(renegade):
    more = {"table": MUTE, "games": 2, "quick": True}
    fallbacks = sum(
        experiments.match("million", seats={0: agent}, **more)["fallbacks"].sum() for agent in ("heuristic", "random")
    )
    assert experiments.compare("million", "heuristic", "random", **more)["others_fallbacks"].item() == fallbacks
    printed = renegade(f"compare million heuristic random --table {MUTE} --games 2 --quick").printed
    assert f"Fallbacks of the other seats (seat 0): {fallbacks:,} of {fallbacks:,}" in printed


def test_a_function_says_so_too(capsys):
    fallbacks = experiments.trace("million", seats={0: MUTE}, games=1, quick=True).rows["fallbacks"].sum()
    assert f"{fallbacks} of the bots' {fallbacks} decisions were fallbacks" in capsys.readouterr().err


@pytest.mark.slow
def test_a_study_reports_fallbacks_in_seats_whose_rows_it_drops():
    settings = {"game": "million", "agents": ["heuristic", MUTE], "players": 4, "games": 5, "resamples": 20}
    report = experiments.run_study("ladder", "study", **settings)
    matches = [{"table": MUTE}, {"seats": {0: MUTE}}, {"table": MUTE, "seats": {0: "heuristic"}}]
    seed = experiments.read_header("study/rows.parquet")["settings"]["seed"]
    rows = [experiments.match("million", players=4, games=5, seed=seed, **agents) for agents in matches]
    fallbacks = sum(each["fallbacks"].sum() for each in rows)
    assert f"In {fallbacks} of their {fallbacks} decisions" in report.read_text()


def test_an_unfinished_game_enters_no_rate(capsys):
    rows = experiments.match("bang", games=8, record="all.jsonl")
    *finished, last = experiments.read_records("all.jsonl")
    quit_early = dataclasses.replace(last, moves=last.moves[:10], outcome=None, winners=[])
    with writing_records(Path("people.jsonl"), last.rules, 8, {}) as write:
        for record in [*finished, quit_early]:
            write(record.lines())

    traced = experiments.trace("people.jsonl").rows
    assert "1 of these 8 games are unfinished" in capsys.readouterr().err
    assert traced.filter(game=7)["won"].null_count() == 5
    without_it = rows.head(7 * 5)
    for statistic in (
        experiments.win_rates,
        experiments.survival_curves,
        lambda rows: experiments.means(rows, "turns", by="role"),
    ):
        with pytest.warns(UserWarning, match="1 unfinished game is left out"):
            found = statistic(traced)
        assert found.equals(statistic(without_it))


def test_a_record_keeps_its_fallbacks_and_statistics_mention_them():
    rows = experiments.match("million", seats={1: MUTE}, games=2, quick=True, record="games.jsonl")
    traced = experiments.trace("games.jsonl").rows
    assert traced["fallbacks"].to_list() == rows["fallbacks"].to_list()
    with pytest.warns(UserWarning, match=f"{rows['fallbacks'].sum()} moves were random fallbacks"):
        experiments.win_rates(traced)


@pytest.mark.parametrize("agents", [{"teacher": MUTE}, {"table": MUTE}])
def test_a_dataset_counts_its_random_moves(agents):
    with pytest.warns(UserWarning, match="random fallbacks"):
        episodes = experiments.collect("million", games=1, quick=True, **agents)
    assert episodes.settings["fallbacks"] == len(episodes)
