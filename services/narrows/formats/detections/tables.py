"""A table of boxes or points, whose columns are known by their headers."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from narrows.engine import checks
from narrows.engine.errors import InvalidInput
from narrows.formats.detections import fields, names, ultralytics
from narrows.formats.detections.listing import Listing, Row, class_of, from_centre, identifier, reading
from narrows.formats.detections.options import Options, column_option, option
from narrows.formats.records import Record, Records, field_name
from narrows.formats.tables import files

_CENTRES = ("cx cy", "xc yc", "xcenter ycenter", "centerx centery", "xcentre ycentre", "centrex centrey")
_SIZES = ("width height", "w h")
_POINTS = (*_CENTRES, "x y", "col row", "column row")
_DEGREES = ("longitude latitude", "lon lat", "lng lat", "long lat")
_LAYOUTS = [
    (layout, columns.split())
    for layout, choices in (
        ("vertices", ("x1 y1 x2 y2 x3 y3 x4 y4", "x0 y0 x1 y1 x2 y2 x3 y3")),
        ("edges", ("xmin ymin xmax ymax", "x1 y1 x2 y2", "x0 y0 x1 y1", "left top right bottom")),
        ("edges", ("minx miny maxx maxy", "xtl ytl xbr ybr")),
        ("corner", [f"{place} {size}" for place in ("left top", "xmin ymin", "x1 y1") for size in _SIZES]),
        ("centre", [f"{place} {size}" for place in _CENTRES for size in _SIZES]),
        ("vague", [f"x y {size}" for size in _SIZES]),
        ("circle", [f"{place} {size}" for place in _POINTS for size in ("radius", "r", "diameter")]),
        ("point", (*_POINTS, *_DEGREES, "easting northing")),
        ("ultralytics", ("box confidence",)),
    )
    for columns in choices
]
"""In order of preference."""
_GEOMETRY = {column for _, columns in _LAYOUTS for column in columns} - {"confidence"}
_PARTS = ("image", "folder", "score", "label", "angle", "offset")
_IMAGE_SIZES = [
    pair
    for whose in ("image", "img", "im", "orig", "original", "source", "src", "frame")
    for width, height in map(str.split, _SIZES)
    for pair in ((whose + width, whose + height), (width + whose, height + whose))
] + [("cols", "rows"), ("ncols", "nrows")]
_OFFSET = re.compile(r"[xy]?(offset|off|shift|origin)[xy]?|(tile|window|patch|chip|crop)[xy]0?")
_FRACTION = re.compile(r"0?[.,]\d+|[01]|1[.,]0+|[\d.,]+ ?%|\d([.,]\d+)?e-\d+", re.IGNORECASE)
_REMEDY = "give a format that narrows reads, or a table with columns xmin, ymin, xmax and ymax"


def read(file: files.Upload, options: Options) -> Listing:
    remedy = (
        f"{_REMEDY}. If it has no header, name its columns, as in "
        f"{option('header', 'image left top right bottom class')}"
    )
    table = Records.read(file, lambda found: _layout(_renamed(found, options)) is not None, remedy)
    return from_records(table, options)


def from_records(table: Records, options: Options) -> Listing:
    table = replace(table, fields=_renamed(table.fields, options))
    if _layout(table.fields) is None:
        raise InvalidInput("header: it names no box; include left top right bottom, or cx cy width height")
    return _Table(table, options).listing()


def _renamed(found: Sequence[str], options: Options) -> list[str]:
    """The names that the user gave. Other headers, such as "bbox_x1", lose their prefix."""
    for part in options.columns.keys() - {*_PARTS, *_GEOMETRY}:
        raise checks.unknown("columns", part, [*_PARTS, "left", "top", "right", "bottom", "cx", "cy"])
    given = {field_name(header): part for part, header in options.columns.items() if part in _GEOMETRY}
    return [given.get(name) or re.sub(r"^(bbox|box|bb)(?=[a-z])(?!ox)", "", name) for name in found]


def _layout(found: Sequence[str]) -> tuple[str, list[str]] | None:
    return next((pair for pair in _LAYOUTS if set(pair[1]) <= set(found)), None)


class _Table:
    """Works out what each column is, and refuses a table in which one that matters is in doubt."""

    def __init__(self, table: Records, options: Options) -> None:
        self.table, self.options = table, options
        self.layout, self.names = _layout(table.fields) or ("", [])
        self.geometry = [table.column([name]) or 0 for name in self.names if name != "confidence"]
        self.spare = {
            header: at for at, header in enumerate(table.headers) if header and at not in self.geometry
        }
        """The columns whose part is not yet known."""
        self._check_layout()
        self.units = self._units()
        self.size = self._size()
        self.score = self._take("score")
        self.folder = self._take("folder")
        self.image = self._image()
        self.angle = self._take("angle")
        with reading(table.name, "a table", _REMEDY):
            self.labels = [self.spare.pop(header) for header in fields.labels(self.spare, options)]
        self._check_spare()

    def listing(self) -> Listing:
        table, listing, outline = self.table, Listing("table"), self._outline()
        named = self.image is not None and any(self._cells(self.image))
        for row in table.rows:
            at, cells = row
            if named and not cells[self.image or 0]:
                raise InvalidInput(f"{table.name}, row {at}: it names no image; fill that cell in")
            path = (identifier(cells[column]) for column in (self.folder, self.image) if column is not None)
            page = listing.page("/".join(filter(None, path)) if named else "", table.name, self.units)
            if self.size and all(cells[column] for column in self.size):
                size = table.number(row, self.size[0]), table.number(row, self.size[1])
                if page.size not in (None, size):
                    raise InvalidInput(
                        f"{table.name}, row {at}: its width and height are neither its box's nor those of "
                        "the image's other rows; correct them, or remove those columns"
                    )
                page.size = size if all(size) else None
            # A row with no box says that nothing was seen. DeepForest writes four zeros for that.
            if any(cells[column] for column in self.geometry):
                corners = outline(row)
                if any(corners) or len(corners) == 2:
                    score = None if self.score is None else table.number(row, self.score, ("", "%"))
                    classes = class_of(*(cells[column] for column in self.labels))
                    page.rows.append(Row(f"row {at}", corners, score, classes))
        listing.by_id = named and all(map(str.isdecimal, listing.pages))
        for header, at in self.spare.items():
            texts = set(self._cells(at))
            if len(texts) > 1 or not named:
                listing.unused |= {names.stem(text): header for text in texts if re.search(r"[^\W\d]", text)}
        return listing

    def _cells(self, column: int) -> list[str]:
        return [cells[column] for _, cells in self.table.rows]

    def _refuse(self, fault: str) -> InvalidInput:
        return InvalidInput(f"{self.table.name}: {fault}")

    def _take(self, part: str) -> int | None:
        try:
            header = fields.find(part, self.spare, self.options)
        except InvalidInput as error:
            raise self._refuse(str(error)) from None
        if header is None:
            return None
        self.table.column([self.table.fields[self.spare[header]]])  # It refuses two of the same name.
        return self.spare.pop(header)

    def _check_layout(self) -> None:
        if self.layout == "vague":
            x, y = (self.table.headers[column] for column in self.geometry[:2])
            raise self._refuse(
                f"{x} and {y} could be a box's corner or its centre; name them left and top, or cx and cy, "
                f"or give {column_option('left', x)} and the same for top"
            )
        stray = (
            _GEOMETRY - {"col", "column", "row", "box", "r"} if self.layout == "point" else {"x3", "y3", "x5"}
        )
        stray -= {name for pair in (*_DEGREES, "easting northing") for name in pair.split()}
        for header, at in self.spare.items():
            sized = self.layout == "point" and fields.words(header) & {"width", "height", "w", "h"}
            if self.table.fields[at] in stray or (sized and not self._is_image_size(at)):
                raise self._refuse(
                    f"{header!r} is part of a shape whose other columns are missing; {_REMEDY}"
                )

    def _is_image_size(self, column: int) -> bool:
        return any(self.table.fields[column] in pair for pair in _IMAGE_SIZES)

    def _units(self) -> str | None:
        if " ".join(self.names) in _DEGREES:
            return "degrees"
        if "easting" in self.names:
            return "map"
        for header in (self.table.headers[column] for column in self.geometry):
            unit = re.search(r"[(\[]\s*(.+?)\s*[)\]]", header)
            if unit and not (unit[1].casefold().startswith(("px", "pix")) or self.options.units):
                raise self._refuse(
                    f"{header!r} is not in pixels; give {option('units', 'map')} if it is in those"
                )
        return None

    def _size(self) -> tuple[int, int] | None:
        """The columns of the image's size. A plain width and height are those, unless they are the box's."""
        table = self.table
        for width, height in (*_IMAGE_SIZES, *map(str.split, _SIZES)):
            across, down = table.column([width]), table.column([height])
            if across is None or down is None or across in self.geometry:
                continue
            del self.spare[table.headers[across]], self.spare[table.headers[down]]
            if (width, height) in _IMAGE_SIZES:
                return across, down
            if self.layout == "edges" and not all(self._is_box_size(row, across, down) for row in table.rows):
                return across, down
        return None

    def _is_box_size(self, row: Record, *columns: int) -> bool:
        if not all(row[1][column] for column in (*self.geometry, *columns)):
            return True
        left, top, right, bottom, width, height = (
            self.table.number(row, at) for at in (*self.geometry, *columns)
        )
        return max(abs(right - left - width), abs(bottom - top - height)) <= 1.5

    def _image(self) -> int | None:
        """A column of file names is the images', whatever its header. The fullest paths are the best."""
        if "image" not in self.options.columns:
            columns = {header: list(filter(None, self._cells(at))) for header, at in self.spare.items()}
            listed = [h for h, cells in columns.items() if cells and all(map(names.SUFFIX.search, cells))]
            usual = [
                header for header in fields.candidates("image", tuple(self.spare))[0] if header in listed
            ]
            if usual or len(listed) == 1:
                return self.spare.pop(max(usual or listed, key=lambda header: len(set(columns[header]))))
            if listed and not fields.candidates("image", tuple(self.spare))[0]:
                fault = f"{listed[0]!r} and {listed[1]!r} could each be the image"
                raise self._refuse(f"{fault}; choose with {column_option('image', listed[0])}")
        return self._take("image")

    def _check_spare(self) -> None:
        """Refuse a column that is left over if it may move the boxes, or may be their score."""
        given = self.options.columns
        for header, at in self.spare.items():
            cells = set(self._cells(at)) - {"", "0", "0.0"}
            if cells and _OFFSET.fullmatch(self.table.fields[at]) and given.get("offset") != "":
                raise self._refuse(
                    f"{header!r} may be an offset that the boxes lack; add it to them, or if they are "
                    f"already measured from the image's corner, give {column_option('offset', '')}"
                )
            if (
                self.score is None
                and "score" not in given
                and cells - {"1"}
                and all(map(_FRACTION.fullmatch, cells))
            ):
                raise self._refuse(
                    f"{header!r} may be the score; give {column_option('score', header)}, "
                    "or an empty name if there is no score"
                )

    def _radians(self) -> dict[int, float]:
        """The angles that are not zero, by the number of their row."""
        if self.angle is None or self.layout in ("vertices", "point", "circle", "ultralytics"):
            return {}
        table, header = self.table, self.table.headers[self.angle]
        units = ("", "°", "deg")
        angles = {row[0]: table.number(row, self.angle, units) for row in table.rows if row[1][self.angle]}
        if not any(angles.values()):
            return {}
        if self.layout != "centre":
            raise self._refuse(
                f"{header!r} could turn a box about its corner or its centre; give columns cx, cy, width and "
                f"height, or {column_option('angle', '')} if the boxes already enclose what is turned"
            )
        said, unit = fields.words(header), self.options.angles
        marked = "°" in header + "".join(self._cells(self.angle)) or said & {"deg", "degree", "degrees"}
        if not unit and said & {"rad", "radian", "radians"}:
            unit = "radians"
        elif not unit and (marked or max(map(abs, angles.values())) > 2 * math.pi + 0.01):
            unit = "degrees"
        elif not unit:
            raise self._refuse(
                f"{header!r} could be in radians or degrees; give {option('angles', 'radians')}"
            )
        if self.options.units == "shares":
            raise self._refuse("a box in shares of the sides cannot be turned; give it in pixels")
        return {at: math.radians(angle) if unit == "degrees" else angle for at, angle in angles.items()}

    def _outline(self) -> Callable[[Record], list[float]]:
        table, radians = self.table, self._radians()

        def outline(row: Record) -> list[float]:
            if self.layout == "ultralytics":  # Its CSV holds each box as a dict.
                with reading(table.name, "Ultralytics", "give a box as x1, y1, x2 and y2") as cursor:
                    cursor.place = f"row {row[0]}"
                    pairs = re.findall(r"([xy]\d)\W*?: *([^,}]+)", row[1][self.geometry[0]])
                    return ultralytics.outline(dict(pairs))
            values = [table.number(row, column) for column in self.geometry]
            if self.layout == "corner":
                return [*values[:2], values[0] + values[2], values[1] + values[3]]
            if self.layout == "centre":
                return from_centre(values[0], values[1], values[2], values[3], radians.get(row[0], 0))
            if self.layout == "circle":
                side = values[2] if "diameter" in self.names else 2 * values[2]
                return from_centre(values[0], values[1], side, side)
            return values

        return outline
