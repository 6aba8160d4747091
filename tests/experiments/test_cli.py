import importlib
import json
import pkgutil
import shlex

import pytest

import experiments
from experiments import commands, settings_files
from experiments.commands.flags import game_options
from experiments.speed import loops


def test_match_prints_json_and_writes_rows(renegade):
    line = "match bang --edition walking_dead --expansion --walkers --players 6 --seat loner=random --games 300"
    code, printed, _ = renegade(f"{line} --out rows.parquet --json")
    assert code == 0
    report = json.loads(printed)
    rows = experiments.read_results("rows.parquet")
    assert len(rows) == 1800
    assert report["options"]["walkers"] is True
    assert [row["role"] for row in report["by_role"]] == ["leader", "survivor", "savior", "loner"]
    loner = report["by_role"][3]
    assert loner["agent"] == "random"
    assert loner["win_rate"] == pytest.approx(rows.filter(role="loner")["won"].mean())
    assert f"{loner['low']:.1%} to {loner['high']:.1%}" in renegade(line).printed


def test_million_reports_wins_by_agent_and_seat_and_takes_by_role(renegade):
    code, printed, _ = renegade("match million --table random --seat 0=heuristic --games 200 --no-binding")
    assert code == 0
    for title in ("Win rate by agent", "Win rate by seat", "Survival rate by role", "Mean take by role", "Truncated"):
        assert title in printed


def test_compare_takes_a_games_flags_before_or_after_the_agents(renegade):
    before = renegade("compare bang --official --players 4 heuristic random --games 200 --json").printed
    assert before == renegade("compare bang heuristic random --players=4 --games 200 --json --official").printed
    assert [row["role"] for row in json.loads(before)] == ["sheriff", "outlaw", "renegade"]
    assert "first minus second" in renegade("compare million heuristic random --games 50").printed


def test_merge_reports_on_the_whole(renegade):
    for shard in (0, 1):
        renegade(f"match bang --games 100 --shard {shard}/2 --out {shard}.parquet")
    merged = renegade("merge 0.parquet 1.parquet --out all.parquet")
    whole = renegade("match bang --games 100")
    assert merged.printed == whole.printed


@pytest.mark.slow
def test_a_trained_folder_is_an_agent_and_its_name_stays_text(renegade):
    assert renegade("train bang --algo sb3 --role renegade --steps 10 --players 4 --out '[red]run'").code == 0
    assert "[red]run" in renegade("match bang --players 4 --seat 'renegade=[red]run' --games 20").printed


@pytest.mark.slow
def test_bench_measures_every_path_for_every_game(renegade, monkeypatch):
    read_settings = settings_files.read_settings
    match = loops.match

    def settings_with_few_games(path):
        return read_settings(path) | {"games_at_once": 16}

    def match_of_few_games(*arguments, **keywords):
        return match(*arguments, **keywords | {"games": 4})

    monkeypatch.setattr(settings_files, "read_settings", settings_with_few_games)
    monkeypatch.setattr(loops, "match", match_of_few_games)
    monkeypatch.setattr("experiments.speed.rows.BATCHED_PEERS", [])  # test_speed.py has those
    code, printed, errors = renegade("bench --rounds 1 --seconds 0.001 --no-starts --json")
    assert code == 0, errors
    figures = json.loads(printed)
    assert [len(paths) for paths in figures["rates"].values()] == [4, 19, 19, 19]
    assert all(rate > 0 for paths in figures["rates"].values() for rate in paths.values())
    assert max(figures["bytes"].values()) < 4096


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("match bang --players 9", "players must be a whole number from 4 to 8, not 9"),
        ("match bang --players five", "not 'five'"),
        ("match bang --players", "--players needs a value"),
        ("match bang --playrs 5", "Did you mean '--players'"),
        ("match bang --game 5", "Did you mean '--games'"),
        ("match bang --without dynamit", "Did you mean 'dynamite'"),
        ("match bang --seat renegade=heurstic", "Did you mean 'heuristic'"),
        ("match bang --seat renegade", "ROLE=AGENT"),
        ("match bang random", "Unexpected argument 'random'"),
        ("match bang --out .", "is a folder"),
        ("match bang --shard 3/2 --out x.parquet", "A shard is I/N"),
        ("match bang --shard 1/2", "needs an output file"),
        ("match bang --ray nowhere", "Cannot reach a Ray cluster"),
        ("match bnag", "Did you mean 'bang'"),
        ("match million --seat driver=random", "nobody keeps a role"),
        ("match million --loot-deck [{", "not valid JSON"),
        ("compare bang random --players 4", "two agents"),
        ("train bang --algo sb", "Did you mean 'sb3'"),
        ("train bang --role renegad", "Did you mean 'renegade'"),
        ("match bang --out x --record x", "cannot both be written"),
        ("match bang --record .", "is a folder"),
        ("replay missing.jsonl", "There is no file missing.jsonl"),
        ("play bang --as renegad", "Did you mean 'renegade'"),
        ("play bang --as 2 --seat 2=random", "every seat that you could take"),
        ("play million --as 5", "from 0 to 4"),
        ("play million --record .", "is a folder"),
        ("merge missing.parquet --out x.parquet", "no results file"),
    ],
)
def test_bad_input_gives_an_error_without_a_traceback(renegade, line, message):
    code, printed, errors = renegade(line)
    assert code == 2
    assert printed == ""
    assert message in errors
    assert "Traceback" not in errors


def test_flags_are_read_as_a_games_options():
    words = shlex.split("--official false --no-simplified --max-turns 9 --without duel,jail --without beer --walkers")
    assert game_options("bang", words) == {
        "official": False,
        "simplified": False,
        "max_turns": 9,
        "without": ["duel", "jail", "beer"],
        "walkers": True,
    }


def test_characters_none_means_no_powers(renegade):
    renegade("match bang --characters none --games 3 --out rows.parquet")
    assert set(experiments.read_results("rows.parquet")["character"]) == {"none"}


def test_a_whole_number_may_be_a_power_of_ten(renegade):
    report = json.loads(renegade("match bang --games 1e2 --seed 2e7 --max-turns 1e3 --players 4e0 --json").printed)
    assert report["games_played"] == 100
    assert report["seed"] == 20_000_000
    assert report["options"]["max_turns"] == 1000
    assert renegade("match bang --games 1.5").code == 2


@pytest.mark.parametrize(("game", "own", "other"), [("bang", "--bounty", "--laps"), ("million", "--laps", "--bounty")])
def test_help_lists_a_games_options(renegade, game, own, other):
    code, printed, _ = renegade(f"match {game} --help")
    assert code == 0
    assert own in printed
    assert other not in printed
    assert "--workers" in printed


def test_help_lists_the_commands_of_every_module(renegade):
    printed = renegade("--help").printed
    for found in pkgutil.iter_modules(commands.__path__):
        module = importlib.import_module(f"{commands.__name__}.{found.name}")
        if hasattr(module, "app"):
            for command in module.app.registered_commands:
                assert f" {command.name}  " in printed
