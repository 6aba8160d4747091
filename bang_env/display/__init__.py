"""The game as words and pictures."""
