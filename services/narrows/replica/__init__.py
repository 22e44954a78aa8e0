"""Searches rebuilt from their logs, and kept in memory. Fusion and the selector both work on these."""
