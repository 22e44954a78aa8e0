"""The words that answer a yes-or-no question."""

YES_NO = ("no", "yes")
FIVE_POINT = ("no", "probably not", "unsure", "probably", "yes")

LEANING = {word: place / 4 for place, word in enumerate(FIVE_POINT)}
"""How far each word leans to "yes", from 0 to 1."""
