"""The benchmark: one agent in one seat, among held-out opponents.

suites     the frozen scenarios
scenarios  playing one of them
scoring    `score`, which plays them all, with workers and resuming
scores     the result, its intervals and its file
report     printing a score
figure     drawing a score
"""
