"""NumPy arrays as the library's masks and ensembles."""

from __future__ import annotations

import math
from collections.abc import Sequence
from ctypes import byref
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._library import EnsembleHandle, InputError, MaskHandle, OptionsHandle, check, lib

Array = NDArray[Any]
Shape = tuple[int, ...]

FLOAT64, FLOAT32 = np.dtype(np.float64), np.dtype(np.float32)
TYPES: dict[np.dtype[Any], int] = {FLOAT64: 0, FLOAT32: 1, np.dtype(np.uint8): 2}


@dataclass(frozen=True)
class Variable:
    """A run of each snapshot's pixels with its own scale.

    `shape` is that of its grid, or a plain count of pixels that have no neighbours. `periodic` has a truth
    value for each axis. `bounds` limit the fill; None is no limit.
    """

    shape: int | Shape
    periodic: Sequence[bool] | None = None
    log: bool = False
    bounds: tuple[float | None, float | None] = (None, None)


def address(array: Array | None) -> int | None:
    return None if array is None else array.ctypes.data


def vector(values: ArrayLike | None, size: int, name: str, dtype: Any = np.float64) -> Array | None:
    """A contiguous copy or view, whose size the library then relies on."""
    if values is None:
        return None
    array = np.ascontiguousarray(values, dtype=dtype).ravel()
    if array.size != size:
        raise InputError(f"{name} has {array.size} values, where {size} are needed")
    return array


def indices(pixels: ArrayLike) -> Array:
    """Flat indices, from those or from booleans over the pixels."""
    array = np.asarray(pixels)
    if array.size and array.dtype.kind not in "biu":
        raise InputError(f"pixels are named by integers or booleans, not {array.dtype}")
    return (np.flatnonzero(array) if array.dtype == bool else array.ravel()).astype(np.int64)


def make_mask(observed: ArrayLike, shape: Shape, pixels: int) -> MaskHandle:
    """`observed` has the data's `shape` or broadcasts to it, or is flattened like it."""
    flags = np.asarray(observed).astype(bool, copy=False)
    if flags.shape not in (shape, (math.prod(shape) // max(pixels, 1), pixels), (pixels,)):
        try:
            flags = np.broadcast_to(flags, shape)
        except ValueError:
            raise InputError(f"the mask has shape {flags.shape}, but the data has shape {shape}") from None
    flags = flags.reshape(-1, pixels)
    handle = MaskHandle()
    check(lib.gkl_mask_create(address(flags), *flags.shape, *flags.strides, byref(handle)))
    return handle


def read_mask(handle: MaskHandle, shape: Shape) -> Array:
    flags = np.empty(shape, bool)
    check(lib.gkl_mask_read(handle, 0, shape[0], address(flags)))
    return flags


def random_mask(snapshots: int, pixels: int, observed: float, seed: int = 0) -> Array:
    """Booleans of which each is true, meaning observed, with probability `observed`."""
    handle = MaskHandle()
    check(lib.gkl_mask_random(snapshots, pixels, observed, seed, byref(handle)))
    return read_mask(handle, (snapshots, pixels))


def square_mask(
    snapshots: int, rows: int, columns: int, observed: float, width: float = 3, seed: int = 0
) -> Array:
    """Booleans that are false under random squares of mean `width`, and true on the share `observed`."""
    handle = MaskHandle()
    check(lib.gkl_mask_squares(snapshots, rows, columns, observed, width, seed, byref(handle)))
    return read_mask(handle, (snapshots, rows, columns))


class Ensemble:
    """An array that the library borrows. With `pixels` given, an array of just that many is one snapshot."""

    def __init__(
        self, data: ArrayLike, mask: ArrayLike | None, options: OptionsHandle | None, pixels: int = 0
    ) -> None:
        array = np.asarray(data)
        if array.dtype not in TYPES or not array.flags.aligned:
            if array.dtype.kind not in "biufO":
                raise InputError(f"the data must be real numbers, not {array.dtype}")
            array = array.astype(
                np.float32 if array.dtype.kind == "f" and array.itemsize <= 4 else np.float64
            )
        self.shape: Shape = array.shape
        self.single = array.size == pixels > 0 and (array.ndim == 1 or self.shape[0] != 1)
        if array.ndim < 2 and not pixels:
            raise InputError(f"the data needs a row for each snapshot, but has shape {self.shape}")
        self.single |= array.ndim < 2
        self.array = (
            array.reshape(1, -1) if self.single else array.reshape(len(array), math.prod(self.shape[1:]))
        )
        self.snapshots, self.pixels = self.array.shape
        self.result_type = FLOAT32 if array.dtype == FLOAT32 else FLOAT64
        hidden = (
            getattr(data, "_mask", None)
            if type(data) is not np.ndarray and np.ma.isMaskedArray(data)
            else None
        )
        if hidden is not None and hidden.ndim:
            mask = ~hidden if mask is None else ~hidden & np.asarray(mask, bool)
        self.mask = mask
        self.handle = EnsembleHandle()
        down, across = self.array.strides
        check(
            lib.gkl_ensemble_wrap(
                self.array.ctypes.data,
                TYPES[array.dtype],
                self.snapshots,
                self.pixels,
                down // array.itemsize,
                across // array.itemsize,
                None if mask is None else make_mask(mask, self.shape, self.pixels),
                options,
                byref(self.handle),
            )
        )
        self.times: Array | None = None

    def set_times(self, times: ArrayLike) -> None:
        """Dates count in days."""
        stamps = np.asarray(times)
        if stamps.dtype.kind in "mM":
            stamps = (stamps - np.zeros((), stamps.dtype)).astype("m8[us]") / np.timedelta64(1, "D")
        self.times = vector(stamps, self.snapshots, "times")
        check(lib.gkl_ensemble_set_times(self.handle, address(self.times)))

    def describe(self, variables: Sequence[Variable], weights: ArrayLike | None) -> None:
        if weights is not None and np.size(weights) != self.pixels and len(self.shape) > 2:
            weights = np.broadcast_to(weights, self.shape[1:])
        flat = vector(weights, self.pixels, "weights")
        check(lib.gkl_ensemble_set_weights(self.handle, address(flat)))
        sizes = np.array([np.prod(variable.shape) for variable in variables], np.int64)
        check(lib.gkl_ensemble_set_variables(self.handle, len(sizes), address(sizes)))
        for index, variable in enumerate(variables):
            if np.ndim(variable.shape):
                shape = np.array(variable.shape, np.int64)
                periodic = vector(variable.periodic, len(shape), "periodic", bool)
                check(
                    lib.gkl_ensemble_set_grid(
                        self.handle, index, len(shape), address(shape), address(periodic)
                    )
                )
            lower, upper = variable.bounds
            lower, upper = -math.inf if lower is None else lower, math.inf if upper is None else upper
            check(lib.gkl_ensemble_set_bounds(self.handle, index, lower, upper))
            check(lib.gkl_ensemble_set_log(self.handle, index, bool(variable.log)))

    def whole(self) -> int | Shape:
        """The shape of a variable that is the whole snapshot."""
        return self.shape[1:] if 2 < len(self.shape) <= 4 else self.pixels
