"""Pascal VOC's XML, which describes one image in pixels."""

from xml.etree.ElementTree import Element, ParseError

from defusedxml import ElementTree

from narrows.engine.errors import InvalidInput
from narrows.formats.detections import fields
from narrows.formats.detections.listing import Listing, Row, class_of, from_centre, number, reading
from narrows.formats.detections.options import Options

_EDGES = ("xmin", "ymin", "xmax", "ymax")


def read(name: str, text: str, options: Options) -> Listing:
    try:
        root = ElementTree.fromstring(text.strip())
    except (ParseError, ValueError) as error:
        raise InvalidInput(f"{name}: this is not whole, plain XML ({error}); save it again") from None
    if root.tag != "annotation":
        raise InvalidInput(f"{name}: <{root.tag}> does not begin Pascal VOC; export it as that, or as COCO")
    # Other tools' XML also begins so, and would read as "nothing seen".
    if not root.findall("object") and root.findall(".//object/*"):
        raise InvalidInput(
            f"{name}: its objects are not where Pascal VOC has them; export it as that, or as COCO"
        )
    listing = Listing("voc", complete=True)
    page = listing.page((root.findtext("filename") or "").strip(), name)
    with reading(name, "Pascal VOC", "give each object a bndbox with xmin, ymin, xmax and ymax") as cursor:
        width, height = (number(root.findtext(f"size/{side}") or 0) for side in ("width", "height"))
        page.size = (width, height) if width and height else None
        for at, thing in enumerate(root.findall("object"), 1):
            cursor.place = f"object {at}"
            own = _texts(thing) | {
                tag: text for box in thing.findall("bndbox") for tag, text in _texts(box).items()
            }
            own |= {a.findtext("name", ""): a.findtext("value", "") for a in thing.iterfind("*/attribute")}
            score = fields.score_in(own, options)
            page.rows.append(Row(cursor.place, _outline(thing, own), score, class_of(own.get("name"))))
    return listing


def _texts(element: Element) -> dict[str, str]:
    return {child.tag: (child.text or "").strip() for child in element}


def _outline(thing: Element, own: dict[str, str]) -> list[float]:
    """Only the object's own box counts, and not those of its parts, such as a person's hands."""
    if (turned := thing.find("robndbox")) is not None:  # roLabelImg writes this, in radians.
        return from_centre(*(number(_texts(turned)[part]) for part in ("cx", "cy", "w", "h", "angle")))
    if (box := thing.find("bndbox")) is None:
        raise KeyError("bndbox")
    return fields.turned([number(_texts(box)[edge]) for edge in _EDGES], own)
