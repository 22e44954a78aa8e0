"""One pass through the console in Debian's Firefox, which Selenium can drive and Playwright cannot.

Firefox calls Mozilla's servers by itself, so this is a program, to be run on a machine with no route out.
Its arguments are an analyst's name, their link, the supervisor's link, and a folder to work in.
"""

import shutil
import sys
from pathlib import Path

from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from tests.support.console import field_with_dot
from tests.support.waiting import PATIENCE_SECONDS

READY = "//div[@data-state='ready']"
SHOWS_RED = """return [...document.querySelectorAll(".sheet canvas.image")].some((canvas) => {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  return data.some((value, i) => i % 4 === 0 && value > 200);
})"""


def launch():
    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox-esr")
    options.accept_insecure_certs = True  # People accept it by its fingerprint.
    options.add_argument("--headless")
    driver = shutil.which("geckodriver")
    assert driver, "geckodriver is not on PATH; `make tools` installs it"
    return webdriver.Firefox(options, webdriver.FirefoxService(driver))


def play(browser, analyst, link, supervisors_link, folder):
    wait = WebDriverWait(browser, PATIENCE_SECONDS, 0.1, [StaleElementReferenceException]).until

    def find(path):
        return wait(lambda _: browser.find_elements(By.XPATH, path), path)[0]

    def click(path):
        wait(lambda _: find(path).click() is None)

    def key(name):
        find(READY)
        webdriver.ActionChains(browser).send_keys(name).perform()

    files = {"Image": folder / "field.png", "Detections": folder / "boxes.csv"}
    files["Image"].write_bytes(field_with_dot(600, 400, 450, 100))
    files["Detections"].write_text("xmin,ymin,xmax,ymax\n438,88,462,112\n")
    browser.get(supervisors_link)
    desk = browser.current_window_handle
    click("//a[.='New search']")
    for label, path in files.items():
        find(f"//input[@aria-label='{label}']").send_keys(str(path))
    click(f"//input[@value='{analyst}']")
    click("//button[.='Start the search']")
    find("//section[@aria-label='Result']//button")

    browser.switch_to.new_window("window")
    browser.get(link)
    find(READY)
    assert browser.execute_script(SHOWS_RED)
    key("s")
    find("//section[@class='history']//li")
    key("u")
    find("//p[contains(., 'was taken back')]")
    key("n")
    find("//section[@class='history']//li")

    browser.switch_to.window(desk)
    find("//li[@class='struck']")
    find("//ul[@class='roster']//small[contains(., '1 answer')]")
    click("//section[@aria-label='Result']//button[.='Confirm']")
    click("//dialog//button[.='Confirm']")
    find("//h2[.='Confirmed']")


if __name__ == "__main__":
    with launch() as firefox:
        play(firefox, *sys.argv[1:4], Path(sys.argv[4]))
    print("played")
