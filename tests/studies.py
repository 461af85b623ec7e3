"""Small studies for the tests of figures, the report and the Perfetto trace."""

import warnings

import soc_sim

GAP = "workload.arrivals.mean_gap"
AWKWARD = ["<b>x</b>", "</script>", "=1+1", "a_$b$", "%{x}", "../x"]


class Broken:
    def decide(self, events, view):
        raise RuntimeError("<i>broken</i> on purpose")


def chain(name, first="head", second="tail", scale=1):
    tasks = {first: {"time": 4 * scale}, second: {"time": 6 * scale, "after": {first: 2}}}
    return {"name": name, "tasks": tasks}


def platform(name="soc", fast="fast", slow="slow", time_unit="us"):
    return {
        "name": name,
        "time_unit": time_unit,
        "pes": {fast: {"count": 1, "speed": 2}, slow: {"count": 2}},
        "interconnect": {"bandwidth": 1},
    }


def workload(**changes):
    arrivals = {"process": "poisson", "mean_gap": 10}
    apps = [{"app": chain("short")}, {"app": chain("long", scale=2)}]
    return {"apps": apps, "arrivals": arrivals, "jobs": 30} | changes


def study(out=None, **changes):
    experiment = {
        "name": "small",
        "platform": platform(),
        "workload": workload(),
        "schedulers": ["met", "eft"],
        "seeds": 3,
    }
    with warnings.catch_warnings():
        # Some of these studies fail or are overloaded on purpose.
        warnings.simplefilter("ignore")
        return soc_sim.run(experiment | changes, out, workers=1)


def cloud_study(out=None, *, fluid=False, tasks_per_queue=3, count=3, time_unit="s", **changes):
    cloud = {"random_cloud": {"clusters": 2, "queues": 3}, "time_unit": time_unit}
    batches = {"random_batches": {"count": count, "tasks_per_queue": tasks_per_queue}}
    if fluid:
        cloud["sharing"] = "fluid"
        batches["arrivals"] = {"process": "poisson", "mean_gap": 2}
    usual = {"platform": cloud, "workload": batches, "schedulers": ["eft"], "seeds": 1}
    return study(out, **usual | changes)


def shared_study():
    """Transfers overlap on its bus."""
    shared = platform() | {"interconnect": {"model": "shared", "bandwidth": 0.2, "latency": 1}}
    burst = workload(arrivals={"process": "at_once"}, jobs=6)
    return study(platform=shared, workload=burst, schedulers=["round_robin"], seeds=1)


def awkward_study(out=None):
    """Every kind of name is one that some medium would read as markup or as a path."""
    apps = [{"app": chain(name, *AWKWARD[:2])} for name in AWKWARD]
    return study(
        out,
        name="</title><b>x</b>",
        description="<script>alert(1)</script>",
        workload=workload(apps=apps),
        schedulers=[{"name": "eft", "label": name} for name in AWKWARD],
        sweep={"platform": [platform(name, "<b>x</b>", "=a_$b$%{x}") for name in AWKWARD]},
        metrics=["mean_jet"],
        seeds=1,
    )
