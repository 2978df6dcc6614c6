import os
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest

from dialrl import cli
from dialrl.backend.runtime import configure_jax

os.environ.setdefault("DIALRL_CACHE", str(Path(__file__).parents[1] / ".test_cache"))
os.environ.pop("DIALRL_CONFIG", None)
configure_jax()


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="count a skipped test as a failure")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _failed_if_skipped((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _failed_if_skipped((yield), collector.config)


def _failed_if_skipped(report, config):
    if report.skipped and not hasattr(report, "wasxfail") and config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"Not run: {report.longrepr[2]}"
    return report


def _folder_named_by(variable):
    if not os.path.isdir(os.environ.get(variable, "")):
        pytest.skip(f"${variable} does not name a folder")
    return Path(os.environ[variable])


@pytest.fixture(scope="session")
def real_data():
    """The real data sets, as `dialrl data fetch` lays them out."""
    return _folder_named_by("DIALRL_DATA")


@pytest.fixture(scope="session")
def reference():
    """Traces and statistics recorded from the original simulators."""
    return _folder_named_by("DIALRL_REFERENCE")


class Finished(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def dialrl(capsys):
    """Runs a command line in this process, so that compiled programs are shared between tests."""

    def run(*words):
        capsys.readouterr()
        try:
            status = cli.main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code or 0
        return Finished(status, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def small_run(tmp_path_factory):
    """The folder of a finished run of two seeds. Copy it before changing it."""
    from dialrl.runs.train import train
    from tests.runs import small

    return train(small.config(tmp_path_factory.mktemp("small") / "run", {"cores": 2})).folder


@pytest.fixture
def compilations():
    """The programs that JAX compiles, or fetches from its cache."""
    import jax

    seen = []

    def listen(event, _seconds, **details):
        if event.endswith("backend_compile_duration"):
            seen.append(details)

    jax.monitoring.register_event_duration_secs_listener(listen)
    yield seen
    jax.monitoring.unregister_event_duration_listener(listen)


_BROWSER_FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)


@pytest.fixture
def browser(tmp_path):
    """Chromium, which can reach nothing but loopback."""
    from selenium import webdriver

    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("needs chromium and chromedriver on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in (
        *_BROWSER_FLAGS,
        f"--user-data-dir={tmp_path / 'profile'}",
        *["--no-sandbox"] * as_root,
    ):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        yield opened
