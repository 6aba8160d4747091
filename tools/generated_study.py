"""Run `examples/study.toml` with simulated participants, for the sample data of `notebooks/people.ipynb`.

No person plays. Each participant makes `expert`'s move, or at a rate of their own a random one, and guesses roles at
random. A few let their time run out, and a few stop coming.
"""

import asyncio
import random
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from experiments.serve import dealing
from experiments.serve.export import export
from experiments.serve.lobby import Lobby, Seat
from experiments.serve.offer import Offer
from experiments.serve.opponents import stand_ins_move
from experiments.serve.store import Store
from experiments.serve.study import Study
from experiments.serve.study_file import read_study

_STUDY = Path(__file__).parent.parent / "examples" / "study.toml"
_MOST_CARELESS = 0.4  # the highest share of random moves
_CHANCE_OF_A_TIME_OUT = 0.003  # at each move
_CHANCE_OF_LEAVING = 0.03  # after each game


async def _play(seat: Seat, carelessness: float) -> None:
    live = seat.live
    await live.agents_done(seconds=60)
    while live.stored.is_open:
        if random.random() < _CHANCE_OF_A_TIME_OUT:
            live.take_over()
        elif questions := live.questions(seat.number):
            guesses = {str(other): random.choice(questions["roles"]) for other in questions["seats"]}
            live.answer(seat.number, live.step, guesses)
        else:
            move = stand_ins_move(live.game, live.step)
            if random.random() < carelessness:
                move = random.choice(live.game.legal_moves())
            live.make_move(seat.number, live.step, move, None, milliseconds=round(random.lognormvariate(8, 0.6)))
        await live.agents_done(seconds=60)


async def _take_part(study: Study, lobby: Lobby, participants: int) -> None:
    for number in range(1, participants + 1):
        participant = f"generated-{number:02}"
        carelessness = random.uniform(0, _MOST_CARELESS)
        study.enrol(participant)
        while (progress := study.resume(participant))["state"] == "playing":
            await _play(lobby.seat(progress["token"]), carelessness)
            if random.random() < _CHANCE_OF_LEAVING:
                break
        await lobby.store.saved()


def main(
    out: Annotated[Path, typer.Argument(help="The record to write.")],
    participants: int = 24,
    seed: int = 0,
) -> None:
    """Generate a study's export."""
    random.seed(seed)
    dealing.rng = random.Random(random.random())
    settings = read_study(_STUDY)
    settings.guided_first = False
    with tempfile.TemporaryDirectory() as folder, closing(Store(Path(folder))) as store:
        lobby = Lobby(store, Offer(agents=()), settings.agents)
        asyncio.run(_take_part(Study(settings, lobby), lobby, participants))
        export(Path(folder), out)


if __name__ == "__main__":
    typer.run(main)
