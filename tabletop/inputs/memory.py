"""Refusing work whose result could never fit in memory."""

import numpy as np


def check_memory(size: int, what: str, advice: str) -> None:
    """Raise a `ValueError` if the system would not grant `size` bytes. Asking for them uses none."""
    try:
        np.empty(size, np.uint8)
    except MemoryError:
        raise ValueError(f"{what} needs at least {size / 1e9:,.0f} GB of memory, which is too much. {advice}") from None
