"""`renegade bench`: our speed beside the peers', measured in one run."""
