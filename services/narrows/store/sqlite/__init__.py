"""The embedded store: one file, and nothing else to install."""
