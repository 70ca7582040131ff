"""The account that a command gives of its work."""

import html
import json
import threading
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from tare._fields import enumerator
from tare._library import PathLike, UnsupportedError, decode, encode, ffi, lib, succeed

Format = Literal["text", "json", "csv", "html"]


def _format(name: str) -> int:
    return enumerator(ffi.typeof("TareFormat"), "the format", "text" if name == "txt" else name)


class Report(Mapping[str, Any]):
    """Prints as the command's text, is indexed as its JSON, and is true if the model passed."""

    def __init__(self, handle: Any) -> None:
        self._handle = handle
        self._lock = threading.Lock()

    @property
    def passed(self) -> bool:
        """False where the command would exit with 1."""
        return bool(lib.tare_report_passed(self._handle))

    @cached_property
    def data(self) -> dict[str, Any]:
        """The command's JSON."""
        return dict(json.loads(self.render("json")))

    def render(self, format: Format = "text") -> str:
        """Only a comparison has CSV and HTML."""
        text = ffi.new("char **")
        with self._lock:
            succeed(lib.tare_report_render(self._handle, _format(format), text))
            return decode(text[0])

    def save(self, path: PathLike) -> None:
        """Writes the format that the suffix names: .txt, .json, .csv or .html."""
        format = _format(Path(path).suffix[1:].lower())
        with self._lock:
            succeed(lib.tare_report_save(self._handle, format, encode(path)))

    def __getitem__(self, key: str) -> Any:
        return self.data[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self.data)

    def __len__(self) -> int:
        return len(self.data)

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return self.render().rstrip("\n")

    def _repr_html_(self) -> str | None:
        """For notebooks. A frame keeps the page's styles from the notebook's."""
        try:
            page = html.escape(self.render("html"))
        except UnsupportedError:
            return None
        style = "width:100%;height:800px;border:0"
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'
