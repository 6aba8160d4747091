"""Finished games as data: traces as frames, and episodes as arrays.

records     one record, several or a folder, as one series of games
frames      the frames of a trace, from a replay
tracing     `trace`; `traces` holds what it returns
collecting  `collect`; `episodes` holds what it returns
"""
