"""Running jobs on a Ray cluster. Ray is optional, so it is imported only where it is used."""

import logging
import socket
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager

from experiments.workers.ordering import Job, Result, in_order
from experiments.workers.remote_errors import Raised

_RETRIES = 5  # of a job whose worker dies; one that raises an exception is not retried
_JOBS_A_CPU = 2
_CONNECT_SECONDS = 10


def check_address(address: str) -> None:
    """Raise a `ValueError` unless this has the form of a cluster's address."""
    _, _, port = address.rpartition(":")
    if not (address == "auto" or address.startswith("ray://") or port.isdecimal()):
        raise _unreachable(address, "an address is HOST:PORT, ray://HOST:PORT or 'auto'")


@contextmanager
def connected_to(address: str) -> Iterator[None]:
    """Be connected to a cluster during the block. A connection that exists already is used, and left open."""
    import ray

    if ray.is_initialized():
        yield
        return
    _connect(address)
    try:
        yield
    finally:
        ray.shutdown()


def map_on_cluster(
    address: str, function: Callable[..., Result | Raised], jobs: Iterable[Job]
) -> Generator[Result, None, None]:
    """`function(*job)` for each job, in order, from the cluster at this address."""
    import ray

    def window() -> int:
        cpus = int(ray.cluster_resources().get("CPU", 1))
        return _JOBS_A_CPU * max(cpus, 1)

    with connected_to(address):
        task = ray.remote(max_retries=_RETRIES)(function)
        try:
            yield from in_order(
                submit=lambda job: task.remote(*job), collect=lambda ref: ray.get(ref), jobs=jobs, window=window
            )
        except ray.exceptions.RayTaskError as error:
            raise error.cause from None


def _connect(address: str) -> None:
    import ray

    host, _, port = address.removeprefix("ray://").rpartition(":")
    try:
        if port.isdecimal():  # try the port first, because Ray would retry a dead address for many minutes
            socket.create_connection((host.strip("[]"), int(port)), timeout=_CONNECT_SECONDS).close()
        ray.init(address=address, logging_level=logging.ERROR)
    except (OSError, OverflowError) as error:
        raise _unreachable(address, error) from None


def _unreachable(address: str, cause: object) -> ValueError:
    return ValueError(f"Cannot reach a Ray cluster at {address!r}: {cause}")
