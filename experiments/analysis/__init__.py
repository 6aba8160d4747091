"""Statistics on rows of results.

The unit of sampling is the deal, and not the row. The seats of one game are not independent, since two Outlaws win or
lose together, and neither are two games that were dealt from one seed.
"""
