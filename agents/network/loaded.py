"""What a trainer needs to know about a module from `agents.torch_policy`. Importing this does not import torch."""

from pathlib import Path


class LoadedPolicy:
    """A torch module whose weights came from a policy file, so that training from it is a warm start.

    Attributes:
        encoder: The name of the encoder that it reads.
        file: The policy file.
    """

    encoder: str
    file: Path
