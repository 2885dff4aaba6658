"""Principal components of data with gaps: learn a basis, fit masked snapshots, and fill them with errors."""

from ._basis import Basis, load
from ._data import Variable, random_mask, square_mask
from ._fill import fill
from ._fit import Fit, Flag, Result, Status
from ._gallery import Gallery, Matches, Verdict
from ._learn import decompose, learn, peak_memory, validation_points
from ._library import CancelledError, Error, FileError, InputError, NumericError, OutOfMemoryError, lib
from ._options import OPTIONS
from ._sensors import Sensors

__version__: str = lib.gkl_version().decode()
instruction_set: str = lib.gkl_instruction_set().decode()

__all__ = [
    "OPTIONS",
    "Basis",
    "CancelledError",
    "Error",
    "FileError",
    "Fit",
    "Flag",
    "Gallery",
    "InputError",
    "Matches",
    "NumericError",
    "OutOfMemoryError",
    "Result",
    "Sensors",
    "Status",
    "Variable",
    "Verdict",
    "decompose",
    "fill",
    "instruction_set",
    "learn",
    "lib",
    "load",
    "peak_memory",
    "random_mask",
    "square_mask",
    "validation_points",
]
