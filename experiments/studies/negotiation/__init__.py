"""Roles, lies and deals in Millions of Dollars."""
