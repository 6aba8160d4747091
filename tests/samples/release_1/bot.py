class Dice:
    """Its moves show which stream it was given."""

    def act(self, turn):
        return turn.legal_actions[turn.rng.integers(len(turn.legal_actions))]
