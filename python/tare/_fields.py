"""Keyword arguments into the library's option structs and recipes, by their own names."""

import os
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import count, takewhile
from typing import Any

from tare._library import InvalidError, create, decode, encode, ffi, lib, succeed


@cache
def enumerator(ctype: Any, option: str, word: str) -> int:
    """Finds "ethos-u" as TARE_TARGET_ETHOS_U."""
    words = {
        "-".join(name.lower().split("_")[2:]): value
        for value, name in sorted(ctype.elements.items())
    }
    words.pop("count", None)
    if word not in words:
        raise InvalidError(f"{option} is one of {', '.join(words)}; not {word!r}")
    return int(words[word])


def option_text(value: Any) -> str:
    """A value as the command line has it: (0, 255) is "0:255"."""
    if isinstance(value, tuple):
        return ":".join(map(str, value))
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


class Struct:
    """An options struct, with the memory that it points to. None leaves a field at its default."""

    def __init__(self, kind: str, values: Mapping[str, Any]) -> None:
        self.pointer = ffi.new(f"{kind} *")
        self._kept: list[Any] = []
        parts = [self.pointer[0]]
        if hasattr(self.pointer, "engine"):
            parts.append(self.pointer.engine)
        owners = {name: part for part in parts for name in dir(part)}
        for name, value in values.items():
            if value is not None:
                self._set(owners[name], name, value)

    def _keep(self, kind: str, content: Any) -> Any:
        self._kept.append(ffi.new(kind, content))
        return self._kept[-1]

    def _string(self, value: Any) -> Any:
        return self._keep("char[]", encode(option_text(value)))

    def _set(self, part: Any, name: str, value: Any) -> None:
        ctype = dict(ffi.typeof(part).fields)[name].type
        if ctype.kind == "enum":
            value = enumerator(ctype, name, value)
        elif ctype is ffi.typeof("char *"):
            value = self._string(value)
        elif ctype is ffi.typeof("char **"):
            words = [value] if isinstance(value, str) else list(value)
            setattr(part, name.removesuffix("s") + "_count", len(words))
            value = self._keep("char *[]", [self._string(word) for word in words])
        elif hasattr(part, f"has_{name}"):
            setattr(part, f"has_{name}", True)
        try:
            setattr(part, name, value)
        except (TypeError, OverflowError) as error:
            raise InvalidError(f"{name} cannot be {value!r}: {error}") from None


RECIPE_OPTIONS = {
    decode(option.name).replace("-", "_"): option
    for option in takewhile(bool, map(lib.tare_recipe_option, count()))
}


def _uses(option: Any, value: Any) -> Iterator[Any]:
    """The value of each use of the option on a command line."""
    if not option.value:
        if not isinstance(value, bool):
            raise InvalidError(f"{decode(option.name)} is True or False; not {value!r}")
        yield from [ffi.NULL] * value
    elif isinstance(value, Mapping):
        yield from (encode(f"{key}={option_text(item)}") for key, item in value.items())
    else:
        is_list = option.repeats and not isinstance(value, str)
        yield from (encode(option_text(item)) for item in (value if is_list else [value]))


def recipe_from(values: Mapping[str, Any]) -> Any:
    recipe = create("TareRecipe", lib.tare_recipe_create)
    for name, value in values.items():
        if value is not None:
            for text in _uses(RECIPE_OPTIONS[name], value):
                succeed(lib.tare_recipe_set(recipe, RECIPE_OPTIONS[name].name, text))
    return recipe
