"""DS3's frequencies, power and heat: imported, and bundled as ds3_dvfs."""

from math import exp

import pytest
import yaml

from soc_sim import InputError, simulate
from soc_sim.formats.files import bundled
from tests.importers.importing import DS3_INI, DS3_SOC, FILE_SETS, imported

BASE_WATTS = 0.0473 + 0.1201
THROTTLING = "enable_throttling = yes\ntrip_temperature = [41, 42, 43]\ntrip_hysteresis = [1, 1, 1]"
DS3_MET = {"name": "met", "ties": "ds3"}
# DS3's own mean JET in microseconds, and its millijoules.
DS3_RUNS = [
    ("single_carrier_tx", "performance", 56.0, 11.899),
    ("single_carrier_tx", 1000, 112.0, 9.274),
    ("single_carrier_tx", "powersave", 187.7, 8.726),
    ("single_carrier_tx", "ondemand", 63.6, 11.129),
    ("wifi_tx", "performance", 71.0, 13.161),
    ("wifi_tx", 1000, 111.0, 10.049),
    ("wifi_tx", "powersave", 171.0, 9.209),
    ("wifi_tx", "ondemand", 77.7, 12.420),
]


def platform_of(folder, soc=DS3_SOC, settings="C1 = 0"):
    files = {"c.ini": DS3_INI.replace("C1 = 0", settings), "config_SoC/soc.txt": soc}
    return imported(folder, FILE_SETS["ds3 ini"] | files)["platform"]


def run_alone(platform, time, kernel="encode"):
    app = {"kernels": {kernel: {"core": time}}, "tasks": {"only": {"kernel": kernel}}}
    return simulate(platform, app, "met").summary


def bundled_platform(name):
    return yaml.safe_load(bundled("platform")[name].read_bytes())


@pytest.mark.parametrize("mode", ["powersave", "constant-500"])
def test_a_lower_frequency_follows_ds3s_formula(tmp_path, mode):
    soc = DS3_SOC.replace("performance", mode, 1)
    summary = run_alone(platform_of(tmp_path, soc), 5)
    # Igate is 0.2 and a big core takes a quarter of it, at 1 V and at 0.8 V.
    watts = (1.5 - 2 * 0.05) * 0.5 * 0.64 + 2 * 0.04 + BASE_WATTS
    assert summary["makespan"] == 10
    assert summary["energy"] == pytest.approx(10e-6 * watts)


@pytest.mark.parametrize(("kind", "share"), [("BIG", 1 / 4), ("LTL", 1 / 16), ("ACC_1", 1 / 4)])
def test_leakage_goes_by_the_resources_type(tmp_path, kind, share):
    platform = platform_of(tmp_path, DS3_SOC.replace("BIG", kind), "C1 = 1e-6")
    leakage = platform["pes"]["core"]["power"]["leakage"]
    assert leakage["watts"] == pytest.approx(share * 1e-6 * 313**2 * exp(-1 / 313), rel=1e-5)
    assert (leakage["at"], leakage["activation"], leakage["included"]) == (40, 1, True)
    assert "power" not in platform["pes"]["fft"]
    assert list(platform["thermal"]["heating"]) == ([] if "ACC" in kind else ["core"])


def test_sampling_and_thresholds_carry_over(tmp_path):
    settings = "C1 = 0\nsampling_rate = 15\nutil_high_threshold = 0.9"
    platform = platform_of(tmp_path, DS3_SOC.replace("performance", "ondemand", 1), settings)
    assert platform["pes"]["core"]["governor"] == "ondemand"
    assert platform["pes"]["core"]["ondemand"] == {"period": 15, "up": 0.9, "down": 0.3}
    assert (platform["thermal"]["step"], platform["thermal"]["ambient"]) == (60, 40)


def test_it_throttles_only_when_told_to(tmp_path):
    hot = platform_of(tmp_path / "on", settings=f"C1 = 0\n{THROTTLING}")
    assert hot["pes"]["core"]["throttle"] == {42: 1000, 43: 500}
    assert hot["thermal"]["hysteresis"] == 1
    assert run_alone(hot, 1000)["makespan"] > 1500
    off = platform_of(tmp_path / "off", settings=f"C1 = 0\n{THROTTLING}".replace("yes", "no"))
    assert run_alone(off, 1000)["makespan"] == 1000


def test_each_task_keeps_its_own_watts(tmp_path):
    soc = "add_new_resource CPU core 0 1 4\nencode 10 2\nifft 100 6\npack 4 1\nunused 1 9\n"
    platform = platform_of(tmp_path, soc)
    assert platform["pes"]["core"]["power"]["kernels"] == {"encode": 2, "ifft": 6, "pack": 1}
    assert run_alone(platform, 100, "ifft")["energy"] == pytest.approx(6 * 100e-6)


def test_gaps_in_a_profile_are_filled_and_told(tmp_path, capsys):
    platform = platform_of(tmp_path, DS3_SOC.replace("1000 1.5 2.4", "500 0.32"))
    assert [level["active"] for level in platform["pes"]["core"]["levels"]] == [
        [0.32, 0.64],
        [1, 2],
    ]
    printed = capsys.readouterr().out
    assert "power_profile omits" in printed
    assert "scaled up" in printed


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("performance", "constant-700", "soc.txt:1: core has no opp at 700"),
        ("profile 1000 1.5", "profile 900 1.5", "soc.txt:1: core has no opp at 900"),
        ("-1 1000 500", "-1 1000 600", "soc.txt:4: core has no opp at 600"),
        ("-1 1000 500", "500", "soc.txt:4: .*each of the 3 trips"),
        ("1.5 2.4", "2.4 1.5", "soc.txt:1: .*cannot fall"),
    ],
)
def test_bad_figures_are_refused_with_their_line(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        platform_of(tmp_path, DS3_SOC.replace(old, new, 1), f"C1 = 0\n{THROTTLING}")


@pytest.mark.parametrize(("app", "governor", "jet", "millijoules"), DS3_RUNS)
def test_the_bundled_platform_gives_ds3s_results(app, governor, jet, millijoules):
    platform = bundled_platform("ds3_dvfs")
    for kind in ("a7", "a15"):
        platform["pes"][kind]["governor"] = governor
    workload = {"apps": [app], "arrivals": {"process": "periodic", "gap": 1000}, "jobs": 20}
    summary = simulate(platform, workload, DS3_MET).summary
    assert summary["mean_jet"] == pytest.approx(jet, rel=0.03)
    assert 0.935 < summary["energy"] * 1000 / millijoules < 1

    # Most of the shortfall is the base power, which DS3 counts again in an idle cluster's heat.
    thermal = platform["thermal"]
    rows = thermal["base_heating"], *thermal["heating"].values()
    thermal["base_heating"] = [sum(node) for node in zip(*rows, strict=True)]
    energy = simulate(platform, workload, DS3_MET).summary["energy"]
    assert energy * 1000 == pytest.approx(millijoules, rel=0.03)


def test_the_two_bundled_platforms_are_one_chip():
    def outline(platform):
        keys = ("count", "area", "accelerator")
        pes = {name: [pe.get(key) for key in keys] for name, pe in platform["pes"].items()}
        return pes, platform["interconnect"]

    assert outline(bundled_platform("ds3_dvfs")) == outline(bundled_platform("ds3_soc"))


@pytest.mark.parametrize("count", [1, 3, 6])
def test_the_bundled_counts_can_be_swept(count):
    platform = bundled_platform("ds3_dvfs")
    for pe in platform["pes"].values():
        pe["count"] = count
    run = simulate(platform, "wifi_tx", "etf")
    assert run.summary["jobs_completed"] == 1
    assert run.check() == []


@pytest.mark.filterwarnings("error")
def test_active_watts_alone_are_not_warned_of_as_missing_power(tmp_path):
    platform = platform_of(tmp_path)
    app = {"tasks": {"only": {"time": {"fft": 8}}}}
    watts = 0.25 + 2 * 0.05 + BASE_WATTS
    assert "power" not in platform["pes"]["fft"]
    assert simulate(platform, app, "met").summary["energy"] == pytest.approx(8e-6 * watts)
