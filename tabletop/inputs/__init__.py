"""Checking and reading what users give us, and writing files safely."""
