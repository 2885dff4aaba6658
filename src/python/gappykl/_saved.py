"""Saving and pickling, which bases and galleries share."""

from __future__ import annotations

import ctypes
import os
from contextlib import AbstractContextManager, nullcontext
from typing import Any, ClassVar, TypeVar

from ._library import Handle, c_string, check

Kind = TypeVar("Kind", bound="Saved")


def to_bytes(function: Any, handle: ctypes.c_void_p) -> bytes:
    size = ctypes.c_int64()
    check(function(handle, None, 0, ctypes.byref(size)))
    buffer = ctypes.create_string_buffer(size.value)
    check(function(handle, buffer, size, ctypes.byref(size)))
    return buffer.raw


class Saved:
    """An object of the library that has a file format."""

    _handle_type: ClassVar[type[Handle]]
    _handle: Handle
    _lock: AbstractContextManager[Any] = nullcontext()

    @classmethod
    def _adopt(cls: type[Kind], handle: Handle) -> Kind:
        adopted = cls.__new__(cls)
        adopted._handle = handle
        return adopted

    @classmethod
    def _read(cls: type[Kind], verb: str, *source: object) -> Kind:
        handle = cls._handle_type()
        check(handle.function(verb)(*source, ctypes.byref(handle)))
        return cls._adopt(handle)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Replaces the file atomically."""
        with self._lock:
            check(self._handle.function("save")(self._handle, c_string(os.fsdecode(path))))

    @classmethod
    def load(cls: type[Kind], path: str | os.PathLike[str]) -> Kind:
        """Reads what Python, C or the command saved."""
        return cls._read("load", c_string(os.fsdecode(path)))

    def to_bytes(self) -> bytes:
        with self._lock:
            return to_bytes(self._handle.function("to_bytes"), self._handle)

    @classmethod
    def from_bytes(cls: type[Kind], saved: bytes) -> Kind:
        return cls._read("from_bytes", bytes(saved), len(saved))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_bytes, (self.to_bytes(),)
