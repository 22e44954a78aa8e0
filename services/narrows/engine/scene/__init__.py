"""Where is it? A continuous space."""
