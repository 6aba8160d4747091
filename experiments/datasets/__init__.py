"""The games of a match as data: episodes as arrays."""
