"""DS3: job files with an SoC file, or a whole project from its `config_file.ini`."""

from collections.abc import Sequence
from pathlib import Path

from soc_sim.errors import InputError
from soc_sim.importers.ds3.config import Ini, PowerSettings, read_power_settings, set_experiment
from soc_sim.importers.ds3.job import read_job
from soc_sim.importers.ds3.soc import Soc
from soc_sim.importers.lines import Line, read_lines
from soc_sim.importers.platform import PlatformOptions
from soc_sim.importers.project import Project


def read_ds3(paths: Sequence[Path], options: PlatformOptions) -> Project:
    options.refuse("the SoC file is the platform", "pes", "speed", "bandwidth")
    if any(path.suffix.casefold() == ".ini" for path in paths):
        if len(paths) > 1:
            raise InputError("a DS3 project's INI names its own files; give it alone")
        return _whole_project(Ini(paths[0]))
    socs, jobs = [], []
    for lines in map(read_lines, paths):
        keywords = {line.keyword() for line in lines}
        if "add_new_resource" in keywords:
            socs.append(lines)
        elif keywords & {"add_new_tasks", "job_name"}:
            jobs.append(lines)
        else:
            raise lines[0].place.error(
                "a DS3 file has 'add_new_tasks' or 'add_new_resource', and this has neither; "
                "if it is in another format, give --format"
            )
    if len(socs) != 1 or not jobs:
        raise InputError(
            f"got {len(jobs)} DS3 job files and {len(socs)} SoC files; give the jobs with the one "
            "SoC file that holds their run times, or the project's config_file.ini"
        )
    return _jobs_on_soc(jobs, socs[0], PowerSettings())


def _whole_project(ini: Ini) -> Project:
    def lines_of(name: str, subfolder: str, *keys: str) -> list[Line]:
        place = ini.place(*keys)
        return read_lines(ini.file(name, subfolder, place), place)

    soc = lines_of(ini.text("resource_file"), "config_SoC", "resource_file")
    keys = ("job_file", "task_file")
    jobs = [lines_of(name, "config_Jobs", *keys) for name in ini.items(*keys)]
    if not jobs:
        raise ini.place(*keys).error("this names no job file; add one")
    project = _jobs_on_soc(jobs, soc, read_power_settings(ini))
    set_experiment(ini, project)
    return project


def _jobs_on_soc(jobs: list[list[Line]], lines: list[Line], settings: PowerSettings) -> Project:
    project = Project()
    soc = Soc(lines, {line.words[0] for job in jobs for line in job}, settings, project)
    for job in jobs:
        read_job(job, soc, project)
    return project
