"""The jobs to come, block by block, with the graphs that they have drawn for themselves."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain, islice

import numpy as np

from soc_sim.engines.compiled.state import SOURCE_JOB, Chip, Feed, Live, chip_arrays, with_pes
from soc_sim.model.arrivals import ArrivalStream, Block
from soc_sim.model.chip.scenario import ChipScenario
from soc_sim.model.graph_block import AnyGraph, GraphBlock, task_count

_JOBS_IN_A_BLOCK = 16_384
_MOST_KEPT_TASKS = 10_000
_MOST_KEPT_SEEDS = 32


class Coming:
    """It may be kept, to run the same jobs again."""

    def __init__(
        self,
        scenario: ChipScenario,
        seed: int,
        coming: Block,
        first: int,
        own: Sequence[GraphBlock],
    ) -> None:
        self.own, self._graphs = own, scenario.graphs
        sizes = np.array([len(graph.task_names) for graph in scenario.graphs])
        jobs = np.zeros(len(coming.due), SOURCE_JOB)
        for name in ("due", "app", "deadline", "priority", "gate"):
            jobs[name] = getattr(coming, name)
        jobs["template"], jobs["size"] = (sizes.cumsum() - sizes)[coming.app], sizes[coming.app]
        work = np.array([graph.tick_table.min(1).sum() for graph in scenario.graphs])
        jobs["work"] = work[coming.app]
        for block, templates in zip(own, _first_templates(own, int(sizes.sum())), strict=True):
            rows = block.jobs - first
            jobs["template"][rows], jobs["size"][rows] = templates, np.diff(block.shapes.starts)
            jobs["work"][rows] = block.over_each(np.add, block.tick_table.min(1))
        tasks = sizes[coming.app] if scenario.noise_cv else np.zeros(len(jobs), int)
        jobs["first_noise"] = starts = tasks.cumsum() - tasks
        noise = np.empty((tasks.sum(), scenario.factor_columns[-1] + 1))
        for app in np.unique(coming.app).tolist() if scenario.noise_cv else ():
            is_its, size = coming.app == app, sizes[app]
            keys = coming.source[is_its].tolist(), coming.number[is_its].tolist()
            factors = scenario.time_factors(seed, app, size, *keys)
            noise[starts[is_its, None] + np.arange(size)] = factors
        self.feed = Feed(jobs, noise)

    @cached_property
    def chip(self) -> Chip:
        return chip_arrays([*self._graphs, *self.own])


def _first_templates(blocks: Sequence[GraphBlock], first: int) -> Iterator[np.ndarray]:
    for block in blocks:
        yield first + block.shapes.starts[:-1]
        first += len(block.tick_table)


class Feeding:
    """The blocks of one run, of which the last is empty."""

    def __init__(self, scenario: ChipScenario, seed: int, most_jobs: int | None = None) -> None:
        self._scenario, self._seed = scenario, seed
        self._most_jobs = most_jobs or _JOBS_IN_A_BLOCK
        self.held = 0
        """A block has about as many tasks as this, since it must copy those."""

    def __iter__(self) -> Iterator[Coming]:
        scenario = self._scenario
        most = max(2**22 / scenario.largest_job / (scenario.factor_columns[-1] + 1), 1)
        block = int(min(self._most_jobs, 1.2 * scenario.workload.expected_jobs + 16, most))
        arrivals, first = ArrivalStream(scenario, self._seed, block), 0
        while True:
            coming, own = arrivals.next_with_graphs(self.held if first else 0)
            yield Coming(scenario, self._seed, coming, first, own)
            first += len(coming.due)
            if not len(coming.due):
                return

    def chip(self, first: Coming) -> Chip:
        return first.chip if first.own else _shared_chip(self._scenario)


class SharedFeeding(Feeding):
    """Every scheduler and count of PEs gets the same jobs, so those of a short run are kept."""

    def __iter__(self) -> Iterator[Coming]:
        scenario, feeds = self._scenario, super().__iter__()
        kept, key = scenario.kept, ("first feed", self._seed)
        if key in kept:
            return chain([kept[key]], islice(feeds, 1, None))
        first = next(feeds)
        is_short = scenario.tasks_per_job * scenario.workload.expected_jobs <= _MOST_KEPT_TASKS
        # Where jobs draw graphs, each seed has a scenario of its own, which does not last.
        if (is_short or scenario.has_job_graphs) and len(kept) < _MOST_KEPT_SEEDS:
            kept[key] = first
        return chain([first], feeds)


def _shared_chip(scenario: ChipScenario) -> Chip:
    if "chip" in scenario.kept:
        return with_pes(scenario.kept["chip"], scenario.graphs)
    chip = scenario.kept["chip"] = chip_arrays(scenario.graphs)
    return chip


class Rerun(Feeding):
    """For many runs of one scenario and seed, whatever their rules."""

    def __init__(self, scenario: ChipScenario, seed: int) -> None:
        super().__init__(scenario, seed)
        self._blocks = list(super().__iter__())

    def __iter__(self) -> Iterator[Coming]:
        return iter(self._blocks)

    def chip(self, first: Coming) -> Chip:
        return first.chip


class Handover:
    """Moves the jobs under way to the templates of the next block, which end with their own."""

    def __init__(
        self, scenario: ChipScenario, live: Live, before: Sequence[AnyGraph], coming: Coming
    ) -> None:
        self._live, slots = live, np.flatnonzero(live.jobs["tasks_left"])
        self._slots = slots = slots[live.jobs["id"][slots].argsort()]
        ids, apps = live.jobs["id"][slots], live.jobs["app"][slots]
        # A block with few jobs left is let go, and those are drawn again.
        blocks = (each for each in before if isinstance(each, GraphBlock))
        carried = [block for block in blocks if np.isin(block.jobs, ids).mean() > 1 / 2]
        is_lost = ~np.isin(ids, np.concatenate([ids[:0], *(block.jobs for block in carried)]))
        carried += scenario.draw_graphs(ids[is_lost], apps[is_lost])
        self.graphs: list[AnyGraph] = [*scenario.graphs, *coming.own, *carried]
        self.held = task_count(scenario.graphs) + task_count(carried)
        self._templates = live.jobs["template"][slots].astype(int)
        first = task_count(scenario.graphs) + task_count(coming.own)
        for block, templates in zip(carried, _first_templates(carried, first), strict=True):
            is_live = np.isin(block.jobs, ids)
            self._templates[ids.searchsorted(block.jobs[is_live])] = templates[is_live]

    def renumber(self, old: Chip, new: Chip) -> None:
        live, slots, run = self._live, self._slots, self._live.run[0]
        jobs, whole = live.jobs[slots], task_count(self.graphs)
        tasks, job_of = _ranges(jobs["first"], jobs["size"])
        is_rest = live.tasks["template"][tasks] >= run["whole_templates"]
        index = tasks - jobs["first"][job_of]
        live.tasks["template"][tasks] = self._templates[job_of] + index + whole * is_rest
        transfers, job_of = _ranges(jobs["first_transfer"], jobs["transfer_room"])
        was = old.templates["first_input"][jobs["template"]].astype(int)
        moves = new.templates["first_input"][self._templates] - was
        live.transfers["edge"][transfers] = live.transfers["edge"][transfers] + moves[job_of]
        live.jobs["template"][slots] = self._templates


def _ranges(firsts: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All their members, and the range of each."""
    sizes = sizes.astype(int)
    which = np.arange(len(sizes)).repeat(sizes)
    return np.arange(len(which)) + (firsts - sizes.cumsum() + sizes)[which], which
