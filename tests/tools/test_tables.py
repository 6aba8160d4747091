import polars as pl
import pytest
import typer

from tools.tables import Table, read_table, report, write_missing


def thirds():
    yield pl.DataFrame({"value": [1 / 3]})
    yield pl.DataFrame({"value": [2 / 3]})


def test_a_reported_table_is_printed_and_stored(tmp_path, capsys):
    table = Table(["job", "time"], [["a match", "27 s"]])
    report("Large jobs", table, tmp_path / "table.json")
    assert "27 s" in capsys.readouterr().out
    assert read_table(tmp_path / "table.json") == table


def test_a_missing_table_is_measured_and_rounded(tmp_path):
    write_missing([thirds], tmp_path)
    assert pl.read_csv(tmp_path / "thirds.csv")["value"].to_list() == [0.33333, 0.66667]


def test_a_stored_table_is_left_alone(tmp_path):
    (tmp_path / "thirds.csv").write_text("stored")
    write_missing([thirds], tmp_path)
    assert (tmp_path / "thirds.csv").read_text() == "stored"


def test_a_mistyped_table_is_refused_before_any_is_measured(tmp_path):
    with pytest.raises(typer.BadParameter, match="Unknown table 'thrids'"):
        write_missing([thirds], tmp_path, ["thirds", "thrids"])
    assert not list(tmp_path.iterdir())
