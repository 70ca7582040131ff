"""The `tare` command, as a user calls it."""

import json
import shlex
import subprocess

from support.engines import BUILD

TARE = BUILD / "tare"


def tare(*arguments, status=0, **more):
    """Returns the finished process, which must have exited with `status`."""
    done = subprocess.run(
        [TARE, *map(str, arguments)], capture_output=True, text=True, check=False, **more
    )
    assert done.returncode == status, f"exited {done.returncode}: {done.stderr}"
    return done


def tare_json(*arguments, **more):
    return json.loads(tare(*arguments, "--json", **more).stdout)


def follow_advice(finding):
    """Runs the command of a finding of `compare`, and compares the model that it writes."""
    words = shlex.split(finding["command"])[1:]
    tare(*words)
    return tare_json("compare", words[1], words[words.index("-o") + 1], *words[2:4])
