"""Acting on the console's pages as people do."""

from tests.support.deployments import unique

# Where each whole red dot on an analyst's sheet is, and what is drawn over it.
FIND_DOT = """() => [...document.querySelectorAll(".sheet .viewer")].flatMap((viewer, tile) => {
  const read = (canvas) => canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
  const [image, marks] = viewer.children, pixels = read(image), xs = [], ys = [];
  for (let i = 0; i < pixels.length; i += 4) {
    if (pixels[i] > 160) xs.push((i / 4) % image.width), ys.push(Math.floor(i / 4 / image.width));
  }
  const cut = (all, side) => all.includes(0) || all.includes(side - 1);
  if (!xs.length || cut(xs, image.width) || cut(ys, image.height)) return [];
  const [x, y] = [xs, ys].map((all) => all.reduce((a, b) => a + b) / all.length + 0.5);
  const [, green, , shade] = read(marks).slice(4 * (Math.floor(y) * marks.width + Math.floor(x)));
  const { left, top } = viewer.getBoundingClientRect();
  const [inside, outside, crossed] = [shade === 0, Math.abs(shade - 128) < 2, shade > 140 && green < 150];
  return [{ tile, x: left + x, y: top + y, inside, outside, crossed }];
})"""


class Analyst:
    def __init__(self, console, visit, **device):
        self.name = unique("ana")
        self.page = visit(console.link(console.invite(self.name)), **device)

    def shown(self):
        """The number of the question on screen once the page has settled, or None if there is none."""
        state = self.page.wait_for_selector(".analyst:is([data-state=ready], [data-state=waiting])")
        return int(state.get_attribute("data-question").partition("/")[2] or 0) or None

    def asked(self):
        self.page.wait_for_selector(".analyst[data-state=ready]")
        return self.shown()

    def press(self, key):
        self.page.keyboard.press(key)
        return self.shown()

    def dots(self):
        self.page.evaluate("new Promise(requestAnimationFrame)")
        return self.page.evaluate(FIND_DOT)

    def mark_every_dot(self):
        """Click each image's dot if it is inside a tile and not crossed out, and send the sheet."""
        tiles = self.page.locator(".sheet .viewer")
        dots = {image_of(tiles.nth(dot["tile"])): dot for dot in self.dots() if dot["inside"]}
        for dot in dots.values():
            self.page.mouse.click(dot["x"], dot["y"])
        return self.press("Enter")


def image_of(tile):
    return tile.get_attribute("aria-label").partition(": ")[2].partition("x ")[0]


def choose(page, label, name, data):
    page.get_by_label(label, exact=True).set_input_files({"name": name, "mimeType": "", "buffer": data})


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def agree(page, name, answer=None):
    """Press a button, and then the one in its dialog, and wait for the dialog to close."""
    press(page, name)
    press(dialog := page.get_by_role("dialog"), answer or name)
    dialog.wait_for(state="detached")


def report_of(page):
    """The text of the report that a search's page offers."""
    with page.expect_download() as download:
        press(page, "Download the report")
    reader = page.context.new_page()
    reader.set_content(download.value.path().read_text())
    text = " ".join(reader.locator("body").text_content().split())
    reader.close()
    return text


def question_of(search, number):
    return next(e.question for e in search.log if type(e).__name__ == "Asked" and e.question.id == number)


def drag(page, x, y, half):
    """From one corner of a square to the opposite one."""
    page.mouse.move(x - half, y - half)
    page.mouse.down()
    page.mouse.move(x + half, y + half, steps=2)
    page.mouse.up()


def exported(page, form):
    """The path of an export of the search that is on screen."""
    press(page, "Export")
    page.get_by_label("Format").select_option(form)
    with page.expect_download() as download:
        press(page, "Download")
    return download.value.path()
