"""The C library: loading it, its prototypes, and its failures as exceptions."""

from __future__ import annotations

import ctypes
import os
from pathlib import Path
from typing import Any

SONAME = "libgappykl.so.1"
PROGRESS = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p, ctypes.c_double)

# A letter for each argument: pointer, string, int64, int32 or enum, double.
_CODES = {
    "p": ctypes.c_void_p,
    "s": ctypes.c_char_p,
    "l": ctypes.c_int64,
    "i": ctypes.c_int32,
    "d": ctypes.c_double,
}
_PROTOTYPES = {
    "status_name": "i",
    "options_create": "p",
    "options_set_int": "pil",
    "options_set_real": "pid",
    "options_set_progress": "ppp",
    "options_set_validation": "pp",
    "option_describe": "ipppppp",
    "mask_create": "pllllp",
    "mask_random": "lldlp",
    "mask_squares": "lllddlp",
    "mask_read": "pllp",
    "ensemble_wrap": "pillllppp",
    "ensemble_copy": "pillllppp",
    "ensemble_create": "ilp",
    "ensemble_append": "ppp",
    "ensemble_rebind": "ppp",
    "ensemble_set_weights": "pp",
    "ensemble_set_times": "pp",
    "ensemble_set_variables": "plp",
    "ensemble_set_grid": "pllpp",
    "ensemble_set_log": "pli",
    "ensemble_set_bounds": "pldd",
    "ensemble_set_note": "ps",
    "ensemble_set_share": "pllppp",
    "ensemble_counts": "ppppp",
    "decompose": "ppp",
    "basis_create": "llppppdp",
    "basis_value": "pip",
    "basis_read": "pip",
    "basis_variable": "plppppp",
    "basis_note": "pp",
    "basis_project": "pppp",
    "basis_reconstruct": "pplpip",
    "basis_commonality": "pplpp",
    "basis_save": "ps",
    "basis_load": "sp",
    "basis_to_bytes": "pplp",
    "basis_from_bytes": "plp",
    "fit": "pppp",
    "fit_update": "p",
    "fit_coefficients": "pllp",
    "fit_fill": "pllippp",
    "fit_field": "pillip",
    "fit_diagnostic": "pillp",
    "fit_matrix": "plp",
    "learn": "pppp",
    "fit_outcome": "pppp",
    "fit_history": "ppp",
    "validation_points": "ppp",
    "peak_memory": "illpp",
    "gallery_create": "pp",
    "gallery_enroll": "pppp",
    "gallery_remove": "pl",
    "gallery_set_name": "pls",
    "gallery_name": "plp",
    "gallery_contents": "pppp",
    "gallery_labels": "pp",
    "gallery_set_thresholds": "pidd",
    "gallery_thresholds": "pipp",
    "gallery_query": "pplppppp",
    "gallery_cluster": "plpp",
    "gallery_save": "ps",
    "gallery_load": "sp",
    "gallery_to_bytes": "pplp",
    "gallery_from_bytes": "plp",
    "place_sensors": "plpplppp",
    "sensors_create": "pplpp",
    "sensors_reconstruct": "pplppip",
}


class Error(Exception):
    """A failure in the library. Its message is the library's."""


class InputError(Error, ValueError):
    """A bad argument, size or value, or a damaged file."""


class NumericError(Error, ArithmeticError):
    """LAPACK or an iteration failed, or a result does not fit its type."""


class FileError(Error, OSError):
    """A file could not be read or written."""


class OutOfMemoryError(Error, MemoryError):
    """An allocation failed."""


class CancelledError(Error):
    """The progress callback ended a call that had no result yet."""


_EXCEPTIONS: dict[int, type[Error]] = {4: OutOfMemoryError, 5: NumericError, 6: FileError, 9: CancelledError}


def _load() -> ctypes.CDLL:
    bundled = Path(__file__).with_name(SONAME)
    library = ctypes.CDLL(os.environ.get("GAPPYKL_LIBRARY") or (str(bundled) if bundled.exists() else SONAME))
    for name, codes in _PROTOTYPES.items():
        getattr(library, f"gkl_{name}").argtypes = [_CODES[code] for code in codes]
    for name in ("last_error", "status_name", "version", "instruction_set"):
        getattr(library, f"gkl_{name}").restype = ctypes.c_char_p
    library.gkl_option_count.restype = ctypes.c_int64
    return library


lib = _load()


def check(status: int) -> None:
    if status:
        raise _EXCEPTIONS.get(status, InputError)(lib.gkl_last_error().decode(errors="replace"))


class Handle(ctypes.c_void_p):
    """Owns what the library stores in it. A subclass's name picks its functions."""

    free: Any

    @classmethod
    def function(cls, verb: str) -> Any:
        return getattr(lib, f"gkl_{cls.__name__.removesuffix('Handle').lower()}_{verb}")

    def __init_subclass__(cls) -> None:
        cls.free = cls.function("free")
        cls.free.argtypes, cls.free.restype = [ctypes.c_void_p], None

    def __del__(self) -> None:
        self.free(self)


class OptionsHandle(Handle): ...


class MaskHandle(Handle): ...


class EnsembleHandle(Handle): ...


class BasisHandle(Handle): ...


class FitHandle(Handle): ...


class GalleryHandle(Handle): ...


class SensorsHandle(Handle): ...


def c_string(text: str) -> bytes:
    if "\0" in text:
        raise InputError(f"{text!r} holds a NUL character")
    return text.encode(errors="surrogateescape")
