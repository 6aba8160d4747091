"""Playing a little of everything before the server listens, so that no person waits for the compiler."""

from collections.abc import Iterator

from experiments.replay.annotations import annotations
from experiments.serve.dealing import GUIDED_OPPONENT
from experiments.serve.offer import Offer, shared_rules
from experiments.serve.opponents import Opponents, coachs_move, stand_ins_move
from experiments.serve.study_file import StudySettings
from experiments.table.frames import frame_of
from tabletop.inputs.terminal import notice
from tabletop.play.session import Session
from tabletop.sim.game import Game

_MOVES = 12


def warm_up(offer: Offer, study: StudySettings | None) -> None:
    notice("Preparing the games. This takes a few minutes the first time, because they must be compiled.")
    for opponents in _all_opponents(offer, study):
        _play_a_little(opponents)
    for entry in offer.games:
        coachs_move(Game.deal(shared_rules(entry["game"], entry["options"]), 0), seed=0)


def _all_opponents(offer: Offer, study: StudySettings | None) -> Iterator[Opponents]:
    for entry in offer.games:
        rules = shared_rules(entry["game"], entry["options"])
        for label in entry["agents"]:
            yield offer.opponents(rules, offer.agent_named(label, rules), {})
        yield offer.opponents(rules, GUIDED_OPPONENT, {})
    if study is not None:
        for name, condition in study.conditions.items():
            yield offer.opponents(study.rules(name), condition.table, condition.seats)
            yield offer.opponents(study.rules(name), GUIDED_OPPONENT, {})


def _play_a_little(opponents: Opponents) -> None:
    """A few moves, with their hints, their frames and the opinions that a replay shows."""
    rules = opponents.lineup.rules
    _ = rules.rules_hash
    session = Session(opponents.lineup, people={}, seed=0)
    # A user's code is not run: it may call a model that costs money, or count its games.
    seated = map(session.agent_at, range(rules.players))
    own_agents = [None if agent.source.runs_users_code or agent.source.calls_llm else agent for agent in seated]
    game = session.game
    positions: list[Game] = []
    while (seat := game.current_seat) is not None and len(positions) < _MOVES:
        positions.append(game.clone())
        frame_of(rules, game.view(seat), game.events(seat), game.legal_moves(), seat=seat)
        action = stand_ins_move(game, seed=0).action
        if own_agents[seat] is not None:
            action, _remark = session.ask_agent()
        session.apply(action)
        game.apply(action)
    annotations([*positions, game], own_agents)
