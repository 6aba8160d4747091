"""torch's device, threads and seed. Importing this module needs the `train` extra."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from threadpoolctl import threadpool_limits


def usable_device(name: str) -> torch.device:
    """The device of this name, such as "cpu" or "cuda". It is a `ValueError` if torch cannot compute on it."""
    try:
        probe = torch.ones(1, device=name)
        probe.item()
    except (RuntimeError, AssertionError, ImportError) as error:
        first_line = str(error).splitlines()[0]
        first_sentence = first_line.partition(". ")[0]
        raise ValueError(f"torch cannot use the device {name!r}: {first_sentence}") from None
    return probe.device


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Limit torch's threads and NumPy's within a block."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        with threadpool_limits(count, "blas"):
            yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def torch_seed(rng: np.random.Generator, device: str = "cpu") -> Iterator[None]:
    """Seed torch from `rng` within a block. Afterwards, torch's random state is as the user left it."""
    seed = int(rng.integers(2**63))
    torch_device = usable_device(device)
    accelerators = [] if torch_device.type == "cpu" else [torch_device]
    with torch.random.fork_rng(accelerators, device_type=torch_device.type):
        torch.default_generator.manual_seed(seed)  # `torch.manual_seed` would also seed every GPU, beyond this block
        for accelerator in accelerators:
            seeded = torch.Generator(accelerator).manual_seed(seed)
            torch.get_device_module(accelerator).set_rng_state(seeded.get_state(), accelerator)
        yield
