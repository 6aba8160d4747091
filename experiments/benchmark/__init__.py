"""The benchmark: one agent in one seat, among co-players that it has never met.

suites       the frozen scenarios
scenarios    playing one
scoring      `score`: playing all, with workers and resuming
scores       the result, its intervals and its file
report       printing it, and `figure` drawing it
leaderboard  the built-in agents' scores, and their table
overfitting  an experiment on what the score catches
equal_time   training runs that cost the same
pool_checks  how strong the pools' players are, and how much they differ
"""
