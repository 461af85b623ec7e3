"""After Back, the charts show what the menus say, whether or not the browser kept the page."""

import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from tests.plots.report.pages import DESKTOP, QUIET, choose_run, type_job
from tests.studies import study

RUN = "met-seed1"
STATE = """window.timeline?.dataset.run && ({
    kept: Boolean(window.kept),
    menus: [metric.value, log.checked, jobs.value, run.value, byId("job-number").value],
    metric: [curves.layout.xaxis.title.text, curves.layout.xaxis.type],
    latency: breakdown.data.reduce((sum, part) => sum + part.x[0], 0),
    of: breakdown.layout.yaxis.ticktext[0],
    run: timeline.dataset.run,
    story: job.textContent,
    range: timeline.layout.xaxis.range,
})"""


@pytest.fixture(scope="module")
def results():
    return study(seeds=2)


@pytest.fixture(scope="module")
def site(results):
    """A browser keeps no page that came from a file."""
    folder = results.report().parent
    (folder / "other.html").write_text("<p>Another page</p>")
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def once_true(session, expression):
    """Playwright loses track of a page that comes out of the cache, but DevTools does not."""
    for _ in range(300):
        reply = session.send("Runtime.evaluate", {"expression": expression, "returnByValue": True})
        if value := reply["result"].get("value"):
            return value
        time.sleep(0.05)
    pytest.fail(f"never true: {expression}")


@pytest.mark.parametrize("kept", [False, True])
def test_back_returns_to_what_was_chosen(browser, chromium, results, site, kept):
    unset = ["--disable-back-forward-cache"] if kept else []
    with browser.browser_type.launch(
        executable_path=chromium, args=QUIET, ignore_default_args=unset
    ) as own:
        page, errors = own.new_page(viewport=DESKTOP), []
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(f"{site}/report.html")
        page.wait_for_selector("#timeline[data-run]")
        page.select_option("#metric", "makespan (µs)")
        page.check("#log")
        page.select_option("#jobs", "long")
        choose_run(page, RUN)
        type_job(page, 7)
        page.evaluate("window.kept = true")
        page.goto(f"{site}/other.html")
        with page.expect_event("framenavigated"):
            page.evaluate("setTimeout(() => history.back())")

        session = page.context.new_cdp_session(page)
        state = once_true(session, STATE)
        assert state["kept"] == kept
        assert state["menus"] == ["makespan (µs)", True, "long", RUN, "7"]
        assert (state["metric"], state["run"]) == (["makespan (µs)", "log"], RUN)
        rows = results.apps.query(f"app == 'long' and scheduler == '{state['of']}'")
        assert state["latency"] == pytest.approx(rows["mean_latency"].mean(), rel=1e-5)
        assert state["story"].startswith("job 7 of")
        start, end = state["range"]
        assert start < results.run(RUN).jobs["arrival"][7] < end
        once_true(session, f"everything.click(), timeline.layout.xaxis.range[1] > {end}")
        assert errors == []
