"""Recognition."""

from __future__ import annotations

import ctypes
import operator
import threading
from ctypes import byref
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike

from ._basis import Basis
from ._data import Array, address
from ._library import GalleryHandle, Handle, InputError, c_string, check, lib
from ._options import Call, choice
from ._saved import Saved, to_bytes


class Verdict(IntEnum):
    """What a probe is taken for."""

    KNOWN = 0
    UNKNOWN = 1
    OUTSIDE = 2


@dataclass(frozen=True)
class Matches:
    """A row for each probe, unless there was a single one."""

    labels: Array
    """The nearest distinct labels, nearest first."""
    distances: Array
    """The distance to each of those."""
    residuals: Array
    """The distance from the span of the modes."""
    verdicts: Array
    """A `Verdict`."""


class Gallery(Saved):
    """Labelled snapshots to recognise probes by. Labels are all integers, or all strings."""

    _handle_type = GalleryHandle

    def __init__(self, basis: Basis) -> None:
        handle = GalleryHandle()
        check(lib.gkl_gallery_create(basis._handle, byref(handle)))
        self._start(handle, basis)

    def _start(self, handle: Handle, basis: Basis) -> None:
        self._handle, self._lock = handle, threading.RLock()
        self.basis = basis
        self._names: dict[int, str] = {}
        for number in np.unique(self._numbers()).tolist():
            name = ctypes.c_char_p()
            check(lib.gkl_gallery_name(handle, number, byref(name)))
            if name.value is not None:
                self._names[number] = name.value.decode(errors="surrogateescape")

    @classmethod
    def _adopt(cls, handle: Handle) -> Gallery:
        lent = ctypes.c_void_p()
        check(lib.gkl_gallery_contents(handle, None, None, byref(lent)))
        gallery = cls.__new__(cls)
        gallery._start(handle, Basis.from_bytes(to_bytes(lib.gkl_basis_to_bytes, lent)))
        return gallery

    def _counts(self) -> tuple[int, int]:
        snapshots, labels = ctypes.c_int64(), ctypes.c_int64()
        with self._lock:
            check(lib.gkl_gallery_contents(self._handle, byref(snapshots), byref(labels), None))
        return snapshots.value, labels.value

    def __len__(self) -> int:
        """How many snapshots are enrolled."""
        return self._counts()[0]

    def _numbers(self) -> Array:
        with self._lock:
            numbers = np.empty(len(self), np.int64)
            check(lib.gkl_gallery_labels(self._handle, address(numbers)))
        return numbers

    def _named(self, numbers: Array) -> Array:
        if not self._names:
            return numbers
        distinct, places = np.unique(numbers, return_inverse=True)
        names = np.array([self._names.get(number, str(number)) for number in distinct.tolist()])
        return names[places].reshape(numbers.shape)

    @property
    def labels(self) -> Array:
        """Each enrolled snapshot's label."""
        return self._named(self._numbers())

    def enroll(
        self, data: ArrayLike, labels: ArrayLike, *, mask: ArrayLike | None = None, threads: int | None = None
    ) -> None:
        """Adds snapshots, complete or masked, under one label or a label each."""
        given = np.asarray(np.asarray(labels).tolist()).ravel()
        if given.dtype.kind == "f" and (given == np.round(given)).all():
            given = given.astype(np.int64)
        named = given.dtype.kind == "U"
        with self._lock, Call({"threads": threads}, cells=np.size(data)) as options:
            if given.dtype.kind not in "Uiub" or (len(self) and named != bool(self._names)):
                raise InputError("a gallery's labels must be all integers or all strings")
            ensemble = self.basis._wrap(data, mask, options)
            if np.ndim(labels) and len(given) != ensemble.snapshots:
                raise InputError(f"{len(given)} labels were given for {ensemble.snapshots} snapshots")
            fresh = {}
            if named:
                known = {name: number for number, name in self._names.items()}
                new = [name for name in dict.fromkeys(given.tolist()) if name not in known]
                fresh = {
                    name: number for number, name in enumerate(new, int(self._numbers().max(initial=-1)) + 1)
                }
                known |= fresh
                given = np.array([known[name] for name in given.tolist()])
            texts = {name: c_string(name) for name in fresh}
            numbers = np.ascontiguousarray(np.broadcast_to(given, ensemble.snapshots), np.int64)
            check(lib.gkl_gallery_enroll(self._handle, ensemble.handle, address(numbers), options))
            for name, number in fresh.items():
                check(lib.gkl_gallery_set_name(self._handle, number, texts[name]))
                self._names[number] = name

    def remove(self, label: int | str) -> None:
        """Removes a label and its snapshots."""
        with self._lock:
            numbers = {name: number for number, name in self._names.items()}
            if (numbers or isinstance(label, str)) and label not in numbers:
                raise InputError(f"label {label!r} is not enrolled")
            number = numbers[label] if isinstance(label, str) else operator.index(label)
            check(lib.gkl_gallery_remove(self._handle, number))
            self._names.pop(number, None)

    def query(
        self,
        data: ArrayLike,
        k: int = 1,
        *,
        distance: str | None = None,
        mask: ArrayLike | None = None,
        threads: int | None = None,
    ) -> Matches:
        """The `k` nearest labels of one probe, or of one in each row.

        `distance` is "whitened" (the default), "euclidean", "cosine" or "mahalanobis".
        """
        with self._lock, Call({"distance": distance, "threads": threads}, cells=np.size(data)) as options:
            ensemble = self.basis._wrap(data, mask, options)
            shape = (ensemble.snapshots, max(min(k, self._counts()[1]), 0))
            found: tuple[Array, ...] = (
                np.empty(shape, np.int64),
                np.empty(shape),
                np.empty(shape[0]),
                np.empty(shape[0], np.int32),
            )
            check(lib.gkl_gallery_query(self._handle, ensemble.handle, k, options, *map(address, found)))
            return Matches(
                *(values[0] if ensemble.single else values for values in (self._named(found[0]), *found[1:]))
            )

    def thresholds(self, distance: str = "whitened") -> tuple[float, float | None]:
        """The largest distance of a known probe, and the largest residual within the class if one was set."""
        known, outside = ctypes.c_double(), ctypes.c_double()
        with self._lock:
            check(
                lib.gkl_gallery_thresholds(
                    self._handle, choice("distance", distance), byref(known), byref(outside)
                )
            )
        return known.value, None if outside.value < 0 else outside.value

    def set_thresholds(
        self, known: float | None = None, outside: float | None = None, distance: str = "whitened"
    ) -> None:
        """None restores the calibrated rule."""
        limits = (-1 if limit is None else limit for limit in (known, outside))
        with self._lock:
            check(lib.gkl_gallery_set_thresholds(self._handle, choice("distance", distance), *limits))

    def cluster(self, count: int | None = None) -> Array:
        """Each enrolled snapshot's cluster, of `count`, or of as many as there are labels."""
        with self._lock, Call({}) as options:
            clusters = np.empty(len(self), np.int64)
            count = self._counts()[1] if count is None else count
            check(lib.gkl_gallery_cluster(self._handle, count, options, address(clusters)))
        return clusters

    def __repr__(self) -> str:
        return "<gappykl.Gallery of {} snapshots under {} labels>".format(*self._counts())
