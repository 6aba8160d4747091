"""No result is destroyed by a later one that takes its name."""

import io
from pathlib import Path

import pytest

import agents
import experiments


@pytest.fixture(autouse=True)
def in_a_fresh_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_results(variant):
    experiments.match("million", games=3, seed=variant, out="out")


def write_record(variant):
    experiments.match("million", games=3, seed=variant, record="out")


def write_one_game(variant):
    experiments.match("million", games=3, out="rows")
    experiments.play_again("rows", variant).save("out")


def write_comparison(variant):
    experiments.compare("million", "heuristic", "random", games=3, seed=variant, out="out")


def write_transcript(variant):
    model = agents.TextAgent(lambda prompt: "Move: 1", name="first")
    experiments.match("million", seats={0: model}, games=1, seed=variant, quick=True, transcript="out")


def write_episodes(variant):
    experiments.collect("million", games=2, seed=variant).save("out")


def write_score(variant):
    experiments.score("million", "heuristic", pool="validation", deals=2 + variant).write(Path("out"))


def write_merged(variant):
    experiments.summarise_match("million", games=3, seed=variant, shard="0/1", out=f"shard{variant}")
    experiments.merge_results([f"shard{variant}"], "out")


def write_trace(variant):
    experiments.trace("million", games=2, seed=variant, out="out")


def snapshot(name):
    path = Path(name)
    return path.read_bytes() if path.is_file() else {file.name: file.read_bytes() for file in path.iterdir()}


@pytest.mark.parametrize(
    "write",
    [
        write_results,
        write_record,
        write_one_game,
        write_comparison,
        write_transcript,
        write_episodes,
        write_score,
        write_merged,
        write_trace,
    ],
)
def test_other_games_are_kept_and_the_same_ones_replaced(write, capsys):
    write(0)
    write(0)
    assert not Path("out.1").exists()
    first = snapshot("out")
    capsys.readouterr()

    write(1)
    assert "out.1" in capsys.readouterr().err
    second = snapshot("out")
    write(2)
    assert snapshot("out.1") == first
    assert snapshot("out.2") == second
    assert snapshot("out") not in (first, second)


def test_a_kept_file_opens_like_any_other(renegade):
    bang = experiments.match("bang", games=20, out="rows.parquet")
    experiments.match("million", games=1, out="rows.parquet")
    assert experiments.read_results("rows.parquet.1").equals(bang)
    for deals in (2, 3):
        experiments.score("million", "heuristic", pool="validation", deals=deals, out="score.json")
    code, output, _ = renegade("score million score.json --against score.json.1")
    assert code == 0
    assert "the paired difference" in output


def test_a_users_own_files_stay_in_a_traces_folder():
    write_trace(0)
    Path("out/notes.txt").write_text("mine")
    write_trace(1)
    assert Path("out/notes.txt").read_text() == "mine"
    assert experiments.read_trace("out.1").settings["seed"] == 0


def play(renegade, monkeypatch, options, typed):
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    code, output, errors = renegade(f"play million --table heuristic --record games.jsonl {options}")
    assert code == 0
    return output + errors


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_play_adds_its_game_to_a_record(renegade, monkeypatch, encoding):
    play(renegade, monkeypatch, "--seed 1", "1\n" * 500)
    (first,) = experiments.read_records("games.jsonl")
    text = Path("games.jsonl").read_text().rstrip()
    Path("games.jsonl").write_text(text, encoding, newline="\r\n")  # as an editor may save it

    assert "--game 1" in play(renegade, monkeypatch, "--seed 2", "1\nquit\n")
    kept, added = experiments.read_records("games.jsonl")
    assert kept.moves == first.moves
    assert kept.outcome is not None
    assert added.seed == 2
    assert not Path("games.jsonl.1").exists()


def test_a_game_under_other_rules_starts_a_new_record(renegade, monkeypatch):
    play(renegade, monkeypatch, "--seed 1", "1\n" * 500)
    before = Path("games.jsonl").read_bytes()
    assert "games.jsonl.1" in play(renegade, monkeypatch, "--players 4", "quit\n")
    assert Path("games.jsonl.1").read_bytes() == before


def test_agents_with_similar_names_get_score_files_of_their_own(renegade):
    for name in ("runs/ppo/1", "runs/ppo-1"):
        Path(name).mkdir(parents=True)
        policy = agents.pretrained.pretrained_file(agents.games.rules_of("million"))
        Path(name, "policy.safetensors").write_bytes(policy.read_bytes())
        code, _, _ = renegade(f"score million {name} --pool validation --deals 2")
        assert code == 0
    scores = [experiments.read_score(file) for file in Path("runs/scores").rglob("*.json")]
    assert {score.agent for score in scores} == {"runs/ppo/1", "runs/ppo-1"}
