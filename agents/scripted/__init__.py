"""Generated populations of simple players, with one package for each game that has one."""
