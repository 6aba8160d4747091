"""How should the Renegade play? By intervention, and not by correlation."""
