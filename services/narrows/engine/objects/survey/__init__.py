"""A set of images that holds any number of targets."""
