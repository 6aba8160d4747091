"""Masked PPO with one network for every role, seat and table size. All but `settings` needs the `train` extra.

settings  what a run does
games     playing games with the present network, and what each decision turned out to be worth
critic    the value estimate that also sees what is hidden
learner   the losses and the updates
transfer  starting from a trained policy
optimiser Muon and Adam
trainer   the loop, with its checkpoints and curves
"""
