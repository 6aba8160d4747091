"""Whole episodes as flat arrays, and their files."""

import dataclasses
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from experiments.evaluation.results import PathLike
from tabletop.core.engine import Ints, Mask
from tabletop.core.ruleset import Json
from tabletop.inputs.files import user_path
from tabletop.inputs.json_numbers import from_json, to_json
from tabletop.inputs.outputs import Kind, has_near_start, writing

FORMAT, FORMAT_VERSION = "renegade-episodes", 1
_EPISODES = Kind("episodes", lambda path: zipfile.is_zipfile(path) and has_near_start(path, "header.npy", 64))


@dataclass(frozen=True, eq=False)
class Episodes:
    """A row for each decision. An episode is one seat's rows in one game, and they lie in order of game and seat."""

    observations: NDArray[Any]
    masks: Mask
    actions: Ints
    rewards: NDArray[np.float32]  # the game's own, in an episode's last row, plus any shaping
    starts: Ints  # not by row: the first row of each episode
    games: Ints  # the number in the match
    seats: Ints
    steps: Ints  # how many decisions the game had had, forced ones included
    roles: NDArray[np.int8]  # [row, seat]: the truth, as an index into `role_names`, or -1 before it is chosen
    settings: Json  # those of the match, with `encoder`, `role_names` and `teacher`
    oracle: NDArray[np.float32] | None = None  # the oracle's observations
    teacher_actions: Ints | None = None
    scale: NDArray[np.float32] | None = None  # of compact observations: times this, they are the usual floats

    def __len__(self) -> int:
        return len(self.actions)

    def __repr__(self) -> str:
        return f"Episodes({len(self.starts):,} episodes and {len(self):,} rows of {self.settings['env_id']})"

    @property
    def role_names(self) -> list[str]:
        return list(self.settings["role_names"])

    @property
    def lengths(self) -> Ints:
        return np.diff(self.starts, append=len(self))

    @property
    def returns(self) -> NDArray[np.float32]:
        """For each row, its reward and all that its episode is paid later."""
        later = np.append(np.cumsum(self.rewards[::-1], dtype=np.float64)[::-1], 0.0)
        return np.asarray(later[:-1] - later[np.repeat(self.starts + self.lengths, self.lengths)], np.float32)

    def save(self, path: PathLike) -> Path:
        """Write a compressed `.npz` archive, which `numpy.load` opens without pickle."""
        head = {"format": FORMAT, "format_version": FORMAT_VERSION, "settings": self.settings}
        arrays: dict[str, Any] = {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        with writing(path, _EPISODES) as scratch, scratch.open("wb") as stream:
            np.savez_compressed(stream, header=np.array(to_json(head)), **arrays)
        return user_path(path)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        file = user_path(path)
        if not file.is_file():
            raise ValueError(f"There is no file of episodes {file}.")
        try:
            with file.open("rb") as stream, np.lib.npyio.NpzFile(stream, allow_pickle=False) as archive:
                head = from_json(str(archive["header"]))
                if (head["format"], head["format_version"]) == (FORMAT, FORMAT_VERSION):
                    names = [each.name for each in dataclasses.fields(cls) if each.name in archive]
                    return cls(settings=head["settings"], **{name: archive[name] for name in names})
        except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError) as error:
            raise ValueError(f"{file} is damaged, or is not a file of episodes: {error}") from None
        raise ValueError(f"{file} has format version {head['format_version']}: upgrade renegade-rl to read it.")
