"""Acting on the console's pages as people do."""

from tests.support.deployments import unique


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
