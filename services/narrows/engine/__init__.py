"""The mathematics of a search. It knows nothing of files, networks or clocks."""
