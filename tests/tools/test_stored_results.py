import pytest

from tools import stored_results


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "bans.csv").write_text(
        "ban,stage,difference,low,high,verdict\n"
        "quiet,before,-0.127,-0.146,-0.107,holds\n"
        "quiet,after,0.006,-0.003,0.014,not shown\n"
    )
    return tmp_path


BEFORE = "\N{MINUS SIGN}12.7 (\N{MINUS SIGN}14.6 to \N{MINUS SIGN}10.7)"
AFTER = "+0.6 (\N{MINUS SIGN}0.3 to +1.4) n.s."


def test_a_table_has_a_column_for_each_level(folder):
    table = stored_results.table(folder, "bans", down=["ban"], across="stage")
    assert table.headings == ["ban", "before", "after"]
    assert table.rows == [["quiet", BEFORE, AFTER]]


def test_a_heading_gives_one_column_of_estimates(folder):
    table = stored_results.table(folder, "bans", down=["stage"], heading="cost")
    assert table.headings == ["stage", "cost"]
    assert table.rows == [["before", BEFORE], ["after", AFTER]]


def test_selecting_no_rows_is_an_error(folder):
    with pytest.raises(ValueError, match="no rows"):
        stored_results.one_figure(folder, "bans", where={"ban": "loud"})


def test_two_rows_for_one_cell_are_an_error(folder):
    with pytest.raises(ValueError, match="several rows"):
        stored_results.table(folder, "bans", down=["ban"], heading="cost")
