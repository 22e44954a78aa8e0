"""COCO's JSON: a data set, or a list of results as pycocotools, Ultralytics and SAHI write it."""

import math
from typing import Any

from narrows.engine import checks
from narrows.engine.errors import InvalidInput
from narrows.formats.detections import fields
from narrows.formats.detections.listing import (
    Listing,
    Row,
    class_of,
    from_centre,
    identifier,
    number,
    reading,
)
from narrows.formats.detections.options import Options, option

_REMEDY = 'give a list of {"bbox": [left, top, width, height], "score": 0.9}'
_CORNER, _EDGES, _CENTRE = "left top width height", "left top right bottom", "cx cy width height"
_ENOUGH_BOXES = 5


def read(name: str, content: Any, options: Options) -> Listing:
    whole = content if isinstance(content, dict) else {"annotations": content}
    listing = Listing("coco")
    with reading(name, "COCO", _REMEDY) as cursor:
        listing.ids = images_of(whole)
        listing.complete = bool(listing.ids)
        for image in whole.get("images") or ():
            page = listing.page(listing.ids[identifier(image["id"])], name)
            if image.get("width") and image.get("height"):
                page.size = number(image["width"]), number(image["height"])
        categories = {identifier(kind["id"]): kind.get("name") for kind in whole.get("categories") or ()}
        listing.classes = set(class_of(*categories, *categories.values()))
        for at, item in enumerate(whole["annotations"], 1):
            cursor.place = f"detection {at}"
            attributes = item["attributes"] if isinstance(item.get("attributes"), dict) else {}
            kind = identifier(item.get("category_id"))
            named = [item[key] for key in fields.labels(item, options) if key != "category_id"]
            row = Row(
                cursor.place,
                _outline(item, attributes, options),
                fields.score_in(attributes | item, options),
                class_of(categories.get(kind), *named, kind),
            )
            (page := listing.page(_image(item, listing, options), name)).rows.append(row)
            if item.get("image_width") and item.get("image_height"):
                page.size = number(item["image_width"]), number(item["image_height"])
    if not options.header and _have_edges(whole["annotations"]):
        raise InvalidInput(
            f"{name}: each bbox seems to end with its right and bottom edges, where COCO has a width and a "
            f"height; give {option('header', _EDGES)}, or else {_CORNER!r}"
        )
    listing.by_id = not listing.ids and all(map(str.isdecimal, listing.pages))
    return listing


def _have_edges(items: list[dict[str, Any]]) -> bool:
    """Whether their own fields, or sizes that always exceed the corners, show the boxes to be edges."""
    boxes, stated = set(), False
    for item in items:
        if len(item.get("bbox") or ()) == 4:
            left, top, right, bottom = map(number, item["bbox"])
            if right < left or bottom < top:
                return False
            boxes.add((left, top, right, bottom))
            area = (right - left) * (bottom - top)
            stated |= "xyxy" in str(item.get("bbox_format")).lower()
            stated |= item.get("area") == area and 0 < area < right * bottom / 4
    # A subject that fills the frame also has a size above its corner, but far above.
    narrow = sum(right < 2 * left for left, _, right, _ in boxes)
    return stated or (len(boxes) >= _ENOUGH_BOXES and 2 * narrow >= len(boxes))


def images_of(data_set: Any) -> dict[str, str]:
    """The images' file names, by their ids."""
    images = data_set.get("images") or ()
    names = {identifier(image["id"]): identifier(image["file_name"]) for image in images}
    if len(set(names.values()) - {""}) < len(images):
        raise InvalidInput("two images have the same id or file_name, or one has none; give each its own")
    return names


def _image(item: dict[str, Any], listing: Listing, options: Options) -> str:
    image = identifier(item.get("image_id"))
    if listing.complete:
        if image not in listing.ids:
            raise InvalidInput(f"its image_id {image!r} is not among the images; add that image")
        return listing.ids[image]
    usual, likely = fields.candidates("image", tuple(item))
    for key in (*usual, *likely):
        if key != "image_id" and (named := identifier(item[key])):
            if image:
                listing.ids[image] = named
            return named
    return image


def _outline(item: dict[str, Any], attributes: dict[str, Any], options: Options) -> list[float]:
    if not item.get("bbox"):
        # Ultralytics writes an oriented box's corners as "poly". A mask in run-length form is a dict.
        parts = [item["poly"]] if "poly" in item else item.get("segmentation")
        if not (parts and isinstance(parts, list)):
            raise KeyError("bbox")
        if any(len(part) < 6 or len(part) % 2 for part in parts):
            raise ValueError("a polygon needs the x and y of three vertices or more")
        return [number(value) for part in parts for value in part]
    if item.get("bbox_mode", 1) != 1:
        raise InvalidInput("its bbox_mode is not COCO's; convert it to XYWH_ABS")
    x, y, width, height, *angle = map(number, item["bbox"])
    order = " ".join((options.header or _CORNER).replace(",", " ").split())
    if order == _EDGES:
        width, height = width - x, height - y
    elif order == _CENTRE and not angle:
        x, y = x - width / 2, y - height / 2
    elif order not in (_CORNER, _CENTRE):
        raise checks.unknown("header (of a bbox)", order, (_CORNER, _EDGES, _CENTRE))
    if len(angle) == 1 and options.angles:
        return from_centre(
            x, y, width, height, math.radians(*angle) if options.angles == "degrees" else angle[0]
        )
    if angle:
        raise InvalidInput(
            f"its bbox has {4 + len(angle)} numbers, and COCO's has four; for a centre, a size and an angle, "
            f"give {option('angles', 'degrees')} or radians"
        )
    if (key := fields.find("angle", item, options)) and item[key]:
        raise InvalidInput(f"COCO does not say what its {key!r} turns about; give its corners as a polygon")
    return fields.turned([x, y, x + width, y + height], attributes)
