"""What the two trainers share, and the trainer that uses Stable-Baselines3.

settings      the settings that both trainers have
loop          the training loop: learn from a batch, and now and then evaluate and save
imitation     the imitation start
optimiser     Muon and Adam
runs          a run's folder
ingredients   the user's opponents, functions and network, which must be the same when a run resumes
probes        fingerprints of their behaviour
notes         what a checkpoint says about its run, and the upgrade of earlier releases'
sb3           MaskablePPO in one seat, with its settings in `sb3_settings`
curves        the figure of `renegade curves`
torch_setup   torch's device, threads and seed
"""
