"""Masked PPO with one network for every role, seat and table size. Training needs the `train` extra.

settings       what a run does
trainer        the loop: collect a rollout, update, and now and then evaluate and save. Start here.
rollouts       playing games with the present network, and computing advantages
learner        the losses and the update
averaging      the running average of the weights, which is the policy
critic         the privileged critic, which also sees what is hidden
own_network    what differs for a user's own torch module
mlp            and for an MLP to start from
transfer       a warm start from a learned agent
best_response  training against one frozen agent
"""
