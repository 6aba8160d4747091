"""Players who read and write: language models and people."""
