"""DOTA's text files, in pixels: an image's labels, and the results of its tasks.

A label is four corners, a class and a flag for difficulty. A result is an image's name, a score, and four
corners (Task 1) or a box's edges (Task 2). A results file holds one class, and is named after it.
"""

import re

from narrows.formats.detections.listing import Listing, Row, class_of, number, reading

RESULTS_NAME = re.compile(r"Task[12]_(.+)\.txt", re.IGNORECASE)
_HEADING = ("imagesource:", "gsd:", "acquisition date")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)


def recognises(name: str, first_line: str) -> bool:
    words = first_line.split()
    if RESULTS_NAME.fullmatch(name) or first_line.startswith(_HEADING) or _is_label(words):
        return True
    # YOLO's oriented box with a score has ten words too, but its numbers are shares.
    return _is_result(words) and len(words) == 10 and sum(float(word) > 2 for word in words[2:]) > 1


def _is_label(words: list[str]) -> bool:
    return len(words) > 8 and all(map(_NUMBER.fullmatch, words[:8])) and not _NUMBER.fullmatch(words[8])


def _is_result(words: list[str]) -> bool:
    return len(words) >= 6 and all(map(_NUMBER.fullmatch, words[1:])) and 0 <= float(words[1]) <= 1


def read(name: str, text: str) -> Listing:
    lines = [(at, line.split()) for at, line in enumerate(text.splitlines(), 1) if line.strip()]
    lines = [(at, words) for at, words in lines if not " ".join(words).startswith((*_HEADING, "#"))]
    named = RESULTS_NAME.fullmatch(name)
    listing = Listing("dota", classes=set(named.groups()) if named else set())
    if named or (lines and _is_result(lines[0][1]) and len(lines[0][1]) in (6, 10)):
        count = 4 if name.lower().startswith("task2") or (lines and len(lines[0][1]) == 6) else 8
        with reading(name, "DOTA", "give an image's name, a score and the corners") as cursor:
            for at, words in lines:
                cursor.place = f"line {at}"
                *image, score = words[:-count]
                if not image:
                    raise KeyError("an image's name")
                outline = [number(word) for word in words[-count:]]
                row = Row(cursor.place, outline, number(score), class_of(named and named[1]))
                listing.page(" ".join(image), name).rows.append(row)
        return listing
    page = listing.page("", name)
    with reading(name, "DOTA", "give four corners, a class and a difficulty") as cursor:
        for at, words in lines:
            cursor.place = f"line {at}"
            outline, rest = [number(words[corner]) for corner in range(8)], words[8:]
            # Some tools write a score beside the difficulty, which is a whole number, or in its place.
            confidence = None
            while len(rest) > 1 and _NUMBER.fullmatch(rest[-1]):
                if not (last := rest.pop()).isdecimal():
                    if confidence is not None:
                        raise ValueError("two numbers could be its score")
                    confidence = number(last)
            page.rows.append(Row(cursor.place, outline, confidence, class_of(" ".join(rest))))
    return listing
