"""Games in play: one at a time, or in a batch."""
