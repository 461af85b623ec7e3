"""The command line. Each command imports its work when called, so that `--help` is quick."""

import faulthandler
import shlex
import shutil
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from soc_sim.errors import InputError, some
from soc_sim.plots.figures import figure_names
from soc_sim.support.installation import VERSION

app = typer.Typer(
    help="Simulates DAG jobs on heterogeneous systems. Start with: run radio_mix",
    epilog="Exit status: 0 done, 1 a run or a check failed, 2 bad input.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

_PAPERS = {"masa_": "MASA", "mhdnnl_": "MHDNNL"}

Folder = Annotated[Path, Argument(metavar="DIR", help="A results folder.")]
Overrides = Annotated[
    list[str] | None,
    Option("--set", metavar="PATH=VALUE", help="Change a value, such as workload.jobs=100."),
]
Only = Annotated[
    str | None, Option(metavar="A,B,...", help="The schedulers to show, in order. Default: all.")
]
RelativeTo = Annotated[
    str | None,
    Option(metavar="NAME", help="Show paired differences from this scheduler, in percent."),
]


def _show_version(asked: bool) -> None:
    if asked:
        print(f"soc_sim {VERSION}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    pass


@app.command()
def run(
    experiment: Annotated[str, Argument(help="A YAML file, a bundled name or a manifest.json.")],
    out: Annotated[Path | None, Option(metavar="DIR", help="Default: results/NAME.")] = None,
    settings: Overrides = None,
    workers: Annotated[
        int | None, Option(min=1, metavar="N", help="Default: all cores, when that gains.")
    ] = None,
    cluster: Annotated[
        str | None, Option(metavar="ADDRESS", help="Send the runs to this Dask scheduler.")
    ] = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Set aside another experiment's results in DIR.")
    ] = False,
    fresh: Annotated[bool, Option("--fresh", help="Reuse no stored run.")] = False,
) -> None:
    """Run an experiment, or resume it, and print the comparison."""
    from soc_sim.cli.run import run_experiment
    from soc_sim.study.runner import RunOptions

    options = RunOptions(workers=workers, cluster=cluster, overwrite=overwrite, fresh=fresh)
    raise typer.Exit(run_experiment(experiment, out, settings or [], options))


@app.command()
def table(
    folder: Folder,
    metric: Annotated[
        str | None, Option(metavar="NAME", help="Such as slr. Default: the leading metric.")
    ] = None,
    rows: Annotated[
        str | None,
        Option(
            metavar="PATH,...",
            help="Swept paths, the outermost first; the rest are averaged over. "
            "Default: all that are not pooled.",
        ),
    ] = None,
    only: Only = None,
    relative_to: RelativeTo = None,
    caption: Annotated[
        str | None, Option(metavar="TEXT", help="Default: what the table shows.")
    ] = None,
    label: Annotated[str | None, Option(metavar="KEY", help="For LaTeX's \\ref.")] = None,
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="FILE", help=".tex, .md or .csv. Default: print it."),
    ] = None,
) -> None:
    """Make a paper's table: one metric, the schedulers across and the best in bold."""
    from soc_sim.cli.table import table_of_results

    table_of_results(
        folder,
        output,
        metric=metric,
        rows=rows,
        only=only,
        relative_to=relative_to,
        caption=caption,
        label=label,
    )


@app.command()
def plot(
    folder: Folder,
    runs: Annotated[
        list[str] | None,
        Option("--run", metavar="RUN", help="A run's id or a scheduler. Default: a few."),
    ] = None,
    window: Annotated[
        tuple[float, float] | None, Option(metavar="A B", help="The time span to show.")
    ] = None,
    job: Annotated[
        int | None, Option(metavar="N", help="Highlight the tasks that decided job N's finish.")
    ] = None,
    chain: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="Show a chain's worst data age, or as NAME.max_reaction its worst reaction.",
        ),
    ] = None,
    colour_by: Annotated[Literal["auto", "job", "app"], Option(case_sensitive=False)] = "auto",
    metric: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help=f"Draw this instead: a metric such as mean_jet, or {', '.join(figure_names())}.",
        ),
    ] = None,
    x: Annotated[
        str | None,
        Option("--x", metavar="PATH", help="A swept path, or arrival_rate, for the x axis."),
    ] = None,
    application: Annotated[
        str | None, Option("--app", metavar="NAME", help="Measure only this application's jobs.")
    ] = None,
    only: Only = None,
    relative_to: RelativeTo = None,
    pool: Annotated[
        str | None,
        Option(metavar="PATH,...", help="Average over these swept paths, in place of panels."),
    ] = None,
    size: Annotated[
        tuple[float, float] | None, Option(metavar="W H", help="The picture's size, in inches.")
    ] = None,
    output: Annotated[
        Path | None,
        Option(
            "-o",
            "--output",
            metavar="FILE",
            help="PNG, SVG or PDF, or JSON for a Perfetto trace. Default: DIR/plot.png.",
        ),
    ] = None,
) -> None:
    """Draw timelines or a metric, or write a Perfetto trace."""
    from soc_sim.cli.plot import plot_results

    plot_results(
        folder,
        output,
        runs=runs or [],
        window=window,
        job=job,
        chain=chain,
        colour_by=colour_by,
        metric=metric,
        x=x,
        app=application,
        size=size,
        only=only,
        relative_to=relative_to,
        pool=pool,
    )


@app.command()
def report(
    folder: Folder,
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="FILE", help="Default: DIR/report.html.")
    ] = None,
) -> None:
    """Write an interactive HTML report that works offline."""
    from soc_sim.api.results import Results

    path = Results(folder).report(output)
    print(f"Wrote {path} ({path.stat().st_size / 1e6:.1f} MB)")


@app.command()
def check(
    target: Annotated[
        str, Argument(metavar="FILE", help="A YAML file, a bundled name or a results folder.")
    ],
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="FILE", help="An application's DAG: PNG, SVG, PDF, DOT."),
    ] = None,
) -> None:
    """Validate and describe a file, or check a results folder's schedules."""
    from soc_sim.cli.check import check_target

    raise typer.Exit(check_target(target, output))


@app.command()
def train(
    experiment: Annotated[str, Argument(help="Its platform and workload, at every sweep point.")],
    scheduler: Annotated[str, Option(metavar="NAME", help="A learned scheduler, or its label.")],
    out: Annotated[Path, Option(metavar="FILE", help="Where the weights go.")],
    settings: Overrides = None,
) -> None:
    """Train a learned scheduler, or resume. Change its recipe with --set train.KEY=VALUE."""
    from soc_sim.cli.train import train_scheduler

    raise typer.Exit(train_scheduler(experiment, scheduler, out, settings or []))


@app.command("import")
def import_(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Files of one format.")],
    out: Annotated[Path, Option(metavar="DIR", help="Where the YAML files go.")],
    format_name: Annotated[
        str | None,
        Option(
            "--format",
            metavar="NAME",
            help="ds3, tgff, wfformat, dax, saga, stg, dot, matrices or amalthea. "
            "Default: by the files.",
        ),
    ] = None,
    pes: Annotated[
        str | None,
        Option(metavar="N|TYPE=N,...", help="How many PEs, or which, as in proc0=2,proc6=1."),
    ] = None,
    speed: Annotated[
        float | None, Option(metavar="X", help="Divides run times; for DOT, work per second.")
    ] = None,
    bandwidth: Annotated[
        float | None, Option(metavar="X", help="Volume per time unit, in the file's units.")
    ] = None,
    time_attribute: Annotated[
        str | None, Option(metavar="NAME", help="The attribute of DOT nodes that holds times.")
    ] = None,
) -> None:
    """Turn other tools' task graphs into applications, a platform and an experiment."""
    from soc_sim.cli.importing import import_files
    from soc_sim.importers.platform import PlatformOptions

    options = PlatformOptions(pes=pes, speed=speed, bandwidth=bandwidth)
    import_files(files, out, format_name, options, time_attribute)


@app.command("list")
def list_bundled() -> None:
    """Show the bundled schedulers, applications, platforms and experiments."""
    from soc_sim.formats.files import KINDS, bundled
    from soc_sim.formats.yaml_reader import read_yaml
    from soc_sim.schedulers.catalogue import BUNDLED
    from soc_sim.study.plugins.loader import installed_schedulers

    def section(title: str, entries: dict[str, str]) -> None:
        width = max(map(len, entries))
        lines = (f"  {name:{width}}  {text}" for name, text in entries.items())
        print(title, *lines, "", sep="\n")

    own = {name: entry.summary for name, entry in BUNDLED.items()}
    section("Schedulers", {**own, **installed_schedulers()})
    for kind in KINDS:
        files = bundled(kind)
        folder = next(iter(files.values())).parent
        texts = {name: read_yaml(path).get("description", "") for name, path in files.items()}
        section(
            f"{kind.capitalize()}s, in {folder}",
            _by_paper(texts) if kind == "experiment" else texts,
        )


def _by_paper(texts: dict[str, str]) -> dict[str, str]:
    """The entries that repeat one paper's experiments become one."""
    rest = {name: text for name, text in texts.items() if not name.startswith(tuple(_PAPERS))}
    for prefix, paper in _PAPERS.items():
        if endings := [name.removeprefix(prefix) for name in texts if name.startswith(prefix)]:
            endings.sort(key=lambda ending: (ending.rstrip("0123456789"), len(ending), ending))
            rest[f"{prefix}*"] = f"The {paper} paper: {', '.join(endings)}"
    return rest


@app.command()
def init(folder: Annotated[Path, Argument(metavar="DIR", help="Where to write it.")]) -> None:
    """Write a starter project to edit."""
    files = sorted(filter(Path.is_file, Path(__file__).with_name("starter").iterdir()))
    if folder.is_file():
        raise InputError(f"{folder} is a file; name a folder")
    if taken := [path.name for path in files if (folder / path.name).exists()]:
        raise InputError(f"{folder} already has {some(taken)}; choose another folder")
    folder.mkdir(parents=True, exist_ok=True)
    for path in files:
        shutil.copyfile(path, folder / path.name)
    print(f"Wrote {some(path.name for path in files)} in {folder}. Next:")
    print(f"  python -m soc_sim run {shlex.quote(str(folder / 'experiment.yaml'))}")


@app.command()
def schema(
    kind: Annotated[
        Literal["experiment", "application", "platform"] | None,
        Argument(case_sensitive=False, help="Default: one for all three."),
    ] = None,
) -> None:
    """Print the JSON Schema of the YAML files, for editors."""
    import json

    from soc_sim.formats.schema import json_schema

    print(json.dumps(json_schema(kind), indent=2))


def main() -> None:
    # A crash in a scheduler's compiled code should at least say where it was.
    faulthandler.enable(sys.__stderr__ or 2)
    try:
        app(prog_name="soc-sim" if sys.argv[0].endswith("soc-sim") else "python -m soc_sim")
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(1)
