"""Matches and comparisons, and their results on disk."""
