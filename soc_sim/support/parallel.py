"""Spreads tasks over joblib's workers."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import TypeVar

Request = TypeVar("Request")
Result = TypeVar("Result")


def in_parallel(
    task: Callable[[Request], Result],
    requests: Iterable[Request],
    workers: int,
    backend: str | None = None,
) -> Iterator[Result]:
    """Yields each result as it is ready."""
    from joblib import Parallel, delayed

    parallel = Parallel(workers, backend, return_as="generator_unordered", max_nbytes=None)
    results = parallel(map(delayed(task), requests))
    with warnings.catch_warnings(), closing(results):
        # After an interrupt, joblib warns of the tasks that it cancels.
        warnings.filterwarnings("ignore", r".*tasks? (which|have|has)", UserWarning)
        # It replaces a worker that has grown, as by importing PyTorch, and no task is lost.
        warnings.filterwarnings("ignore", "A worker stopped while", UserWarning)
        yield from results
