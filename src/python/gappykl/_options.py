"""Keyword arguments as the library's options, and long calls that Ctrl-C can end."""

from __future__ import annotations

import ctypes
import functools
import operator
import signal
import sys
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import FrameType, TracebackType
from typing import Any

import numpy as np

from ._library import PROGRESS, InputError, OptionsHandle, check, lib

Progress = Callable[[float], object] | bool | None

# Below this many cells a call is over before a key can be pressed.
BRIEF = 50_000


@dataclass(frozen=True)
class Option:
    """One row of the library's table of options."""

    key: int
    choices: tuple[str, ...]
    is_real: bool
    default: float
    lowest: float
    highest: float


def _read_table() -> dict[str, Option]:
    table = {}
    for key in range(lib.gkl_option_count()):
        name, choices, is_real = ctypes.c_char_p(), ctypes.c_char_p(), ctypes.c_int32()
        numbers = [ctypes.c_double() for _ in range(3)]
        check(lib.gkl_option_describe(key, *map(ctypes.byref, (name, choices, is_real, *numbers))))
        names = tuple(filter(None, (choices.value or b"").decode().split("|")))
        table[(name.value or b"").decode()] = Option(key, names, bool(is_real), *(n.value for n in numbers))
    return table


OPTIONS = _read_table()


def choice(name: str, value: str) -> int:
    choices = OPTIONS[name].choices
    if value not in choices:
        raise InputError(f"{value!r} is not one of {', '.join(choices)}")
    return choices.index(value)


def make_options(settings: Mapping[str, Any]) -> OptionsHandle:
    """None stands for an option's default."""
    handle = OptionsHandle()
    check(lib.gkl_options_create(ctypes.byref(handle)))
    for name, value in settings.items():
        if value is None:
            continue
        option = OPTIONS[name]
        if option.choices:
            value = choice(name, value)
        if option.is_real or abs(operator.index(value)) >= 2**63:
            check(lib.gkl_options_set_real(handle, option.key, value))
        else:
            check(lib.gkl_options_set_int(handle, option.key, int(value)))
    return handle


@functools.lru_cache(typed=True)
def shared_options(**settings: Any) -> OptionsHandle:
    """Shared among calls, so never changed."""
    return make_options(settings)


def _show(fraction: float) -> None:
    print(f"\rgappykl: {fraction:4.0%}", end="\n" if fraction >= 1 else "", file=sys.stderr, flush=True)


class Call:
    """The options of one call. Within `with`, an exception from Ctrl-C or from `progress` ends the call.

    An exception cannot pass through C, so it is kept, and raised once the library has returned.
    """

    def __init__(
        self, settings: Mapping[str, Any], progress: Progress = None, cells: float = float("inf")
    ) -> None:
        self._progress = _show if progress is True else progress or None
        self._watched = self._progress is not None or cells > BRIEF
        self._options = make_options(settings) if self._watched else shared_options(**settings)
        self._raised: BaseException | None = None
        self._previous: Any = None
        self._shown = -1.0

    def _report(self, _user: int | None, fraction: float) -> int:
        answer = None
        if self._progress and self._raised is None and not (fraction >= 1 and self._shown >= 1):
            self._shown = fraction
            try:
                answer = self._progress(fraction)
            except BaseException as error:
                self._raised = error
        return -1 if self._raised is not None else int(answer is False or answer is np.False_)

    def _interrupt(self, number: int, frame: FrameType | None) -> None:
        try:
            self._previous(number, frame)
        except BaseException as error:
            self._raised = error

    def __enter__(self) -> OptionsHandle:
        if self._watched:
            self._callback: Any = PROGRESS(self._report)
            check(lib.gkl_options_set_progress(self._options, self._callback, None))
            if threading.current_thread() is threading.main_thread() and callable(
                signal.getsignal(signal.SIGINT)
            ):
                self._previous = signal.getsignal(signal.SIGINT)
                signal.signal(signal.SIGINT, self._interrupt)
        return self._options

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self._callback = None
        if self._previous:
            signal.signal(signal.SIGINT, self._previous)
        if self._raised is not None:
            raise self._raised from None
