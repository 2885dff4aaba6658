"""What the labels of a DataFrame or a DataArray say. Neither package is imported here."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np


def is_frame(data: object) -> bool:
    return isinstance(data, getattr(sys.modules.get("pandas"), "DataFrame", ()))


def is_cube(data: object) -> bool:
    return isinstance(data, getattr(sys.modules.get("xarray"), "DataArray", ()))


def time_axis(cube: Any) -> Any:
    """The name of a DataArray's axis of time, or None. Of several, the first with more than one step."""
    names = [
        name
        for name in cube.dims
        if cube[name].dtype.kind == "M"
        or cube[name].attrs.get("axis") == "T"
        or str(name).lower() == "t"
        or "time" in str(name).lower()
    ]
    return min(names, key=lambda name: cube.sizes[name] == 1, default=None)


def times_of(data: Any) -> Any:
    """The times that label the snapshots, or None."""
    if is_frame(data):
        return data.index.values if data.index.dtype.kind in "mM" and not data.index.hasnans else None
    if is_cube(data) and (name := time_axis(data)) in data.coords:
        times = data[name].values
        if times.dtype.kind in "iufmM" or all(hasattr(time, "year") for time in times):
            return times
    return None


def names_of(data: Any) -> str:
    """A DataFrame's columns, one to a line as the command notes them in a basis; otherwise nothing."""
    return "".join(f"{name}\n" for name in data.columns) if is_frame(data) else ""


def aligned(values: Any, data: Any) -> Any:
    """A DataArray spread over the axes of another by name, and anything else as it is."""
    if type(data) is np.ndarray or not (is_cube(values) and is_cube(data)):
        return values
    values, data = sys.modules["xarray"].align(values, data, join="exact", copy=False)
    return values.variable.set_dims(dict(data.sizes)).values
