"""MegaDetector's batch output, which lists every image. A box is its top left and its size, in shares."""

from typing import Any

from narrows.engine.errors import InvalidInput
from narrows.formats.detections.listing import Listing, Row, class_of, identifier, number, reading


def read(name: str, content: Any) -> Listing:
    listing = Listing("megadetector", complete=True)
    with reading(name, "MegaDetector", 'give each image a "file", and "detections" or a "failure"') as cursor:
        categories = content.get("detection_categories") or {}
        species = content.get("classification_categories") or {}
        listing.classes = set(class_of(*categories, *categories.values(), *species.values()))
        for at, image in enumerate(content["images"], 1):
            cursor.place = f"image {at}"
            file = identifier(image["file"])
            if file in listing.pages:
                raise InvalidInput(f"{file!r} is listed twice; keep one")
            page = listing.page(file, name, "shares")
            if image.get("failure") or image["detections"] is None:
                page.failure = str(image.get("failure") or "it has no result")
                continue
            for count, item in enumerate(image["detections"], 1):
                cursor.place = f"image {at}, detection {count}"
                if "frame_number" in item:
                    raise InvalidInput("it is in a frame of a video; give the results for single frames")
                x, y, width, height = map(number, item["bbox"])
                kind = identifier(item["category"])
                best = max(item.get("classifications") or (), key=lambda pair: number(pair[1]), default=None)
                classes = class_of(best and species.get(identifier(best[0])), categories.get(kind), kind)
                # Its repeat detection elimination negates the scores of boxes that people found to be false.
                score = max(0.0, number(item["conf"]))
                page.rows.append(Row(cursor.place, (x, y, x + width, y + height), score, classes))
    return listing
