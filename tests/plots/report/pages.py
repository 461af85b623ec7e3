"""Opening, reading and working a report."""

DESKTOP = {"width": 1280, "height": 900}
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
_PLOTLYS_LINE = 2_000


class Tab:
    """Loads each report from one path, with blank lines that keep Plotly's script on one line.

    Chromium then reuses the compiled script, which is two thirds of the cost of a page.
    """

    def __init__(self, browser, path):
        self.page, self._path = browser.new_page(viewport=DESKTOP), path
        self.problems = []
        self.report, self.changed = None, set()
        """The open report, and its sections that a test has worked."""
        self.page.set_default_navigation_timeout(120_000)
        self.page.on("console", lambda message: self.problems.append(message.text))
        self.page.on("pageerror", lambda error: self.problems.append(error))
        self.page.on("request", lambda sent: self._requested(sent.url))

    def load(self, report):
        before, tag, after = report.read_bytes().partition(b"<script>")
        self._path.write_bytes(before + b"\n" * (_PLOTLYS_LINE - before.count(b"\n")) + tag + after)
        self.report, self.changed = None, set()
        self.page.mouse.move(0, 0)
        self.page.evaluate("scrollTo(0, 0)")
        self.page.goto(self._path.as_uri())
        if self.page.locator("#run").count():
            self.page.wait_for_selector("#timeline[data-run]")
        self.report = report

    def _requested(self, url):
        if url != self._path.as_uri():
            self.problems.append(url)


def plotted(page, chart, expression):
    return page.locator(f"#{chart}").evaluate(f"chart => chart.{expression}")


def point_at_longest_task(page):
    page.locator("#timeline").scroll_into_view_if_needed()
    boxes = page.locator("#timeline .bars .point path").evaluate_all(
        "bars => bars.map(bar => bar.getBoundingClientRect().toJSON())"
    )
    box = max((box for box in boxes if 300 < box["x"] < 900), key=lambda box: box["width"])
    middle = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(*middle)
    return middle


def choose_run(page, run):
    page.select_option("#run", run)
    page.wait_for_selector(f"#timeline[data-run='{run}']")


def type_job(page, number):
    page.fill("#job-number", str(number))
    page.press("#job-number", "Enter")
