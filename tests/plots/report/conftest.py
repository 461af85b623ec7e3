import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.plots.report.pages import DESKTOP, QUIET, Tab

SECTIONS = {"metrics", "timeline"}


@pytest.fixture(scope="package")
def chromium():
    found = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    path = next(found, None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("there is no chromium on PATH")
    return path


@pytest.fixture(scope="package")
def browser(chromium):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture(scope="package")
def tab(browser, tmp_path_factory):
    return Tab(browser, tmp_path_factory.mktemp("tab") / "report.html")


@pytest.fixture
def view(tab, tmp_path):
    """Opens a study's report, or a report's file. It must log nothing and fetch nothing.

    `works` is the section that the test changes, or None if it only reads. The page is loaded
    again unless what the test needs is still as it opened.
    """

    def opened(study, works="all"):
        file = study if isinstance(study, os.PathLike) else study.report(tmp_path / "r.html")
        needed = {works} if works in SECTIONS else SECTIONS
        if file != tab.report or needed & tab.changed:
            tab.load(file)
        if works:
            tab.changed |= needed
        return tab.page

    yield opened
    problems, tab.problems = tab.problems, []
    assert problems == []


@pytest.fixture
def phone(tab, view):
    """Makes the tab a phone's, and gives its DevTools session."""
    session = tab.page.context.new_cdp_session(tab.page)
    screen = {"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": True}
    session.send("Emulation.setDeviceMetricsOverride", screen)
    session.send("Emulation.setTouchEmulationEnabled", {"enabled": True})
    tab.report = None
    yield session
    session.send("Emulation.setTouchEmulationEnabled", {"enabled": False})
    session.send("Emulation.setDeviceMetricsOverride", screen | DESKTOP | {"mobile": False})
