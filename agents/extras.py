"""Features that need an optional part of the install."""

from importlib.util import find_spec

_MODULES = {
    "train": ("torch", "stable_baselines3", "sb3_contrib", "tensorboard", "threadpoolctl"),
    "bench": ("pyspiel", "rlcard", "threadpoolctl"),
    "open-spiel": ("pyspiel",),
    "openai": ("openai",),
    "ray": ("ray",),
    "serve": ("starlette", "uvicorn", "httptools", "orjson"),
}


class MissingExtra(ImportError):
    """A feature needs packages that are not installed."""


def require(extra: str, feature: str) -> None:
    """Check that an extra is installed, without importing it.

    Args:
        extra: Its name, as in `pip install ".[train]"`.
        feature: What needs it, to start the message with.

    Raises:
        MissingExtra: If any of its packages is missing.
    """
    missing = [module for module in _MODULES[extra] if find_spec(module) is None]
    if missing:
        raise MissingExtra(
            f"{feature} needs the {extra!r} extra, but {', '.join(missing)} cannot be imported. "
            f'In your clone of renegade-rl, run: pip install ".[{extra}]"'
        )
