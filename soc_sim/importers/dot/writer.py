"""An application as DOT, which Graphviz draws and `import` reads back."""

import json
from pathlib import Path

from soc_sim.model.chip.application import Application
from soc_sim.support.files import export


def write_dot(app: Application, path: Path) -> None:
    lines = [f"digraph {_quoted(app.name)} {{"]
    if header := _attributes(time_unit=app.time_unit, deadline=app.deadline):
        lines.append(f"  graph{header}")
    for name, task in app.tasks.items():
        times = app.times_of(task)
        attributes = _attributes(kernel=task.kernel, time=None if times == {} else times)
        lines.append(f"  {_quoted(name)}{attributes}")
    for name, task in app.tasks.items():
        for parent, volume in task.after.items():
            attributes = _attributes(size=volume or None)
            lines.append(f"  {_quoted(parent)} -> {_quoted(name)}{attributes}")
    export(path, (f"{line}\n" for line in [*lines, "}"]))


def _attributes(**values: str | float | dict[str, float] | None) -> str:
    pairs = [f"{key}={_quoted(_text(value))}" for key, value in values.items() if value is not None]
    return f" [{', '.join(pairs)}]" if pairs else ""


def _text(value: str | float | dict[str, float]) -> str:
    if isinstance(value, dict):
        times = (f"{_key(kind)}: {_text(time)}" for kind, time in value.items())
        return f"{{{', '.join(times)}}}"
    return value if isinstance(value, str) else repr(value).removesuffix(".0")


def _key(text: str) -> str:
    return text if text.isidentifier() else json.dumps(text, ensure_ascii=False)


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
