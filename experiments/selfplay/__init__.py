"""Masked PPO with one network for every role, seat and table size. Training needs the `train` extra.

trainer          one iteration: collect a rollout, then update. Start here.
settings         what a run does, with `defaults` and `opponents`
rollouts         playing games with the current network
seating          who sits where in each game
advantages       rewards, and generalised advantage estimation
learner          the PPO losses and the update
exploiter        a second network that trains to beat the learner
robust           how much each decision counts under the objective "robust"
averaging        the running average of the weights, which is the policy
critic           the privileged critic, which also sees what is hidden
networks         what the trainer needs from a kind of network, and the built-in kind
own_network      the kind for a user's own torch module, with `module_rollouts` and `module_learner`
mlp              the kind for an MLP's policy file
transfer         a warm start from a learned agent
upgrading        the settings of a run that the first release began
api              `experiments.train`
exploiting       `experiments.exploit`: what an attacker gains against one frozen agent
best_response    the training of one such attacker
thorough         several of them, of which the best counts
fused_*          the built-in network's rollouts and updates as compiled kernels, for the CPU
rollout_buffer   where those kernels store the learner's decisions
rollout_workers  collecting a rollout in other processes
"""
