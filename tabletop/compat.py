"""Released module paths and names, which keep working. Nothing in the project itself uses them.

An old path gives today's module, and there an old name gives what it is called today. Nothing is imported until it is
asked for.
"""

import importlib
import pkgutil
import sys
from collections.abc import Mapping, Sequence
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from operator import attrgetter
from types import CodeType, ModuleType
from typing import Any

_PACKAGES = ("tabletop", "bang_env", "million_env", "agents", "experiments")

# A released path -> today's, and the names that have changed there. `old=new` is a rename, `Class.old=new` that of a
# member, and `names>module` a move.
RELEASED: dict[str, str] = {
    "tabletop.aec": "tabletop.envs.aec",
    "tabletop.arena": "tabletop.play.arena",
    "tabletop.audit": "tabletop.core.invariants Audit=InvariantChecker Breach=Violation",
    "tabletop.batch": "tabletop.sim.batch",
    "tabletop.board": "tabletop.core.board",
    "tabletop.cache": "tabletop.jit.cache",
    "tabletop.canvas": "tabletop.rendering.canvas",
    "tabletop.checks": "tabletop.inputs.checks",
    "tabletop.compiler": "tabletop.jit.compiler",
    "tabletop.doors": "tabletop.envs.factories Doors=Factories",
    "tabletop.encoders": "tabletop.sim.encoders",
    "tabletop.engine": "tabletop.core.engine",
    "tabletop.events": "tabletop.core.events",
    "tabletop.files": "tabletop.inputs.files",
    "tabletop.game": "tabletop.sim.game",
    "tabletop.game_records": "tabletop.play.game_records",
    "tabletop.kernels": "tabletop.jit.kernels",
    "tabletop.layout": "tabletop.core.layout",
    "tabletop.limits": "tabletop.inputs.limits",
    "tabletop.lineup": "tabletop.play.lineup Heuristics.mind_type=scratch_type",
    "tabletop.moves": "tabletop.core.moves",
    "tabletop.picture": "tabletop.rendering.picture",
    "tabletop.positions": "tabletop.core.positions",
    "tabletop.record_reader": "tabletop.play.record_reader",
    "tabletop.records": "tabletop.jit.structs Record=Struct Records=Structs",
    "tabletop.rewards": "tabletop.sim.rewards",
    "tabletop.rng": "tabletop.core.rng",
    "tabletop.ruleset": "tabletop.core.ruleset",
    "tabletop.scene": "tabletop.core.board Chip=_chip,Seat=_seat,Scene=_scene,LOG_EVENTS=_LOG_EVENTS>tabletop.compat "
    "INK=_INK,NEUTRAL=_NEUTRAL>tabletop.rendering.picture Act.chip=card Card.text=name Card.hollow=is_hollow",
    "tabletop.single_seat": "tabletop.envs.single_seat",
    "tabletop.sources": "tabletop.jit.sources",
    "tabletop.state": "tabletop.core.state",
    "tabletop.text_files": "tabletop.inputs.files",
    "tabletop.threads": "tabletop.jit.threads",
    "tabletop.turn": "tabletop.play.turn",
    "tabletop.viewer": "tabletop.rendering.modes",
    "tabletop.window": "tabletop.rendering.window",
    "bang_env.characters": "bang_env.characters LIFE>bang_env.rules.powers",
    "bang_env.drawing": "bang_env.display.drawing",
    "bang_env.glossary": "bang_env.display.glossary",
    "bang_env.render": "bang_env.display.render sentence>bang_env.display.text status>bang_env.display.drawing",
    "bang_env.rules.effects": "bang_env.rules.effects "
    "is_on_record=is_counted,record_harm,record_help,record_attack,record_taking>bang_env.rules.ledger",
    "bang_env.rules.flow": "bang_env.rules.flow choose>bang_env.rules.powers",
    "bang_env.rules.legal": "bang_env.rules.legal sid_can_heal=can_answer,can_rob>bang_env.rules.powers",
    "bang_env.rules.life": "bang_env.rules.life MOST_COUNTED,plus>bang_env.rules.ledger "
    "standing,suzy_must_wait,suzy_lafayette=at_every_step>bang_env.rules.powers "
    "after_hit,eliminate,reward_or_punish,turn_walker,settle_eliminations>bang_env.rules.eliminations "
    "mark_last_two,victory,wins,finish>bang_env.rules.eliminations",
    "bang_env.rules.piles": "bang_env.rules.piles find,put_on_table,take_from_table>bang_env.released_kernels",
    "bang_env.invariants": "bang_env.invariants kinds_in,table_is_legal>bang_env.released_kernels",
    "bang_env.rules.turn": "bang_env.rules.turn "
    "CARDS_DRAWN,is_red,use_power,black_jack_draws,black_jack_shows>bang_env.rules.powers "
    "kit_carlson_looks,kit_carlson_chooses>bang_env.rules.powers",
    "bang_env.state": "bang_env.state Happening=EventKind",
    "bang_env.text": "bang_env.display.text",
    "million_env.drawing": "million_env.display.drawing",
    "million_env.glossary": "million_env.display.glossary",
    "million_env.render": "million_env.display.render sentence>million_env.display.text "
    "status,owed_promises>million_env.display.drawing",
    "million_env.state": "million_env.state Happening=EventKind",
    "million_env.text": "million_env.display.text",
    "agents.briefing": "agents.text.prompt",
    "agents.heuristics.bang.attacks": "agents.heuristics.bang.attacks chance_of_at_most=prob_of_at_most "
    "chance_past_barrels=prob_past_barrels chance_unanswered=prob_unanswered",
    "agents.heuristics.bang.worth": "agents.heuristics.bang.worth "
    "copies,bangs_in_hand>agents.heuristics.bang.released_kernels",
    "agents.heuristics.bang.weights": "agents.heuristics.bang.weights Mind=Scratch Opinion=Estimate",
    "agents.heuristics.million.beliefs": "agents.heuristics.million.beliefs staying_chance=staying_prob",
    "agents.heuristics.million.weights": "agents.heuristics.million.weights Mind=Scratch",
    "agents.human": "agents.text.human",
    "agents.insight": "agents.insight opinions=policy_output Opinions=PolicyOutput",
    "agents.network.arithmetic": "agents.network.arithmetic chances_of=masked_softmax",
    "agents.names": "agents.names choose>agents.acting",
    "agents.network.players": "agents.network.players Opinions=PolicyOutput PolicyOutput.chances=probs "
    "Player.chances=probs Player.opinions=policy_output",
    "agents.network.wiring": "agents.network.wiring Wiring.column_of=logit_index_of",
    "agents.policy": "agents.network.files",
    "agents.replies": "agents.text.replies",
    "agents.sb3_env": "agents.sb3.vec_env",
    "agents.sb3_export": "agents.sb3.export",
    "agents.search": "agents.search Search.worlds=determinizations",
    "agents.stored": "agents.names",
    "agents.text_agent": "agents.text.llm",
    "experiments.commands": "experiments.commands "
    "WITH_GAME_OPTIONS,AGENT_HELP,GameName,Table,Seats,Games>experiments.commands.flags "
    "Seed,WorkerCount,Ray,AsJson,options_of>experiments.commands.flags",
    "experiments.commands.replays": "experiments.commands.replays play_command>experiments.commands.play",
    "experiments.comparisons": "experiments.evaluation.comparisons",
    "experiments.contrasts": "experiments.analysis.differences",
    "experiments.demo": "experiments.commands.demo",
    "experiments.doc_tables": "experiments.dev.doc_tables",
    "experiments.exploits": "experiments.selfplay.best_response",
    "experiments.flags": "experiments.commands.flags",
    "experiments.learning_curves": "experiments.training.curves",
    "experiments.lifetimes": "experiments.analysis.survival",
    "experiments.matches": "experiments.evaluation.matches",
    "experiments.plans": "experiments.evaluation.plans",
    "experiments.play": "experiments.commands.play",
    "experiments.ratings": "experiments.analysis.ratings",
    "experiments.records": "experiments.replay.load",
    "experiments.replay.thoughts": "experiments.replay.annotations thinkers=annotators thoughts=annotations",
    "experiments.reports": "experiments.evaluation.summary",
    "experiments.results": "experiments.evaluation.results",
    "experiments.resume": "experiments.evaluation.parts stream_to_file>experiments.evaluation.matches",
    "experiments.runs": "experiments.training.runs RunFolder.kept=snapshot",
    "experiments.selfplay.critic": "experiments.selfplay.critic Secrets=PrivilegedCritic "
    "informed_value=privileged_value PrivilegedCritic.all=secrets",
    "experiments.selfplay.games": "experiments.selfplay.rollouts Tables=RolloutCollector Experience=Rollout "
    "advantages=compute_advantages RolloutCollector.play=collect RolloutCollector.secrets=critic "
    "Rollout.column=action Rollout.chance=old_prob Rollout.target=value_target",
    "experiments.selfplay.optimiser": "experiments.training.optimiser",
    "experiments.selfplay.trainer": "experiments.selfplay.trainer Trainer.tables=collectors Trainer.done=progress "
    "Trainer.keep_and_evaluate=snapshot_and_evaluate",
    "experiments.training.loop": "experiments.training.loop Progress.kept=snapshots",
    "experiments.soak": "experiments.dev.soak audit_of=checker_of BrokenInvariant.breach=violation",
    "experiments.stats": "experiments.analysis.rates paired_difference>experiments.analysis.differences "
    "Summary>experiments.evaluation.summary",
    "experiments.studies.playing": "experiments.evaluation.parts play>experiments.studies.running "
    "describe=Match.describe>experiments.studies.study",
    "experiments.studies.study": "experiments.studies.study "
    "Check,whole,text,several,distinct,table>experiments.settings_files",
    "experiments.torch_setup": "experiments.training.torch_setup",
    "experiments.train_sb3": "experiments.training.sb3",
}

MODULES = {old: entry.split()[0] for old, entry in RELEASED.items()}
_NAMES: dict[str, list[str]] = {}
for _entry in map(str.split, RELEASED.values()):
    _NAMES.setdefault(_entry[0], []).extend(_entry[1:])


def _add_old_names(module: ModuleType) -> None:
    here = module.__name__
    targets = {
        old.rpartition(".")[2]: new for old, new in MODULES.items() if old.rpartition(".")[0] == here and old != new
    }
    for change in _NAMES.get(here, ()):
        names, _, home = change.partition(">")
        for old, _, new in (name.partition("=") for name in names.split(",")):
            owner, _, member = old.rpartition(".")
            if owner:
                setattr(getattr(module, owner), member, property(attrgetter(new)))
            else:
                targets[old] = f"{home or here}:{new or old}"

    def old_name(name: str) -> Any:
        if name not in targets:
            raise AttributeError(f"module {here!r} has no attribute {name!r}")
        return pkgutil.resolve_name(targets[name] if ":" in targets[name] else f"{targets[name]}:")

    if targets:
        vars(module)["__getattr__"] = old_name


class _OldPath(Loader):
    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(MODULES[module.__name__])

    def get_code(self, name: str) -> CodeType:
        """For `python -m`."""
        return compile(f"import runpy; runpy.run_module({MODULES[name]!r}, run_name='__main__')", name, "exec")


class _WithOldNames:
    """A module's own loader, which then adds its old names."""

    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        self._loader.exec_module(module)
        _add_old_names(module)


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if MODULES.get(name, name) != name:
            return ModuleSpec(name, _OldPath())
        if not (_NAMES.get(name) or name in _PARENTS):
            return None
        for finder in sys.meta_path:
            if finder is not self and (spec := finder.find_spec(name, path, target)):
                if spec.loader is not None:  # a user's plain folder of that name has none
                    spec.loader = _WithOldNames(spec.loader)  # type: ignore[assignment]
                return spec
        return None


_PARENTS = {old.rpartition(".")[0] for old, new in MODULES.items() if old != new}
sys.meta_path.insert(0, _Finder())
for _package in _PACKAGES:
    if _package in sys.modules:  # it is being imported, and brought this module in
        _add_old_names(sys.modules[_package])


# The picture had a model of its own, which a game that a user has added may still fill in.


def _chip(text: str, colour: str = "", hollow: bool = False) -> Any:
    return _board().Card(text, colour=colour, is_hollow=hollow)


def _seat(name: str, role: Any, gauge: Any, rows: Mapping[str, Any], in_play: bool, to_move: bool, won: bool) -> Any:
    value, full, label = gauge[:3] if isinstance(gauge.label, int) else (gauge.value, gauge.full, gauge.label)
    bar = _board().Gauge(label, value, full, label)
    return _board().Panel(role and role.name, None, in_play, bar, [], _rows(rows), [], name, role, to_move, won)


def _scene(title: str, seats: Any, rows: Mapping[str, Any], act: Any, log: Sequence[str], status: str) -> Any:
    return _board().Board([title], _rows(rows), log, seats, status, act)


def _rows(rows: Mapping[str, Any]) -> list[Any]:
    return [_board().Row(*row) for row in rows.items()]


def _board() -> Any:
    return importlib.import_module("tabletop.core.board")


_LOG_EVENTS = 24
