"""Where torch runs. Importing this module needs the `train` extra."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from threadpoolctl import threadpool_limits


def usable_device(name: str) -> torch.device:
    try:
        probe = torch.ones(1, device=name)
        probe.item()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0].partition(". ")[0]
        raise ValueError(f"torch cannot use the device {name!r}: {cause}") from None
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
    """Within a block, torch's randomness comes from `rng`. The user's own streams go on afterwards as they were."""
    seed, place = int(rng.integers(2**63)), usable_device(device)
    accelerators = [] if place.type == "cpu" else [place]
    with torch.random.fork_rng(accelerators, device_type=place.type):
        torch.default_generator.manual_seed(seed)  # `torch.manual_seed` would also seed every GPU, for good
        for each in accelerators:
            torch.get_device_module(each).set_rng_state(torch.Generator(each).manual_seed(seed).get_state(), each)
        yield
