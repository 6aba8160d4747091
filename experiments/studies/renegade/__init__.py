"""How should the Renegade play? This study answers by experiment, by constraining his moves."""
