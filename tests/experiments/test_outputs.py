"""No output replaces other work, and any name will do."""

import json
import os
import resource
import signal
import threading
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import experiments
from agents.games import rules_of
from agents.network.files import read_policy, write_policy
from agents.network.hashes import file_hash
from agents.pretrained import pretrained_file
from experiments.frame_files import write_csv
from experiments.plots import plot_win_rates
from experiments.studies import pages, run_study
from tabletop.inputs import files
from tabletop.inputs.outputs import fresh_folder
from tabletop.jit.cache import cache_folder

BOT = "class Bot:\n    def act(self, turn):\n        return turn.legal_actions[0]\n"
TRAIN = "train million --algo selfplay --steps 200 --set games_at_once=8 --set evaluation_games=0 --workers 1"


def everything(folder):
    """The contents of every file under a folder."""
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def outputs(renegade):
    """The names of four files of different kinds."""
    renegade("match million --games 4 --out rows.parquet --record games.jsonl")
    renegade("replay games.jsonl --out page.html")
    Path("bot.py").write_text(BOT)
    return ["rows.parquet", "games.jsonl", "page.html", "bot.py"]


@pytest.mark.parametrize(
    ("line", "own"),
    [
        ("match million --games 2 --out", "rows.parquet"),
        ("match million --games 2 --record", "games.jsonl"),
        ("merge source.parquet --out", "rows.parquet"),
        ("replay source.parquet --out", "page.html"),
        ("replay source.parquet --out new.html --record", "games.jsonl"),
        ("play million --record", "games.jsonl"),
    ],
)
def test_an_output_replaces_its_own_kind_with_a_notice_and_no_other(
    renegade, outputs, tmp_path, monkeypatch, line, own
):
    monkeypatch.setattr("builtins.input", lambda prompt: "quit")
    renegade("match million --games 3 --seed 1 --out source.parquet")
    before = everything(tmp_path)
    for name in set(outputs) - {own}:
        code, _, errors = renegade(f"{line} {name}")
        assert code == 2
        assert everything(tmp_path) == before
        assert f"{name} exists, and is a file of another kind" in errors
    code, _, errors = renegade(f"{line} {own}")
    assert code == 0
    assert errors.count("already holds") == (0 if line.startswith("play") else 1)
    assert Path(own).read_bytes() != before[tmp_path / own]


def test_scores_figures_episodes_and_policies_are_guarded_alike(tmp_path, capsys):
    rules = rules_of("million")
    rates = experiments.win_rates(experiments.match("bang", games=4))
    weights, _ = read_policy(pretrained_file(rules), rules)
    writers = {
        "a.json": lambda path: experiments.score("million", "random", deals=2, out=path),
        "b.png": lambda path: plot_win_rates(rates, "agent", "", path),
        "c.pdf": lambda path: plot_win_rates(rates, "agent", "", path),
        "d.npz": experiments.collect("million", games=1).save,
        "e.safetensors": lambda path: write_policy(path, weights, rules, "flat", "seats"),
    }
    for name, write in writers.items():
        path = tmp_path / name
        path.write_text("{my notes}")
        with pytest.raises(ValueError, match="another kind"):
            write(path)
        assert path.read_text() == "{my notes}"
        path.write_text("")
        write(path)
        assert "replaced" not in capsys.readouterr().err
        write(path)
        assert f"{path} already holds" in capsys.readouterr().err


def test_an_output_has_one_writer_at_a_time(tmp_path):
    out = tmp_path / "rows.parquet"
    errors = []

    def second():
        try:
            experiments.match("million", games=2, seed=1, out=out)
        except ValueError as error:
            errors.append(str(error))

    class Slow:
        def act(self, turn):
            if not errors:
                thread = threading.Thread(target=second)
                thread.start()
                thread.join()
            return turn.legal_actions[0]

    rows = experiments.match("million", seats={0: Slow()}, games=2, out=out)
    assert "Another run is writing" in errors[0]
    assert experiments.read_results(out).equals(rows)
    assert list(tmp_path.iterdir()) == [out]


def test_a_file_is_flushed_before_it_is_renamed_and_a_link_is_written_through(tmp_path, monkeypatch):
    link = tmp_path / "link"
    target = tmp_path / "elsewhere" / "rows.parquet"
    link.symlink_to(target)
    experiments.match("million", games=2, out=link)
    assert link.is_symlink()
    assert len(experiments.read_results(target)) == 10
    flushed_sizes = []
    target_sizes = []

    def note_sizes(descriptor):
        flushed_sizes.append(os.fstat(descriptor).st_size)
        target_sizes.append(target.stat().st_size)

    monkeypatch.setattr(os, "fsync", note_sizes)
    old_size = target.stat().st_size
    with files.replacing(link) as scratch:
        scratch.write_text("new")
    assert flushed_sizes[0] == len("new")
    assert target_sizes[0] == old_size  # the file is flushed before the rename
    assert target_sizes[1] == len("new")  # and its folder after it


@pytest.mark.parametrize("name", ["~/a", "~nobody-at-all", "[a]*?", "x" * 230, "é", "s3:b #%20"], ids=range(6))
def test_any_name_will_do(tmp_path, monkeypatch, renegade, name):
    home = tmp_path / "home"
    home.mkdir()
    monkeypatch.setenv("RENEGADE_CACHE_DIR", str(cache_folder()))
    monkeypatch.setenv("HOME", str(home))
    record = f"{name}1"
    page = f"{name}2"
    merged = f"{name}3"
    rows = experiments.match("million", games=2, out=name, record=record)
    assert experiments.read_results(name).equals(rows)
    assert len(list(experiments.read_records(record))) == 2
    for line in (f"replay '{name}'", f"replay '{record}' --out '{page}'", f"merge '{name}' --out '{merged}'"):
        code, _, _ = renegade(line)
        assert code == 0
    assert len(everything(tmp_path)) == 5
    assert not Path("~").exists()


@pytest.mark.parametrize(("name", "cause"), [("x" * 255, "File name too long"), (os.fsdecode(b"\xff"), "is not UTF-8")])
@pytest.mark.parametrize("flag", ["--out", "--record"])
def test_a_name_that_cannot_be_used_is_refused_before_any_game(renegade, tmp_path, flag, name, cause):
    Path("bot.py").write_text(BOT.replace("return", "open('calls', 'a').close()\n        return"))
    code, _, errors = renegade(f"match million --games 2 --seat 0=bot.py:Bot {flag} '{name}'")
    assert code == 2
    assert cause in errors
    assert list(everything(tmp_path)) == [tmp_path / "bot.py"]


@contextmanager
def files_of_at_most(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


@pytest.mark.parametrize("flag", ["--out", "--record"])
def test_a_disk_without_room_is_a_plain_error_and_spares_the_old_file(renegade, flag):
    renegade(f"match million --games 1 {flag} kept")
    before = Path("kept").read_bytes()
    with files_of_at_most(4000):
        code, _, errors = renegade(f"match million --games 200 {flag} kept")
    assert code == 2
    assert Path("kept").read_bytes() == before
    assert "File too large: 'kept" in errors
    assert "Traceback" not in errors


def test_seeds_survive_a_reader_that_rounds_numbers(renegade):
    def rounded(text):
        return json.loads(text, parse_int=lambda digits: int(float(digits)))

    seed = 2**60 + 1
    _, printed, _ = renegade(f"match million --games 3 --seed {seed} --json --record g.jsonl --out r.parquet")
    assert int(rounded(printed)["seed"]) == seed
    assert experiments.read_header("r.parquet")["seed"] == seed
    stored_header = pl.read_parquet_metadata("r.parquet")["renegade-rl"]
    assert int(rounded(stored_header)["seed"]) == seed
    lines = [rounded(line) for line in Path("g.jsonl").read_text().splitlines()]
    Path("g.jsonl").write_text("\n".join(map(json.dumps, lines)))
    seeds = experiments.read_results("r.parquet").filter(seat=0)["seed"].to_list()
    assert [record.seed for record in experiments.read_records("g.jsonl")] == seeds
    assert max(seeds) > 2**53


def test_a_policys_hash_follows_its_weights(tmp_path):
    rules = rules_of("million")
    weights, _ = read_policy(pretrained_file(rules), rules)
    other_weights = weights | {"table.bias": weights["table.bias"] + np.float32(1)}

    def written(name, tensors, progress):
        return write_policy(tmp_path / name, tensors, rules, "flat", "seats", progress=progress)

    original = written("original", weights, progress="1")
    twin = written("twin", weights, progress="1")
    relabelled = written("relabelled", weights, progress="2")
    changed = written("changed", other_weights, progress="1")
    assert twin.read_bytes() == original.read_bytes()
    assert file_hash(relabelled) == file_hash(original)
    assert file_hash(changed) != file_hash(original)


@pytest.mark.slow
def test_train_leaves_other_settings_alone(renegade, tmp_path):
    for text in ("# mine\ngame = 'million'\n", "not TOML", "study = 'roles'\n"):
        Path("settings.toml").write_text(text)
        for line in (f"{TRAIN} --out .", "exploit million random --steps 100 --games 2 --out ."):
            code, _, errors = renegade(line)
            assert code == 2
            assert "does not belong to this run" in errors
            assert everything(tmp_path) == {tmp_path / "settings.toml": text.encode()}
    code, _, _ = renegade(f"{TRAIN} --out run --resume run")  # as for a run that was killed before it wrote anything
    assert code == 0
    assert fresh_folder(Path("new")) != fresh_folder(Path("new"))


@pytest.mark.slow
def test_a_study_that_is_stopped_while_it_draws_reuses_its_games(renegade, tmp_path, monkeypatch, request):
    earlier = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # under nohup it would be ignored
    request.addfinalizer(lambda: signal.signal(signal.SIGHUP, earlier))
    Path("bot.py").write_text(BOT.replace("return", "open('calls', 'a').write('.')\n        return"))
    Path("own.toml").write_text("agents = ['random', 'bot.py:Bot']\ngames = 60\n")
    with monkeypatch.context() as patch:
        patch.setattr(pages, "save_figure", lambda *_: signal.raise_signal(signal.SIGHUP))
        code, _, errors = renegade("study ladder --settings own.toml --quick --out study")
    assert code == 128 + signal.SIGHUP, errors
    assert errors.startswith("Note: own.toml names bot.py, which will now be run")
    all_calls = len(Path("calls").read_text())
    Path("calls").unlink()
    assert run_study("ladder", "study", "own.toml", quick=True).exists()
    assert len(Path("calls").read_text()) < all_calls / 4  # a few games show that the bot is the same
    code, _, errors = renegade("replay study/rows.parquet")
    assert code == 2
    assert "is a table of a study" in errors


def test_a_game_that_is_too_long_is_refused_before_it_is_played_again(renegade, monkeypatch):
    renegade("match million --games 1 --out rows.parquet")
    monkeypatch.setattr("tabletop.play.game_records.MAX_MOVES", 10)
    monkeypatch.setattr("experiments.commands.replays.play_again", None)
    code, _, errors = renegade("replay rows.parquet")
    assert code == 2
    assert "a record or a replay holds at most 10" in errors


def test_users_text_stays_text_in_a_terminal_and_a_spreadsheet(renegade, tmp_path):
    Path("\x1b[2Jbot.py").write_text(BOT)
    for bot in ("Bot", "Missing"):
        _, printed, errors = renegade(f"match million --games 2 --seat '0=\x1b[2Jbot.py:{bot}'")
        assert "\x1b[2J" not in printed + errors
        assert "\\x1b[2J" in printed + errors
    names = ["=1+1", "@a", " -b", "plain"]
    write_csv(tmp_path / "a.csv", pl.DataFrame({"a": names, "b": pl.Series(names, dtype=pl.Enum(names)), "c": -1}))
    written = pl.read_csv(tmp_path / "a.csv")
    escaped = ["'=1+1", "'@a", "' -b", "plain"]
    assert written.to_dict(as_series=False) == {"a": escaped, "b": escaped, "c": [-1] * 4}


def test_a_file_that_only_mentions_a_format_is_of_another_kind(renegade):
    Path("bot.py").write_text('CONF = {"format": "renegade-record"}')
    _, _, errors = renegade("match million --games 1 --record bot.py")
    assert "another kind" in errors


def test_ctrl_c_before_any_move_keeps_the_old_record(renegade, monkeypatch):
    renegade("match million --games 3 --record games.jsonl")
    before = Path("games.jsonl").read_bytes()
    monkeypatch.setattr("builtins.input", lambda prompt: signal.raise_signal(signal.SIGINT))
    _, printed, _ = renegade("play million --record games.jsonl")
    assert "left as it was" in printed
    assert Path("games.jsonl").read_bytes() == before
