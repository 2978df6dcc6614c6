"""The HTML page in a real browser that has no network."""

import shutil

from selenium.webdriver.common.by import By

from tests.analysis.made_up import AWKWARD_NAMES, write_run


def test_the_page_alone_shows_plots_names_and_commands_and_sorts(tmp_path, dialrl, browser):
    for name, success in zip(AWKWARD_NAMES, (0.5, 0.9, 0.2), strict=True):
        write_run(tmp_path / "runs" / str(success), {0: [0.1, success]}, algo=name)
    title = "</title><script>alert(1)</script>"
    dialrl("report", str(tmp_path / "runs"), f"title={title}")
    alone = shutil.copy(tmp_path / "runs" / "report" / "report.html", tmp_path / "alone.html")

    browser.get(alone.as_uri())
    browser.find_element(By.XPATH, "//button[.='success']").click()

    def texts(selector):
        return [element.text for element in browser.find_elements(By.CSS_SELECTOR, selector)]

    images = browser.find_elements(By.TAG_NAME, "img")
    assert [image.get_property("naturalWidth") > 0 for image in images] == [True, True]
    assert browser.title == title
    assert texts("td:first-child") == [AWKWARD_NAMES[at] for at in (1, 0, 2)]
    assert set(texts("pre")) == {f"dialrl train algo={name} noise=0.0" for name in AWKWARD_NAMES}
    assert browser.get_log("browser") == []  # a blocked script or request would be logged
