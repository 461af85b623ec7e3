"""Separate random streams of one seed, so that every scheduler faces the same work."""

import hashlib
from enum import IntEnum
from functools import lru_cache

import numpy as np


class Stream(IntEnum):
    GAPS = 0
    APPS = 1
    NOISE = 2
    SCHEDULER = 3
    BATCHES = 4
    JITTER = 5
    QUANTILES = 6
    GRAPHS = 7


MAIN_SOURCE = 0


def stream(seed: int, *key: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))


def source_key(name: str, copy: int) -> int:
    """By name and not by place, so that adding a source changes no other's draws."""
    return 1 + int.from_bytes(hashlib.sha256(f"{copy} {name}".encode()).digest()[:6])


def noise_factors(seed: int, source: int, number: int, cvs: np.ndarray) -> np.ndarray:
    """Log-normal factors of mean 1, one for each task of that source's job."""
    variance = np.log1p(cvs * cvs)
    key = (number,) if source == MAIN_SOURCE else (number, source)
    normal = stream(seed, Stream.NOISE, *key).standard_normal(len(cvs))
    return np.exp(np.sqrt(variance) * normal - variance / 2)


def quantiles(seed: int, sources: np.ndarray, numbers: np.ndarray, tasks: int) -> np.ndarray:
    """[job, task]: uniform between 0 and 1. They are hashes, so no job's depend on another's."""
    jobs = mixed(mixed(_key(seed, Stream.QUANTILES), sources), numbers)
    return uniform(mixed(jobs[:, None], np.arange(tasks)))


def graph_hashes(seed: int, app: str, jobs: np.ndarray) -> np.ndarray:
    return mixed(_key(seed, Stream.GRAPHS, source_key(app, 0)), jobs)


def uniform(hashes: np.ndarray) -> np.ndarray:
    return np.asarray(((hashes >> np.uint64(12)) + 0.5) / 2**52)


@lru_cache(maxsize=64)
def _key(seed: int, *key: int) -> np.ndarray:
    return np.random.SeedSequence(seed, spawn_key=key).generate_state(1, np.uint64)


def mixed(states: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The outputs at those places of SplitMix64 (Steele, Lea and Flood 2014)."""
    bits = states + (places + 1).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray(bits ^ (bits >> np.uint64(31)))
