"""The benchmark: one agent in one seat, among co-players that it has never met.

suites       the frozen scenarios
scenarios    playing one
scoring      `score`: playing all, with workers and resuming
scores       the result, its intervals and its file
report       printing it, and `figure` drawing it
"""
