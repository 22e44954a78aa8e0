"""What is it? A space of named objects."""
