"""Tools for those who change the rules."""
