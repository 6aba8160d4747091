"""The table that the replay page and `renegade serve` both draw: its data in Python, and its drawing in JS and CSS."""
