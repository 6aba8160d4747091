"""The network that self-play trains. It is built from a game's observation layout, and plays without torch.

wiring      which numbers of an observation describe which seat, and which actions aim at one
layers      the network itself, written once for NumPy and torch
fused       the same as kernels for one decision, with its weights from `packing`
arithmetic  compiled matrix products and sampling
players     networks as agents, and `in_engine` the same inside the arena's kernel
naming      the names of its inputs and actions, by which it outlives a new card
"""
