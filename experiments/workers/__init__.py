"""Running jobs on other processes or on a cluster, showing their progress, and stopping them in good order."""

from experiments.workers.pools import MAX_WORKERS, Workers

__all__ = ["MAX_WORKERS", "Workers"]
