"""Progress, warnings and Ctrl-C while the library works without the GIL."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from tare._library import TareWarning, decode, ffi, lib, printable

Progress = Callable[[str, int, int], object]

# From here: this generator, contextlib, tare's function, and then its caller.
_CALLER = 4


@contextmanager
def monitoring(progress: Progress | None) -> Iterator[Any]:
    """Gives a TareMonitor. Python runs signal handlers inside its callbacks, so what those raise
    stops the work, and is raised again once the library has returned."""
    raised: list[BaseException] = []
    messages: list[str] = []

    def on_progress(_: Any, stage: Any, done: int, total: int) -> bool:
        if progress and not raised:
            progress(decode(stage), done, total)
        return not raised

    def on_warning(_: Any, message: Any) -> None:
        messages.append(printable(message))

    def on_error(_: Any, error: BaseException, traceback: Any) -> None:
        raised.append(error.with_traceback(traceback))

    throttle = ffi.new("TareThrottle *")
    inner = throttle.inner
    callbacks = (
        ffi.callback(ffi.typeof(inner.progress), on_progress, False, on_error),
        ffi.callback(ffi.typeof(inner.warning), on_warning, None, on_error),
    )
    inner.progress, inner.warning = callbacks
    try:
        yield lib.tare_throttled(throttle)
    finally:
        if raised:
            raise raised.pop() from None
        for message in messages:
            warnings.warn(message, TareWarning, stacklevel=_CALLER)
