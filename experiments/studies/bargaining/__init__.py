"""Roles, lies and deals in Millions of Dollars, under play that is hard to exploit."""
