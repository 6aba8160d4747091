"""The optional peers of `renegade bench`, and its headline."""

import json
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from experiments.speed import report, rows, suite

STORED = Path(__file__).parents[2] / "docs/results/speed/bench.json"
_COUNT_DECISIONS = """
from experiments.speed.batched_peers import LOOPS
from experiments.speed.rows import BatchedPeer
burst = LOOPS[{peer.package!r}]({peer!r}._replace(size=64))
print(burst() + burst())
"""


def test_a_missing_peer_is_left_out_with_a_note(monkeypatch, capsys):
    monkeypatch.setattr(suite, "find_spec", lambda package: None)
    assert suite.batched_peer_loops() == {}
    notes = capsys.readouterr().err
    assert "pgx is left out" in notes
    assert "pip install envpool" in notes


@pytest.mark.parametrize("fastest", [rows.BATCHED_PEERS[0].row, rows.BATCHED_PEERS[-1].row, rows.EIGHTS_LISTS])
def test_the_batch_is_compared_with_the_fastest_peer(fastest):
    figures = json.loads(STORED.read_bytes())
    rates = figures["rates"]
    rates[rows.PEER] |= dict.fromkeys(rows.OBSERVING_PEERS, 1000) | {fastest: 2_000_000}
    rates["BANG!"]["compact batch"] = 3_000_000
    assert f"1.50 times as many as the fastest peer that gives observations ({fastest})" in report.headline(figures)
    tables = report.result_tables(figures)
    assert tables["peers"].rows[0][:3] == [fastest, "2,000,000", "1.50x"]
    assert {peer for row, peer, *_ in tables["rates"].rows if row.endswith("batch")} == {fastest}


@pytest.mark.slow
@pytest.mark.parametrize("peer", rows.BATCHED_PEERS, ids=lambda peer: peer.row)
def test_a_batched_peer_counts_its_decisions(peer):
    if find_spec(peer.package) is None:
        pytest.skip(f"{peer.package} is not installed")
    # In a process of its own, because the peers' threads would make this one unsafe to fork.
    printed = subprocess.check_output([sys.executable, "-c", _COUNT_DECISIONS.format(peer=peer)])
    steps = 2 * 10 * 64
    if peer.game == "LeducHoldem-v1":  # a game has 2 to 8 decisions, and then a step that only deals
        assert 2 / 3 * steps <= int(printed) <= 0.9 * steps
    elif peer.game == "leduc_holdem" and peer.dealt_share:  # games that end together have to wait for their deals
        assert 0.7 * steps <= int(printed) < steps
    else:
        assert 0.9 * steps <= int(printed) <= steps
