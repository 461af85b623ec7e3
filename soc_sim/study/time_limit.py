"""Stops a run that takes too long, wherever the scheduler happens to be."""

import ctypes
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

_LONGEST_TIMER = 1e8


class TimeLimitExceeded(BaseException):
    """Not an `Exception`, so that a scheduler's own `except Exception` lets it pass."""


@contextmanager
def time_limit(seconds: float | None) -> Iterator[None]:
    if seconds is None:
        yield
    elif hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread():
        yield from _by_signal(min(seconds, _LONGEST_TIMER))
    else:
        yield from _by_timer(min(seconds, _LONGEST_TIMER))


def _by_signal(seconds: float) -> Iterator[None]:
    def interrupt(*_: object) -> NoReturn:
        raise TimeLimitExceeded

    previous = signal.signal(signal.SIGALRM, interrupt)
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds)
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


def _by_timer(seconds: float) -> Iterator[None]:
    """For Windows and for Dask's threads. It takes effect at the next line of Python."""
    arguments = (ctypes.c_ulong(threading.get_ident()), ctypes.py_object(TimeLimitExceeded))
    timer = threading.Timer(seconds, ctypes.pythonapi.PyThreadState_SetAsyncExc, arguments)
    try:
        timer.start()
        yield
    finally:
        timer.cancel()
