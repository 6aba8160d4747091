"""The network that self-play trains. It is built from a game's observation layout, and plays without torch.

The network:
    wiring      which entries of an observation describe which seat, and which actions aim at one
    layers      the network itself, written once for NumPy and torch (`in_torch` supplies torch's operations)
    fused       the same network as kernels, with its weights laid out by `packing`
    quantized   the fused form with 16-bit weights, for search
    arithmetic  compiled matrix products and sampling

Playing:
    players     networks as agents
    in_engine   the same inside the arena's compiled loop
    modules     users' own torch modules; `policy_modules` gives ours their interface, and `loaded` marks those

Policy files:
    files       writing and reading them, and `upgrading` for those of earlier releases
    naming      the names of a policy's inputs and actions, by which it still plays after a card is added
    provenance  what a policy was trained on, and how the game in hand differs
    hashes      the hash that identifies a policy
"""
