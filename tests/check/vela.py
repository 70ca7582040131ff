"""Arm's compiler for the Ethos-U, as the judge of what stays on that accelerator."""

import tempfile
from pathlib import Path

from ethosu.vela import vela

from support.builder import operator_name, parse
from support.runtimes import Refused, isolated


@isolated
def ethos_u(model, _samples=None):
    """Raises Refused unless all of the model is compiled for an Ethos-U55."""
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "model.tflite")
        source.write_bytes(model)
        vela.main([str(source), "--output-dir", folder, "--accelerator-config", "ethos-u55-128"])
        compiled = parse(Path(folder, "model_vela.tflite").read_bytes())
    left = {operator_name(compiled, op) for op in compiled.subgraphs[0].operators or []}
    if left - {"ethos-u"}:
        raise Refused(f"left on the CPU: {left}")
