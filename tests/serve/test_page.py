"""The chat page and the OpenAPI page in a real browser, which can reach only loopback."""

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import WebDriverWait

from tests.serve.test_calls import TOKEN, stored

MARKUP = "<img src=x onerror=alert(1)>"


def texts(browser, selector):
    script = "return [...document.querySelectorAll(arguments[0])].map(each => each.textContent)"
    return browser.execute_script(script, selector)


def press(browser, *keys, until):
    ActionChains(browser).send_keys(*keys).perform()
    WebDriverWait(browser, 60, 0.05).until(lambda _: until())


@pytest.mark.slow
def test_a_phone_user_talks_and_rates_by_keyboard_and_markup_stays_text(
    serve, browser, store, tmp_path
):
    rows = [
        f"<b>Inn {n}</b>,{area},{MARKUP}{'x' * 80}{n}"
        for n, area in enumerate(["north", "south"] * 4)
    ]
    (table := tmp_path / "inns.csv").write_text("\n".join(["Name,Area,Address", *rows]))
    client = serve(checkpoint="handcrafted", domain=table, token=TOKEN)
    metrics = {"width": 360, "height": 640, "deviceScaleFactor": 1, "mobile": True}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def has_focus(id):
        return lambda: browser.switch_to.active_element.get_attribute("id") == id

    browser.get(f"{client.base_url}#token={TOKEN}")
    press(browser, until=has_focus("text"))
    for count, line in enumerate([MARKUP, "show me one in the north", "what is the address?"], 1):
        press(browser, line, Keys.ENTER, until=lambda n=count: len(texts(browser, ".user")) == n)
    before = texts(browser, "#log > div")
    browser.refresh()
    press(browser, until=has_focus("text"))

    assert texts(browser, "#log > div") == before
    assert before[1] == MARKUP
    assert "<b>Inn 0</b>" in before[-1]
    assert MARKUP in before[-1]
    assert not browser.find_elements(By.CSS_SELECTOR, "#log img, #log b")
    assert TOKEN not in browser.current_url
    widths = "return [document.documentElement, log].map(each => each.scrollWidth)"
    assert max(browser.execute_script(widths)) <= 360
    press(browser, "bye", Keys.ENTER, until=has_focus("rating"))
    press(browser, Keys.ENTER, Keys.TAB, Keys.TAB, Keys.ENTER, until=has_focus("again"))
    assert [dialogue.rating for dialogue, _, _ in stored(store)] == [False]
    press(browser, Keys.TAB, Keys.ENTER, until=lambda: not texts(browser, "#log > div"))
    assert stored(store) == []

    browser.get(f"{client.base_url}/docs")
    press(browser, until=lambda: len(texts(browser, ".opblock")) == 5)
    assert browser.get_log("browser") == []  # a blocked script or request would be logged
