import pytest

from tools import stored_results


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "bans.csv").write_text(
        "ban,stage,difference,low,high,verdict\n"
        "quiet,before,-0.1265,-0.146,-0.107,holds\n"
        "quiet,after,0.006,-0.003,0.014,not shown\n"
    )
    return tmp_path


def test_a_table_has_a_column_for_each_level_or_one_under_a_heading(folder):
    headings, (row,) = stored_results.table(folder, "bans", ["ban"], "stage")
    assert (headings, row[2]) == (["ban", "before", "after"], "+0.6 (\N{MINUS SIGN}0.3 to +1.4) n.s.")
    headings, rows = stored_results.table(folder, "bans", ["stage"], heading="cost")
    assert (headings, [cells[1] for cells in rows]) == (["stage", "cost"], row[1:])


def test_rows_that_are_missing_or_share_a_cell_are_errors(folder):
    with pytest.raises(ValueError, match="no rows"):
        stored_results.one_figure(folder, "bans", {"ban": "loud"})
    with pytest.raises(ValueError, match="several rows"):
        stored_results.table(folder, "bans", ["ban"], heading="cost")
