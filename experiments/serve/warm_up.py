"""Playing a little of everything before the server listens, so that no person waits for the compiler."""

from collections.abc import Iterator

from experiments.serve.dealing import GUIDED_OPPONENT
from experiments.serve.offer import Offer, shared_rules
from experiments.serve.opponents import Opponents, stand_ins_move
from experiments.serve.study_file import StudySettings
from experiments.table.frames import frame_of, game_guide
from tabletop.inputs.terminal import notice
from tabletop.play.session import Session

_MOVES = 12


def warm_up(offer: Offer, study: StudySettings | None) -> None:
    notice("Preparing the games. The first time, compiling them takes a few minutes.")
    for opponents in _all_opponents(offer, study):
        _play_a_little(opponents)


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
    rules = opponents.lineup.rules
    session = Session(opponents.lineup, people={}, seed=0)
    game = session.game
    assert game.current_seat is not None
    game_guide(rules)
    frame_of(rules, game.view(game.current_seat), game.events(game.current_seat), game.legal_moves(), seat=0)
    _ = rules.rules_hash
    for _step in range(_MOVES):
        game = session.game
        if game.current_seat is None:
            break
        action = stand_ins_move(game, seed=0).action
        # A user's code is not run: it may call a model that costs money, or count its games.
        source = session.agent_at(game.current_seat).source
        if not (source.runs_users_code or source.calls_llm):
            action, _remark = session.ask_agent()
        session.apply(action)
    session.run_briefly()
