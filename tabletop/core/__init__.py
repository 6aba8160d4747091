"""What a game is made of, and the `Ruleset` that ties it together."""
