"""Chooses questions for fusion and for anyone who wants advice. It only reads the store."""
