"""A scene that holds at most one target, which has a size."""
