"""Search with a network: try its likelier moves in determinizations, play on a little with it, and ask its value.

The search is compiled. It stops wherever it needs an `Evaluation`, which either kind of network gives.

    specs        a searching agent's name and identity
    searcher     the loop over many decisions at once, which is the place to start reading
    choices      which moves to try, when to give one up, and which to make
    rollouts     drawing determinizations, and playing on in them
    evaluations  what a network makes of one decision
    built_in     evaluations by the self-play network, inside the engine
    own_modules  evaluations by a user's torch module, in batches
"""
