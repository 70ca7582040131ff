"""The C library: its statuses as exceptions, and its objects as owned pointers."""

import os
import re
from collections.abc import Callable
from importlib.resources import files
from typing import Any

import cffi

_FOLDER = files("tare")
ffi: Any = cffi.FFI()
ffi.cdef(re.sub("#pragma.*", "", (_FOLDER / "declarations.h").read_text()))
lib: Any = ffi.dlopen(str(_FOLDER / "libtare.so"))

PathLike = str | os.PathLike[str]


class Error(Exception):
    """The base of tare's exceptions."""


class InvalidError(Error, ValueError):
    """A bad option, or a malformed model or sample."""


class UnsupportedError(Error):
    """Well-formed input that is past what tare does, or past a documented limit."""


class FileError(Error, OSError):
    """A file could not be read or written."""


class RefusedError(Error):
    """The model fails what was asked of it."""


class TareWarning(UserWarning):
    """What the command would print after `warning:`."""


_EXCEPTIONS = {
    lib.TARE_INVALID: InvalidError,
    lib.TARE_UNSUPPORTED: UnsupportedError,
    lib.TARE_IO: FileError,
    lib.TARE_NO_MEMORY: MemoryError,
    lib.TARE_REFUSED: RefusedError,
    lib.TARE_CANCELLED: KeyboardInterrupt,
}


def decode(text: Any) -> str:
    return str(ffi.string(text), "utf-8")


def printable(message: Any) -> str:
    """Messages quote names from models, which may hold anything."""
    buffer = ffi.new("char[]", 4 * len(ffi.string(message)) + 1)
    return decode(lib.tare_printable(message, buffer, len(buffer)))


def encode(text: PathLike) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise InvalidError(f"{text!r} holds a null character")
    return encoded


def succeed(status: int) -> None:
    if status != lib.TARE_OK:
        raise _EXCEPTIONS[status](printable(lib.tare_error_message()))


def owned(pointer: Any) -> Any:
    """Frees a TareModel with tare_model_free, and so on, when Python drops it."""
    kind = ffi.typeof(pointer).item.cname.split("Tare")[-1].lower()
    return ffi.gc(pointer, getattr(lib, f"tare_{kind}_free"))


def create(kind: str, function: Callable[..., int], *arguments: Any) -> Any:
    """Calls a function whose last argument receives a new object."""
    result = ffi.new(f"{kind} **")
    succeed(function(*arguments, result))
    return owned(result[0])


version = decode(lib.tare_version())
