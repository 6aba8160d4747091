"""Cross-play and ratings for any list of agents."""
