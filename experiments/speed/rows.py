"""What `renegade bench` measures: its games, and the names of its rows. The names are also keys in its JSON."""

from typing import NamedTuple

from agents.games import rules_of
from tabletop.core.ruleset import Json, Ruleset


class Subject(NamedTuple):
    """A game that is measured."""

    game: str
    package: str  # what a user imports to make its environment
    options: Json

    def rules(self) -> Ruleset:
        return rules_of(self.game, **self.options)


_WALKING_DEAD = {"edition": "walking_dead", "expansion": True, "walkers": True}
SUBJECTS = {
    "BANG!": Subject("bang", "bang_env", {"players": 5}),
    "Walking Dead": Subject("bang", "bang_env", {"players": 5, **_WALKING_DEAD}),
    "Millions": Subject("million", "million_env", {"players": 5}),
}

PEER = "peer"  # takes the place of a subject's name for the peers' loops
HOLDEM = "texas_holdem_v4, AEC"
EIGHTS_ARRAYS = "crazy_eights, Python, arrays"
EIGHTS_LISTS = "crazy_eights, Python, lists"
EIGHTS_CPP = "crazy_eights, C++"


class BatchedPeer(NamedTuple):
    """A game of an optional peer, which steps many games in one call."""

    package: str
    game: str
    size: int  # the number of games at once at which it was fastest on one core
    dealt_share: float | None = None  # for our tuned loop of pgx: the share of the games that one step can deal anew

    @property
    def row(self) -> str:
        name = f"{self.package}, {self.game}"
        return name if self.dealt_share is None else f"{name}, tuned"


BATCHED_PEERS = [
    BatchedPeer("pgx", "leduc_holdem", 8192),
    BatchedPeer("pgx", "leduc_holdem", 16384, dealt_share=0.25),  # 24% of its games end in a step
    BatchedPeer("pgx", "sparrow_mahjong", 256),
    BatchedPeer("pgx", "sparrow_mahjong", 4096, dealt_share=0.04),  # 4% of its games end in a step
    BatchedPeer("envpool", "LeducHoldem-v1", 256),
    BatchedPeer("envpool", "SparrowMahjong-v1", 256),
]

# The peers' loops that give an observation at every decision, as our batch does.
OBSERVING_PEERS = [*(peer.row for peer in BATCHED_PEERS), EIGHTS_ARRAYS, EIGHTS_LISTS]
FASTEST = "the fastest of those"

# Each of our loops, and the peer's loop that it is compared with.
AGAINST_PEERS = [
    ("AEC loop", HOLDEM),
    ("batch", FASTEST),
    ("compact batch", FASTEST),
    ("playouts", EIGHTS_CPP),
    ("heuristic match", EIGHTS_CPP),
    ("pretrained match", EIGHTS_CPP),
    ("expert match", EIGHTS_CPP),
    ("vec_env", HOLDEM),
    ("self-play", HOLDEM),
]

TWO_THREADS = "playouts, two threads"
TWO_WORKERS = "self-play, two workers"
# Each loop that uses two cores, and the same loop on one.
ON_TWO_CORES = {TWO_THREADS: "playouts", TWO_WORKERS: "self-play"}

SEARCH = "a game with expert:search in one seat"

# The ways to play a user's own model. The others are compared with the first.
OWN_MODEL = ("act(turn)", "batched", "policy file")

# The loops that are reported as the time of one call, and not as a rate.
COSTS = ("clone", "resample", "bot reading its moves", "bot reading its view")
