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
from tabletop.inputs.outputs import Kind, has_near_start, have_same_bytes, writing

FORMAT = "renegade-episodes"
FORMAT_VERSION = 1


def _is_episodes_file(path: Path) -> bool:
    return zipfile.is_zipfile(path) and has_near_start(path, "header.npy", 64)


_EPISODES = Kind("episodes", _is_episodes_file, have_same_bytes)


@dataclass(frozen=True, eq=False)
class Episodes:
    """A row for each decision. An episode is one seat's rows in one game, and they lie in order of game and seat.

    Attributes:
        observations: What the seat saw.
        masks: Which actions were legal.
        actions: The action that it made.
        rewards: The game's own reward, in an episode's last row, plus any shaping.
        starts: The first row of each episode.
        games: The game's number in the match, or among the games of all the records.
        seats: The seat that decided.
        steps: How many decisions the game had had, forced ones included.
        roles: By row and seat, the true role as an index into `role_names`, or -1 before it is chosen.
        settings: The settings of the match, with `encoder`, `role`, `role_names`, `teacher` and any `agent`.
        oracle: The oracle's observations, if they were asked for.
        teacher_actions: What the teacher would have done, if there was one.
        scale: The factors that turn compact observations into the usual floats.
        files: For games from records, the file as an index into `file_names`.
        games_in_file: For games from records, the game's number in that file.
    """

    observations: NDArray[Any]
    masks: Mask
    actions: Ints
    rewards: NDArray[np.float32]
    starts: Ints
    games: Ints
    seats: Ints
    steps: Ints
    roles: NDArray[np.int8]
    settings: Json
    oracle: NDArray[np.float32] | None = None
    teacher_actions: Ints | None = None
    scale: NDArray[np.float32] | None = None
    files: Ints | None = None
    games_in_file: Ints | None = None

    def __len__(self) -> int:
        return len(self.actions)

    def __repr__(self) -> str:
        return f"Episodes({len(self.starts):,} episodes and {len(self):,} rows of {self.settings['env_id']})"

    @property
    def role_names(self) -> list[str]:
        """The names of the numbers in `roles`."""
        return list(self.settings["role_names"])

    @property
    def file_names(self) -> list[str]:
        """The records that the numbers in `files` stand for. A match has none."""
        return list(self.settings.get("files", []))

    @property
    def lengths(self) -> Ints:
        """The number of rows in each episode."""
        return np.diff(self.starts, append=len(self))

    @property
    def returns(self) -> NDArray[np.float32]:
        """The undiscounted return from each row to the end of its episode."""
        # `remaining[i]` sums the rewards from row `i` on, through all later episodes too.
        remaining = np.cumsum(self.rewards[::-1], dtype=np.float64)[::-1]
        remaining = np.append(remaining, 0.0)
        episode_ends = np.repeat(self.starts + self.lengths, self.lengths)
        return np.asarray(remaining[:-1] - remaining[episode_ends], np.float32)

    def save(self, path: PathLike) -> Path:
        """Write a compressed `.npz` archive, which `numpy.load` opens without pickle, and give its path."""
        header = {"format": FORMAT, "format_version": FORMAT_VERSION, "settings": self.settings}
        values = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        arrays: dict[str, Any] = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
        with writing(path, _EPISODES) as scratch, scratch.open("wb") as stream:
            np.savez_compressed(stream, header=np.array(to_json(header)), **arrays)
        return user_path(path)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read what `save` wrote.

        Raises:
            ValueError: If the file is missing, is damaged, or has a newer format.
        """
        file = user_path(path)
        if not file.is_file():
            raise ValueError(f"There is no file of episodes {file}.")
        try:
            with file.open("rb") as stream, np.lib.npyio.NpzFile(stream, allow_pickle=False) as archive:
                header = from_json(str(archive["header"]))
                version = header["format_version"]
                if header["format"] == FORMAT and version == FORMAT_VERSION:
                    names = [field.name for field in dataclasses.fields(cls) if field.name in archive]
                    return cls(settings=header["settings"], **{name: archive[name] for name in names})
        except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError) as error:
            raise ValueError(f"{file} is damaged, or is not a file of episodes: {error}") from None
        raise ValueError(f"{file} has format version {version}: upgrade renegade-rl to read it.")
