"""The benchmark's co-players: a test pool that nothing is trained or tuned against, and a validation pool for tuning.

They are frozen. A player that changes needs a new name, and its suite a new version.

members         who is in which pool
script          what a scripted player is made of
bang_habits     the card play that BANG!'s scripts share
bang            BANG!'s scripts
million_habits  what Millions' scripts share
million         Millions' scripts
policies/       the learned players, each with the settings that made it
"""
