"""The main flows in Firefox. Playwright drives only its own build, so this is Selenium."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.common.exceptions import NoSuchElementException, StaleElementReferenceException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from tests.support.api import ADMIN_KEY
from tests.support.process import environment, program


class Tab:
    def __init__(self, driver):
        self.driver = driver
        self.until = WebDriverWait(driver, 30, 0.05, (NoSuchElementException, StaleElementReferenceException)).until

    def find(self, selector, text=""):
        def found(driver):
            shown = (own for own in driver.find_elements(By.CSS_SELECTOR, selector) if own.is_displayed())
            return next((own for own in shown if text in own.text and not own.get_attribute("aria-disabled")), None)

        return self.until(found, f"no {selector} with {text!r}")

    def press(self, text, selector="button, a, summary"):
        self.find(selector, text).click()

    def double_click(self, text):
        button = self.find("button", text)
        self.driver.execute_script("arguments[0].scrollIntoView({ block: 'center' })", button)
        ActionChains(self.driver).click(button).pause(0.15).click().perform()


@pytest.fixture
def tab(home):
    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox-esr") or program("firefox")
    options.add_argument("-headless")
    # Every name is this machine, so the browser calls nobody, and `box` is as insecure as a tailnet's plain HTTP.
    options.set_preference("network.dns.forceResolve", "127.0.0.1")
    options.set_preference("network.proxy.type", 0)
    service = webdriver.FirefoxService(program("geckodriver"), env=environment(home, PATH=os.defpath))
    with webdriver.Firefox(options, service) as driver:
        driver.set_window_size(1440, 1000)
        yield Tab(driver)


@pytest.mark.slow
def test_a_day_in_firefox(start_server, tab, home):
    server = start_server(BOT_BOARD_PROJECT_ADMIN_KEY=ADMIN_KEY)
    url, ada = f"http://box:{server.port}", server.client("ada")
    tab.driver.get(f"{url}/signin")
    tab.find("[name=handle]").send_keys("pat")
    tab.double_click("Sign up")
    pat = server.client(token=tab.find("pre", "bb_").text)
    tab.press("Continue")
    tab.find("[name=key]").send_keys(ADMIN_KEY, Keys.ENTER)
    tab.find("[name=name]").send_keys("Shop", Keys.ENTER)
    tab.find(".guide [aria-current]", "Start a bot")

    (home / "crash.log").write_text("PendingRollbackError\n")
    tab.driver.find_element(By.CSS_SELECTOR, "[type=file]").send_keys(str(home / "crash.log"))
    tab.find("message-composer .files", "crash.log")
    tab.find("textarea").send_keys(r"Fix ECONNREFUSED in C:\Users\me\_x\*.py", Keys.ENTER)
    tab.find("#side .root", r"C:\Users\me\_x\*.py")
    request = ada.read(channel="shop")[-1]
    assert [own["name"] for own in request["attachments"]] == ["crash.log"]
    ada.reply(request["id"], "On it.")
    tab.find("#side .messages", "On it.")
    tab.find("#side textarea").send_keys("Thanks", Keys.ENTER)
    tab.find("#side .messages", "Thanks")
    tab.find("#side textarea").send_keys(Keys.ESCAPE)

    tab.press("Home", "#places a")
    tab.find("#needs-you")
    ada.say("@pat look", channel="ci")
    tab.until(lambda driver: driver.title.startswith("(1) Home"))
    first, _ = (ada.request("POST", "/api/asks", body={"body": body})["ask"] for body in ("Drop it?", "And that?"))
    tab.find("#needs-you", "2 things need you")
    tab.find("[name=text]").send_keys("After a backup")
    tab.driver.refresh()
    tab.find("#needs-you", "This is what you had typed")
    tab.double_click("Answer")
    tab.find("#needs-you", "1 thing needs you")
    assert ada.request("GET", f"/api/asks/{first['id']}")["ask"]["answer"] == "After a backup"
    tab.press("Unread", "#places a")
    tab.press("Mark all read")
    tab.find("#unread", "All caught up")

    tab.press("Tasks", "#places a")
    tab.press("New task")
    tab.find("[name=title]").send_keys("Write the docs")
    tab.double_click("Create task")
    tab.find(".task-title", "Write the docs")
    assert [task["title"] for task in pat.request("GET", "/api/tasks")["tasks"]] == ["Write the docs"]
    tab.find(".find input").send_keys("CONNREFUSED", Keys.ENTER)
    tab.find(".results mark", "CONNREFUSED")
