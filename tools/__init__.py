"""Scripts that regenerate the docs' tables and compare two commits. They are not installed: see README.md here."""
