"""What all training runs share, and training with Stable-Baselines3."""
