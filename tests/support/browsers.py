"""The system's Chromium and Firefox behind the same few calls. Elements are named by CSS."""

import contextlib
import tempfile

from marionette_driver import By
from marionette_driver.errors import MarionetteException
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette
from playwright.sync_api import Error as PlaywrightError

from tests.support.programs import free_port, require
from tests.support.servers import wait_until


class Tab:
    """Whatever leads to another page waits until that page has loaded."""

    @property
    def url(self):
        return self.run("location.href")

    def text(self, selector="main"):
        return self.run(f"document.querySelector({selector!r}).innerText")

    def value(self, selector):
        return self.run(f"document.querySelector({selector!r}).value")

    def follow(self, selector):
        """Click a link, or a form's button."""
        self._leave(lambda: self.click(selector))

    def enter(self, selector, text):
        """Type into a field, and press Enter."""
        self.fill(selector, text)
        self._leave(lambda: self._press(selector, "Enter"))

    def escape(self, selector):
        """Press Escape in a field, where that leads to another page."""
        self._leave(lambda: self._press(selector, "Escape"))

    def back(self):
        self._leave(lambda: self.run("history.back()"))

    def forward(self):
        self._leave(lambda: self.run("history.forward()"))

    def _leave(self, action):
        # A page that comes back from the browser's cache is the same one, so its mark is cleared.
        self.run(
            "(document.documentElement.dataset.left = 1, addEventListener('pageshow', () =>"
            " setTimeout(() => delete document.documentElement.dataset.left)))"
        )
        action()
        wait_until(self._has_arrived)

    def _has_arrived(self):
        with contextlib.suppress(self.Error):  # asked between two pages
            return self.run(
                "document.readyState === 'complete' && !document.documentElement.dataset.left"
            )


class ChromiumTab(Tab):
    Error = PlaywrightError

    def __init__(self, page):
        self.go, self.run, self.click, self.fill = page.goto, page.evaluate, page.click, page.fill
        self.choose = page.select_option
        self._press = page.press


class FirefoxTab(Tab):
    """Playwright drives only its own build of Firefox, so this uses Mozilla's driver."""

    Error = MarionetteException

    def __init__(self, driver):
        self._driver, self.go = driver, driver.navigate

    def run(self, expression):
        return self._driver.execute_script(f"return {expression}", sandbox=None)

    def click(self, selector):
        self._find(selector).click()

    def fill(self, selector, text):
        self._find(selector).clear()
        self._find(selector).send_keys(text)

    def choose(self, selector, value):
        self.click(f"{selector} option[value='{value}']")

    def _press(self, selector, key):
        self._find(selector).send_keys(getattr(Keys, key.upper()))

    def _find(self, selector):
        return self._driver.find_element(By.CSS_SELECTOR, selector)


@contextlib.contextmanager
def firefox():
    program = require("firefox-esr", "firefox")
    with tempfile.TemporaryDirectory() as folder:
        driver = Marionette(
            bin=program,
            port=free_port(),
            headless=True,
            workspace=folder,
            gecko_log=f"{folder}/log",
        )
        try:
            driver.start_session({"acceptInsecureCerts": True})
            yield FirefoxTab(driver)
        finally:
            driver.cleanup()
