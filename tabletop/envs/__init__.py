"""The PettingZoo and Gymnasium environments of any game."""
