"""Upgrading the metadata of policy files from earlier releases, so that the rest of the code knows one version.

Version 0.1.0 stored neither the names of a policy's inputs and actions nor an `encoding_hash`. They are kept in
`released_layouts.json`. Its earliest files are MLPs, which state neither their architecture nor their size.
"""

import json
from collections.abc import Mapping
from functools import cache
from importlib import resources

from agents.network.arithmetic import Floats
from agents.network.naming import Names, Size
from agents.network.provenance import training_rules
from tabletop.core.ruleset import Json, Ruleset


def upgraded(metadata: Mapping[str, str], tensors: Mapping[str, Floats], rules: Ruleset) -> dict[str, str]:
    """Return a policy file's metadata, with what an earlier release left out filled in.

    Args:
        metadata: As it is stored.
        tensors: The file's tensors.
        rules: The game that the policy is to play. They stand in if its own rules can no longer be made.
    """
    if "names" in metadata:
        return dict(metadata)
    metadata = {"architecture": "mlp", **_mlp_size(tensors), **metadata}
    return metadata | _names_and_encoding(metadata, training_rules(metadata, rules))


def _mlp_size(tensors: Mapping[str, Floats]) -> dict[str, str]:
    first_weight = tensors.get("layers.0.weight")
    last_bias = tensors.get(f"layers.{len(tensors) // 2 - 1}.bias")
    if first_weight is None or last_bias is None or first_weight.ndim != 2:
        return {}  # it is not an MLP, or is a damaged one, which loading will say
    return {"inputs": str(first_weight.shape[1]), "actions": str(last_bias.size)}


def _names_and_encoding(metadata: Mapping[str, str], rules: Ruleset) -> dict[str, str]:
    encoder = metadata["encoder"]
    size = Size.stated_in(metadata)
    current_names = Names.of(rules)
    # If the policy was trained on an edited copy of that release, the current names are the better guess.
    is_unedited = rules.release is not None and metadata.get("rules_hash") == rules.release.source_hash
    if is_unedited or current_names.size(encoder) != size:
        for layout in _released_layouts().get(rules.env_id, []):
            names = Names(**layout["names"])
            if encoder in layout["encoding_hash"] and names.size(encoder) == size:
                return {"names": names.to_json(), **_outdated_encoding(layout, encoder, rules)}
    return {"names": current_names.to_json()}


def _outdated_encoding(layout: Json, encoder: str, rules: Ruleset) -> dict[str, str]:
    """The released hash is for the layout's options and not the policy's, so it is passed on only as a mismatch."""
    released_hash = layout["encoding_hash"][encoder]
    current_hash = type(rules)(**layout["options"]).encoding_hash(encoder)
    return {} if released_hash == current_hash else {"encoding_hash": released_hash}


@cache
def _released_layouts() -> dict[str, list[Json]]:
    file = resources.files(__package__).joinpath("released_layouts.json")
    layouts_by_env_id: dict[str, list[Json]] = json.loads(file.read_bytes())
    return layouts_by_env_id
