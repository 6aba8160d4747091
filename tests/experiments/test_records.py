"""Game records hold a match's games, read back in any spelling, and name the line at fault when damaged."""

import json
import random
import re
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import experiments
from agents.games import rules_of
from experiments.evaluation import driver, plans
from experiments.replay.load import play_again, read_record, read_records
from tabletop.play import game_records, record_lines, record_reader
from tests import SAMPLES

TABLES = [
    ("bang", {"players": 4}),
    ("bang", {"players": 8, "edition": "walking_dead", "expansion": True, "walkers": True}),
    ("million", {"players": 7, "official": True, "binding": False}),
]


class Dice:
    def act(self, turn):
        return turn.rng.choice(turn.legal_moves)


@pytest.fixture(scope="module")
def lines(tmp_path_factory):
    """The lines of a record of two games."""
    file = tmp_path_factory.mktemp("records") / "two.jsonl"
    experiments.match("bang", players=4, games=2, seed=1, record=file)
    return file.read_text().splitlines()


@pytest.fixture
def read(tmp_path):
    """Writes lines as a record file, and returns what its games mean."""

    def read_lines(lines, encoding="utf-8", newline="\n"):
        file = tmp_path / "record.jsonl"
        file.write_bytes("".join(line + newline for line in lines).encode(encoding))
        return [(each.seed, each.moves, each.outcome, each.rules.options) for each in read_records(file)]

    return read_lines


def changed(lines, number, **fields):
    """A copy in which the line with this number, counted from 1, has these fields."""
    copy = list(lines)
    copy[number - 1] = json.dumps(json.loads(lines[number - 1]) | fields)
    return copy


def closing_line(lines):
    """The number of the first game's closing line."""
    return next(number for number, line in enumerate(lines, 1) if "outcome" in line)


@pytest.mark.parametrize(("game", "options"), TABLES)
@pytest.mark.parametrize("seats", [{1: "random"}, {1: Dice}], ids=["compiled", "bot"])
def test_a_record_holds_the_games_of_the_rows_and_changes_none(tmp_path, game, options, seats):
    arguments = {"seats": seats, "games": 5, "seed": 3, **options}
    rows = experiments.match(game, **arguments, record=tmp_path / "games.jsonl", out=tmp_path / "rows.parquet")
    assert_frame_equal(rows, experiments.match(game, **arguments))
    assert_frame_equal(rows, experiments.read_results(tmp_path / "rows.parquet"))
    for record, theirs in zip(read_records(tmp_path / "games.jsonl"), rows.partition_by("game"), strict=True):
        assert record.number == theirs["game"][0]
        assert record.seed == theirs["seed"][0]
        assert record.outcome == theirs["outcome"][0]
        assert record.agents == theirs["agent"].to_list()
        assert len(record.moves) == theirs["decisions"][0]
        played = record.game()
        for row in theirs.iter_rows(named=True):
            assert played.tallies(row["seat"]).items() <= row.items()


@pytest.mark.slow
def test_workers_write_the_same_record(tmp_path, monkeypatch):
    monkeypatch.setattr(plans, "_SMALLEST_PART", 8)
    rows = [experiments.match("bang", games=40, workers=n, record=tmp_path / f"{n}.jsonl") for n in (1, 2)]
    assert_frame_equal(*rows)
    assert (tmp_path / "1.jsonl").read_bytes() == (tmp_path / "2.jsonl").read_bytes()
    assert rows[0]["decisions"].max() > 256  # so the arena had to make more room for moves


@pytest.mark.parametrize("at_first", ["games.jsonl", None])
def test_a_resumed_match_records_every_game(tmp_path, monkeypatch, at_first):
    monkeypatch.setattr(plans, "_SMALLEST_PART", 2)
    monkeypatch.chdir(tmp_path)
    play_rows = driver.play_rows

    def fails_from_game_4(plan, games, context):
        if games.start >= 4:
            raise ZeroDivisionError
        return play_rows(plan, games, context)

    with monkeypatch.context() as patch:
        patch.setattr(driver, "play_rows", fails_from_game_4)
        with pytest.raises(ZeroDivisionError):
            experiments.match("bang", games=6, out="rows.parquet", record=at_first)
    assert not Path("games.jsonl").exists()
    rows = experiments.match("bang", games=6, out="rows.parquet", record="games.jsonl")
    assert_frame_equal(rows, experiments.match("bang", games=6, record="whole.jsonl"))
    assert Path("games.jsonl").read_bytes() == Path("whole.jsonl").read_bytes()


@pytest.mark.filterwarnings("ignore:.*different version of the rules")
@pytest.mark.parametrize("game", ["bang", "million"])
def test_a_row_is_played_again_from_its_seed(renegade, game):
    seats = f"--seat renegade={SAMPLES / 'policy_v1.safetensors'}" if game == "bang" else "--seat 3=random"
    renegade(f"match {game} {seats} --seat 0=heuristic --games 8 --shard 1/2 --out rows.parquet --record all.jsonl")
    code, _, _ = renegade("replay rows.parquet --game 6 --record six.jsonl")
    assert code == 0
    again = read_record("six.jsonl")
    first = read_record("all.jsonl", 6)
    assert again.number == 6
    assert again.seed == first.seed
    assert again.agents == first.agents
    assert again.moves == first.moves
    assert Path("rows-6.html").is_file()
    _, _, errors = renegade("replay rows.parquet --game 2")
    assert "from 4 to 7, not 2" in errors
    _, _, errors = renegade("replay all.jsonl --game 2")
    assert "run from 4 to 7" in errors


def test_a_bot_must_be_given_again_and_must_play_alike(tmp_path):
    file = tmp_path / "rows.parquet"
    rows = experiments.match("bang", seats={"sheriff": Dice}, games=3, out=file)
    with pytest.raises(ValueError, match=r"'Dice' is neither built in.*--seat sheriff=AGENT"):
        play_again(file, 2)
    assert len(play_again(file, 2, seats={"Sheriff": Dice}).moves) == rows["decisions"][-1]
    with pytest.raises(ValueError, match="did not replay identically"):
        play_again(file, 2, seats={"sheriff": "heuristic"})


@pytest.mark.filterwarnings("ignore:.*different version of the rules")
@pytest.mark.parametrize("game", ["bang", "million"])
def test_records_of_format_version_1_still_open(game):
    record = read_record(SAMPLES / f"{game}_record_v1.jsonl")
    assert record.rules.env_id == f"{game}_v0"
    assert record.game().is_over


def test_other_spellings_read_like_a_clean_record(read, lines):
    printed = {"bang": "BANG!", "missed": "Missed!", "wells_fargo": "Wells Fargo", "cat_balou": "Cat Balou"}
    header, *games = lines
    games_text = "\n".join(games)
    for name, printed_name in printed.items():
        assert name in games_text
        games_text = games_text.replace(name, printed_name)
    as_printed = [header, *games_text.splitlines()]
    shouted = [re.sub(r'"[^"]*"', lambda text: text[0].upper(), line) for line in lines]

    clean = read(lines)
    assert read(as_printed) == clean
    assert read(shouted) == clean
    assert read(lines, newline=" \r\n\r\n") == clean
    assert read(lines, "utf-8-sig", "\r\n") == clean
    assert read(lines, "utf-16") == clean


def test_another_rules_hash_is_a_note(read, lines):
    with pytest.warns(UserWarning, match="different version of the rules"):
        assert read(changed(lines, 1, rules_hash="0123")) == read(lines)


def test_a_record_that_is_cut_anywhere_is_refused_at_its_last_line(tmp_path, lines):
    text = "\n".join(lines)
    file = tmp_path / "cut.jsonl"
    between_games = len("\n".join(lines[: closing_line(lines)])) + 1
    for size in [0, between_games, len(text) - 1, *random.Random(0).sample(range(len(text)), 30)]:
        file.write_text(text[:size])
        last_line = max(len(text[:size].splitlines()), 1)
        with pytest.raises(ValueError, match=rf"line {last_line}: .*cut short"):
            read_record(file)


@pytest.mark.parametrize(
    ("line", "fields", "message"),
    [
        (1, {"format_version": 2, "novelty": 1}, "format version 2: upgrade"),
        (1, {"format": "other"}, "not a game record"),
        (1, {"env_id": "bang_v9"}, "plays bang_v1"),
        (1, {"env_id": "bang"}, "plays bang_v1"),
        (1, {"env_id": "chess_v0"}, "Unknown game"),
        (1, {"options": {"players": 9}}, "players must be"),
        (1, {"options": {"self": 1}}, "Unknown option"),
        (1, {"games": 10**9}, "games must be a whole number from 1 to 100000"),
        (2, {"seed": -1}, "seed must be"),
        (2, {"agents": ["heuristic"]}, "one name for each of the"),
        (9, {"move": "play bang 7"}, "illegal move"),
        (9, {"move": 3}, "move must be text"),
        (9, {"seet": 3}, "Did you mean 'seat'"),
        (9, {"move": "x" * 70_000}, "at most 65,536 characters"),
    ],
)
def test_a_wrong_line_is_named(read, lines, line, fields, message):
    with pytest.raises(ValueError, match=rf"record.jsonl, line {line}: .*{message}"):
        read(changed(lines, line, **fields))


@pytest.mark.parametrize("block", [1, 50, 333])
def test_repeated_lines_are_checked_and_counted_like_any_other(read, lines, block, monkeypatch, tmp_path):
    clean = read(lines)
    monkeypatch.setattr(record_lines, "_BLOCK", block)
    assert read(lines) == clean

    legal_moves = read_record(tmp_path / "record.jsonl", 1).game(-1).legal_moves()
    last_move = len(lines) - 1
    mover = json.loads(lines[last_move - 1])["seat"]
    earlier_moves = [json.loads(line) for line in lines[2 : closing_line(lines) - 1]]
    anothers = next(move for move in earlier_moves if move["seat"] != mover)
    with pytest.raises(ValueError, match=rf"line {last_move}: .*but seat {mover} is to move"):
        read(changed(lines, last_move, **anothers))
    illegal = next(move for move in earlier_moves if move["seat"] == mover and move["move"] not in legal_moves)
    with pytest.raises(ValueError, match=rf"line {last_move}: .*illegal move"):
        read(changed(lines, last_move, **illegal))


def test_words_that_are_said_twice_are_read_twice(read, lines, tmp_path):
    spoken = [re.sub(r'("move": "\w+")', r'\1, "say": "Hello"', line) for line in lines]
    read([re.sub(r', "checksum": "\w+"', "", line) for line in spoken])
    said = sum(len(record.talk) for record in read_records(tmp_path / "record.jsonl"))
    assert said == sum("Hello" in line for line in spoken) > 20


def test_an_edit_that_leaves_every_move_legal_is_caught_unless_it_is_meant(read, lines):
    end = closing_line(lines)
    with pytest.raises(ValueError, match=rf"line {end}: The game's outcome is given as 'nobody'"):
        read(changed(lines, end, outcome="nobody"))
    renamed = changed(lines, 2, agents=["mine"] * 4)
    other_options = [lines[0].replace('"max_turns": 500', '"max_turns": 499'), *lines[1:]]
    for edited in (renamed, other_options):
        with pytest.raises(ValueError, match=rf"line {end}: The checksum differs"):
            read(edited)
    without_checksums = [re.sub(r', "checksum": "\w+"', "", line) for line in renamed]
    assert read(without_checksums) == read(lines)
    with pytest.raises(ValueError, match=rf"line {len(lines) + 1}: .*the file goes on"):
        read(lines + lines)


def test_the_limits_hold_for_reading_and_writing(read, lines, tmp_path, monkeypatch):
    header, deal, move, *_ = lines
    with pytest.raises(ValueError, match=r"line 50003: A game has at most 50,000 moves"):
        read([header, deal] + [move] * 60_000)
    with pytest.raises(ValueError, match="at most 100,000 games"):
        experiments.match("bang", games=100_001, record=tmp_path / "many.jsonl")
    monkeypatch.setattr(record_reader, "MAX_BYTES", 100)
    with pytest.raises(ValueError, match="a record has at most 100"):
        read(lines)
    for limit in ("MAX_BYTES", "MAX_MOVES"):
        monkeypatch.setattr(game_records, limit, 10)
        with pytest.raises(ValueError, match=r"would exceed 10 bytes|a record holds 10"):
            experiments.match("bang", games=1, record=tmp_path / "many.jsonl")
    assert [file.name for file in tmp_path.iterdir()] == ["record.jsonl"]


JUNK = [
    None,
    True,
    -1,
    2**63,
    10**400,
    0.5,
    float("nan"),
    "",
    "\ud800",
    "\0",
    "end",
    [],
    [[]],
    [None] * 4,
    {},
    {"": []},
]


def damaged(data, rng):
    """A record with one random fault, in its bytes, its lines or one value."""
    lines = data.splitlines(keepends=True)
    at = rng.choice([0, 0, 1, len(lines) - 1, rng.randrange(len(lines))])
    fields = json.loads(lines[at])
    byte = rng.randrange(len(lines[at]))
    inner = fields.get("options", fields) if rng.random() < 0.5 else fields
    match rng.randrange(8):
        case 0:  # one wrong byte
            lines[at] = lines[at][:byte] + rng.randbytes(1) + lines[at][byte + 1 :]
        case 1:  # a line is lost, doubled or nonsense
            lines[at] = rng.choice([b"", lines[at] * 2, b"[" * 50_000, b"1" * 5000, b"null\n", b'{"a": 1, "A": 1}\n'])
        case 2:  # a line is moved
            lines.insert(rng.randrange(len(lines)), lines.pop(at))
        case 3:  # a key is missing
            del inner[rng.choice(list(inner))]
            lines[at] = f"{json.dumps(fields)}\n".encode()
        case _:  # a value is junk
            inner[rng.choice(list(inner))] = rng.choice(JUNK)
            lines[at] = f"{json.dumps(fields)}\n".encode()
    return b"".join(lines)


@pytest.mark.filterwarnings("ignore:.*different version of the rules")
@pytest.mark.parametrize("game", ["bang", "million"])
def test_a_damaged_record_gives_an_error_with_a_line_or_the_same_game(tmp_path, game):
    sample = SAMPLES / f"{game}_record_v1.jsonl"
    file = tmp_path / "damaged.jsonl"
    rng = random.Random(game)
    whole = read_record(sample)
    errors = []
    for _ in range(300):
        file.write_bytes(damaged(sample.read_bytes(), rng))
        try:
            record = read_record(file)
        except ValueError as error:
            errors.append(str(error))
        else:
            assert record.seed == whole.seed
            assert record.moves == whole.moves
            assert record.rules.options == whole.rules.options
    assert len(errors) > 250
    for error in errors:
        assert re.search(r"damaged.jsonl, line \d+: ", error)
        assert len(error) < 1500


@pytest.mark.filterwarnings("ignore:.*different version of the rules")
def test_results_without_the_bots_columns_open_and_merge(renegade):
    assert experiments.read_results(SAMPLES / "results_v1.parquet")["fallbacks"].sum() == 0
    for shard in (0, 1):
        renegade(f"match bang --games 4 --shard {shard}/2 --out {shard}.parquet")
    metadata = {"renegade-rl": json.dumps(experiments.read_header("0.parquet"))}
    pl.read_parquet("0.parquet").drop("bot_calls", "fallbacks").write_parquet("0.parquet", metadata=metadata)
    _, merged_report, _ = renegade("merge 0.parquet 1.parquet --out all.parquet")
    _, whole_report, _ = renegade("match bang --games 4")
    assert merged_report == whole_report
    assert experiments.read_results("all.parquet")["bot_calls"].to_list() == [None] * 10 + [0] * 10
    assert play_again("0.parquet", 1).rules.options == rules_of("bang").options


@pytest.mark.parametrize(("start", "cause"), [("\ufeff", "byte-order mark"), (None, "first line, with its seed")])
def test_a_damaged_first_line_of_a_game_names_its_cause(start, cause, tmp_path):
    file = tmp_path / "games.jsonl"
    experiments.match("million", games=1, record=file)
    header, deal, *rest = file.read_text("utf-8").splitlines(keepends=True)
    file.write_text("".join([header, "" if start is None else start + deal, *rest]), "utf-8")
    with pytest.raises(ValueError, match=f"line 2: .*{cause}"):
        experiments.trace(file)


def test_editing_a_records_position_does_not_change_later_reads(tmp_path):
    file = tmp_path / "games.jsonl"
    position = {"players": [{"role": role} for role in ("sheriff", "outlaw", "outlaw", "renegade")]}
    experiments.match("bang", positions=[position], games=1, record=file)
    experiments.read_record(file).position["players"][0]["note"] = 1
    assert "note" not in experiments.read_record(file).position["players"][0]
