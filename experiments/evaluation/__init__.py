"""Matches and comparisons, and the driver that plays and resumes every long job.

plans         which games a match plays, and with which agents
playing       playing a range of a plan's games
driver        playing a job's parts, and resuming from those that are stored
parts         a job, and the folder in which its finished parts wait
resuming      whether stored games belong to a job; `rechecking` plays some again to find out
journal       within a part, each game that a slow bot has finished
matches       `match`
comparisons   `compare`
results       the files of results, and `upgrading` those of the first release
"""
