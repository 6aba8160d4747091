"""Any shipped policy or policy file as a torch module."""

import os
from typing import TYPE_CHECKING, Any, cast

from agents.extras import require
from agents.games import rules_of
from agents.held_out import warn_of_test_pool
from agents.names import agent_spec
from agents.network.files import load_policy
from agents.network.players import Player
from agents.specs import Origin

if TYPE_CHECKING:
    from agents.network.policy_modules import MlpPolicy, SeatsPolicy


def torch_policy(agent: str | os.PathLike[str], game: str, **options: Any) -> "MlpPolicy | SeatsPolicy":
    """Load a learned agent as a `torch.nn.Module`, to fine-tune in your own loop or as `network` in self-play.

    Args:
        agent: A shipped policy such as "expert", a run's folder, or a policy file.
        game: The game's name, or an environment id.
        **options: The game's options, which choose the edition. The module plays at any size of table.

    Returns:
        A new module that maps `observations[row, input]` to unmasked `logits[row, action]` and `values[row]`. Its
        `encoder` names the encoder that it reads. An MLP's file has no critic, so its values start untrained.

    Raises:
        ValueError: If the agent is not one of the built-in networks, or does not fit the game.

    Example:
        >>> model = agents.torch_policy("expert", "bang")
        >>> batch = bang_env.batch(256, encoder=model.encoder)
        >>> logits, values = model(torch.from_numpy(batch.observations))
    """
    rules = rules_of(game, **options)
    spec = agent_spec(agent, rules)
    if spec.origin is not Origin.DATA or spec.policy is None or spec.inner is not None:
        raise ValueError(
            f"{spec.name} is not one of the built-in networks. torch_policy takes a shipped policy such as "
            "'expert', a run's folder, or a policy file."
        )
    require("train", "torch_policy")
    from agents.network.policy_modules import module_of  # imports torch

    loaded = load_policy(spec.policy, spec.name, rules)
    warn_of_test_pool([], rules, spec.policy)
    return module_of(cast(Player, loaded.decide), rules, loaded.encoder, spec.policy)
