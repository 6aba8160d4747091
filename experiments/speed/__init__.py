"""`renegade bench`: the speed of our games beside other libraries' card games (the peers), measured in one run.

rows      the games that are measured, and the name of each measurement
suite     runs every measurement. Start here.
loops     our timed loops, with `selfplay` for the one that needs torch
peers     the peers' timed loops, with `batched_peers` for the optional ones
starts    the time from starting Python to the first result
report    the tables
"""
