"""The results of `renegade bench` as tables."""

from typing import NamedTuple, TypeAlias

from experiments.evaluation.summary import print_table
from experiments.speed.rows import (
    AGAINST_PEERS,
    COSTS,
    FASTEST,
    OBSERVING_PEERS,
    ON_TWO_CORES,
    OWN_MODEL,
    PEER,
    SEARCH,
    SUBJECTS,
)
from tabletop.core.ruleset import Json

Rates: TypeAlias = dict[str, dict[str, float]]  # by subject and row

_FIRST_SUBJECT = next(iter(SUBJECTS))  # every subject has the same rows


class ResultTable(NamedTuple):
    title: str
    headings: list[str]
    rows: list[list[str]]
    text_columns: int = 1  # the columns after these hold numbers


def print_results(figures: Json) -> None:
    """Print what `run_suite` returned."""
    versions = ", ".join(f"{package} {number}" for package, number in figures["versions"].items())
    print(f"{figures['hardware']}; {versions}")
    print(f"Medians of {figures['rounds']} interleaved runs of {figures['seconds']} s")
    print(f"{headline(figures)}\n")
    for table in result_tables(figures).values():
        print_table(table.title, table.headings, table.rows, table.text_columns)


def result_tables(figures: Json) -> dict[str, ResultTable]:
    """The tables for what `run_suite` returned, each under the name that the docs use for it."""
    return {
        "peers": _peers_table(figures["rates"]),
        "rates": _rates_table(figures["rates"]),
        "models": _models_table(figures["rates"]),
        "costs": _costs_table(figures),
    }


def headline(figures: Json) -> str:
    """One sentence that compares our batch with the fastest peer that was measured."""
    rates = figures["rates"]
    peer = _observing_peers(rates)[0]
    rate = rates[_FIRST_SUBJECT]["compact batch"]
    return (
        f"On one core, a compact batch of {_FIRST_SUBJECT} makes {rate / 1e6:.1f} million decisions a second, "
        f"{rate / rates[PEER][peer]:.2f} times as many as the fastest peer that gives observations ({peer})."
    )


def _observing_peers(rates: Rates) -> list[str]:
    """Those that were measured, the fastest first."""
    measured = [peer for peer in OBSERVING_PEERS if peer in rates[PEER]]
    return sorted(measured, key=rates[PEER].__getitem__, reverse=True)


def _peers_table(rates: Rates) -> ResultTable:
    rows = []
    for peer in _observing_peers(rates):
        peer_rate = rates[PEER][peer]
        ratios = [f"{rates[name]['compact batch'] / peer_rate:.2f}x" for name in SUBJECTS]
        rows.append([peer, f"{peer_rate:,.0f}", *ratios])
    title = "The compact batch against each peer that gives observations"
    return ResultTable(title, ["peer", "peer's rate", *SUBJECTS], rows)


def _rates_table(rates: Rates) -> ResultTable:
    measured = rates[_FIRST_SUBJECT]  # without the `train` extra, some rows are missing
    rows = []
    for row, named_peer in AGAINST_PEERS:
        if row in measured:
            peer = _observing_peers(rates)[0] if named_peer == FASTEST else named_peer
            peer_rate = rates[PEER][peer]
            cells = [_rate_and_ratio(rates[name][row], peer_rate) for name in SUBJECTS]
            rows.append([row, peer, f"{peer_rate:,.0f}", *cells])
    for row, on_one_core in ON_TWO_CORES.items():
        if row in measured:
            rows.append([row, "one core", "", *_against_own_row(rates, row, on_one_core)])
    headings = ["path", "peer", "peer's rate", *SUBJECTS]
    return ResultTable(
        "Decisions per second. The other libraries play different games.", headings, rows, text_columns=2
    )


def _models_table(rates: Rates) -> ResultTable:
    rows = [[row, *_against_own_row(rates, row, OWN_MODEL[0])] for row in OWN_MODEL]
    return ResultTable("Games per second with one linear model in every seat", ["as", *SUBJECTS], rows)


def _costs_table(figures: Json) -> ResultTable:
    rows = []
    for row in COSTS:
        microseconds = [f"{1e6 / figures['rates'][name][row]:.1f}" for name in SUBJECTS]
        rows.append([f"{row}, µs", *microseconds])

    if SEARCH in figures["rates"][_FIRST_SUBJECT]:  # stored figures may lack it
        rows.append([f"{SEARCH}, ms", *(f"{1e3 / figures['rates'][name][SEARCH]:.0f}" for name in SUBJECTS)])

    sizes = [f"{figures['bytes'][name]:,}" for name in SUBJECTS]
    rows.append(["bytes a game", *sizes])

    if "starts" in figures:
        for row in figures["starts"][_FIRST_SUBJECT]:
            seconds = [f"{figures['starts'][name][row]:.1f}" for name in SUBJECTS]
            rows.append([f"{row}, s", *seconds])
    return ResultTable("Costs", ["", *SUBJECTS], rows)


def _against_own_row(rates: Rates, row: str, baseline_row: str) -> list[str]:
    return [_rate_and_ratio(rates[name][row], rates[name][baseline_row]) for name in SUBJECTS]


def _rate_and_ratio(rate: float, baseline: float) -> str:
    return f"{rate:,.0f} ({rate / baseline:.1f}x)"
