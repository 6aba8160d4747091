"""`renegade serve`: people play in a browser, alone, with friends or in a study.

server       starts it all
warm_up      compiles the kernels first
guard        which requests are let in, and the headers of every response
api          the routes
replays      the replay page, as a response
study        participants, and their conditions; `study_file` reads the researcher's settings
lobby        finds a game by a token, and keeps the games in use in memory
dealing      from a request to a new game
knowledge    what one seat is sent
live_game    one game in play: its moves, its clock and its questions
history      its positions and events
opponents    the agents at a table, which may be slow or broken
offer        the games and the agents that a request may name
export       from a data folder to records; `results` reads people's results from those
store        the SQLite database
limits       sizes, rates and refusals
"""
