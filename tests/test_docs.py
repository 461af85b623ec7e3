"""The examples in the docs run, in page order, in an empty folder, and every link leads somewhere.

A block whose first line is `# NAME.yaml` or `# NAME.py` is saved as that file. Other `python`
blocks are executed, and so is each `python -m soc_sim` line of an `sh` block. Each line of an
`output` block must be part of what the last command printed. `console` blocks show commands that
take too long, or that need another machine.
"""

import inspect
import re
import shlex
from importlib import import_module
from pathlib import Path

import pytest

import soc_sim
from tests.builders import ROOT

README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PUBLIC = ["soc_sim", "soc_sim.gym", "soc_sim.learn", "soc_sim.planning"]
COMMAND = "python -m soc_sim "


def runnable(page):
    blocks = BLOCK.findall(page.read_text())
    return [(kind, text) for kind, text in blocks if kind in ("yaml", "python", "sh", "output")]


def single_spaced(text):
    return " ".join(text.split())


def prose(page):
    return BLOCK.sub("", page.read_text())


def links(page):
    """The file and the anchor of each link that stays within the project."""
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", list(filter(runnable, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, cli):
    namespace = {"__name__": "__main__"}
    for kind, text in runnable(page):
        if named := re.match(r"# (\S+\.(yaml|py))\n", text):
            Path(named[1]).write_text(text)
        elif kind == "python":
            exec(text, namespace)
        for line in text.splitlines():
            if kind == "sh" and line.startswith(COMMAND):
                printed = cli(*shlex.split(line.removeprefix(COMMAND), comments=True))
                assert printed.status == 0, f"{line}\n{printed.err}"
            elif kind == "output":
                assert single_spaced(line) in single_spaced(printed.out)
    for file in Path().glob("*.yaml"):
        printed = cli("check", file)
        assert (printed.status, printed.err) == (0, "")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in links(page):
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{target.name} has no #{anchor}"


def test_the_readme_links_to_every_page():
    assert set(PAGES) - {target for target, _ in links(README)} == {README}


def is_documented(name, value, texts):
    """A word in a sentence or an example is not enough. The name must open a span of code, and a
    function's must come with its arguments, since `run` is a command too."""
    ending = r"\(" if inspect.isfunction(value) else r"\b"
    spans = (span for text in texts for span in re.findall(r"`([^`]+)`", text))
    return any(re.match(rf"(soc_sim\.(\w+\.)?)?{name}{ending}", span) for span in spans)


@pytest.mark.parametrize("module", PUBLIC)
def test_every_public_name_is_documented(module):
    public, manual = import_module(module), list(map(prose, PAGES))
    names = {name: getattr(public, name) for name in public.__all__}
    assert [name for name, value in names.items() if not is_documented(name, value, manual)] == []


def test_a_mention_is_not_documentation():
    texts = ["You can run it, with the `run` command, and then View the result."]
    assert not is_documented("run", soc_sim.run, texts)
    assert not is_documented("View", soc_sim.View, texts)
    assert is_documented("run", soc_sim.run, ["`run(experiment)` runs it."])


def test_the_manual_promises_every_public_module():
    promise = prose(ROOT / "docs/reference/results.md").split("The names in `__all__`")[1]
    assert set(re.findall(r"`(soc_sim[.\w]*)`", promise.split("later releases")[0])) == set(PUBLIC)


def test_every_source_file_that_the_manual_names_exists():
    spans = {span for page in PAGES for span in re.findall(r"`([\w/.]+)`", prose(page))}
    tops = ("soc_sim/", "schedulers/", "tests/", "benchmarks/")
    paths = {span for span in spans if span.startswith(tops)}
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_this_version_is_the_last_in_the_table_of_releases():
    listed = re.findall(
        r"^\| (\d+\.\d+\.\d+) \|", prose(ROOT / "docs/reference/developing.md"), re.M
    )
    assert listed[-1] == soc_sim.__version__
    assert len(set(listed)) == len(listed) > 2
