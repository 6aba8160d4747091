"""Agents at the table, and records of their games."""
