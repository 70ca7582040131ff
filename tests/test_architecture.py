"""Includes run one way, in the order of the table in docs/architecture.md."""

import re

from support.engines import ROOT

FOLDERS = re.findall(r"^\| `src/(\w+)/` \|", (ROOT / "docs/architecture.md").read_text(), re.M)


def included_folders(folder):
    """Each folder of src/ that a file under this one includes from, with one such file."""
    return {
        included: str(path.relative_to(ROOT))
        for path in (ROOT / folder).rglob("*.[ch]")
        for included in re.findall(r'^#include "(\w+)/', path.read_text(), re.M)
        if included in FOLDERS
    }


def test_the_table_lists_every_folder():
    assert sorted(FOLDERS) == sorted(path.name for path in (ROOT / "src").iterdir())


def test_a_folder_includes_only_from_those_before_it():
    for row, folder in enumerate(FOLDERS):
        included = included_folders(f"src/{folder}")
        assert {name: included[name] for name in FOLDERS[row + 1 :] if name in included} == {}


def test_the_interfaces_use_only_public_headers():
    for folder in ("cli", "python", "examples"):
        assert included_folders(folder) == {}
