"""Stable-Baselines3: our games as its `VecEnv`, and its models as our policies."""
