"""The JSON of Ultralytics' `Results.to_json`, or of YOLOv5's data frames, which describes one image."""

from typing import Any

from narrows.formats.detections import fields
from narrows.formats.detections.listing import Listing, Row, class_of, identifier, number, reading
from narrows.formats.detections.options import Options


def read(name: str, content: Any, options: Options) -> Listing:
    listing = Listing("ultralytics", first_class=0)
    with reading(
        name, "Ultralytics", 'give a list of {"box": {"x1", "y1", "x2", "y2"}, "confidence"}'
    ) as cursor:
        for at, item in enumerate(content, 1):
            cursor.place = f"detection {at}"
            classes = class_of(*(item[key] for key in fields.labels(item, options)))
            row = Row(cursor.place, outline(item.get("box", item)), fields.score_in(item, options), classes)
            # People who join several images' results add a key for the image.
            image = fields.find("image", item, options)
            listing.page(identifier(item[image]) if image else "", name).rows.append(row)
    pages = listing.pages.values()
    if all(max(row.outline) <= 1.5 for page in pages for row in page.rows):  # As `normalize=True` writes it.
        for page in pages:
            page.units = "shares"
    return listing


def outline(box: dict[str, Any]) -> list[float]:
    """An upright box has two corners and an oriented one four. Hugging Face names the edges instead."""
    corners = range(1, 5 if "x3" in box else 3)
    keys = ("xmin", "ymin", "xmax", "ymax") if "xmin" in box else (f"{a}{n}" for n in corners for a in "xy")
    return [number(box[key]) for key in keys]
