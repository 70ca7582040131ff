"""Reads samples and scores models with LiteRT alone, so that tare is not its own judge."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]
RANDOM_SAMPLES = 32


@dataclass
class Samples:
    inputs: Arrays  # in the model's order; each row has its input's whole shape
    labels: NDArray[Any] | None
    logits: list[int]  # the outputs that are scored after a sigmoid
    are_random: bool


def port_names(model: Path, side: str) -> list[str]:
    """The "inputs" or "outputs" in order, by their signature's names if there is one."""
    parsed = schema.ModelT.InitFromPackedBuf(model.read_bytes(), 0)
    graph = parsed.subgraphs[0]
    names = {index: graph.tensors[index].name for index in getattr(graph, side)}
    for signature in (parsed.signatureDefs or [])[:1]:
        names |= {port.tensorIndex: port.name for port in getattr(signature, side)}
    return [names[index].decode() for index in getattr(graph, side)]


def with_signature(model: Path, copy: Path) -> Path:
    """The model, or a copy that has a signature, without which litert-quantizer cannot run it."""
    parsed = schema.ModelT.InitFromPackedBuf(model.read_bytes(), 0)
    if parsed.signatureDefs:
        return model
    graph = parsed.subgraphs[0]
    inputs, outputs = (
        [schema.TensorMapT(graph.tensors[index].name, index) for index in side]
        for side in (graph.inputs, graph.outputs)
    )
    parsed.signatureDefs = [schema.SignatureDefT(inputs, outputs, "serving_default")]
    builder = flatbuffers.Builder()
    builder.Finish(parsed.Pack(builder), file_identifier=b"TFL3")
    copy.write_bytes(builder.Output())
    return copy


def read_samples(model: Path, part: str) -> Samples:
    """From STEM.PART.npz or PART.npz beside the model; random if neither is there."""
    details = Interpreter(str(model)).get_input_details()
    ports = dict(zip(port_names(model, "inputs"), details, strict=True))
    files = [model.with_suffix(f".{part}.npz"), model.with_name(f"{part}.npz")]
    arrays = next((dict(np.load(file)) for file in files if file.exists()), {})
    labels, are_random = arrays.pop("labels", None), not arrays
    logits = list(arrays.pop("logits", []))
    if are_random:
        random = np.random.default_rng(list(part.encode()))
        arrays = {name: random.random((RANDOM_SAMPLES, *ports[name]["shape"])) for name in ports}
    elif len(ports) == 1:
        arrays = dict(zip(ports, arrays.values(), strict=True))
    inputs = {
        name: arrays[name].astype(port["dtype"]).reshape(len(arrays[name]), *port["shape"])
        for name, port in ports.items()
    }
    return Samples(inputs, labels, logits, are_random)


def to_codes(reals: NDArray[Any], port: dict[str, Any]) -> NDArray[Any]:
    scale, zero_point = port["quantization"]
    if not scale:
        return reals
    limits = np.iinfo(port["dtype"])
    codes = np.clip(np.rint(reals / scale) + zero_point, limits.min, limits.max)
    return np.asarray(codes, port["dtype"])


def to_reals(codes: NDArray[Any], port: dict[str, Any]) -> NDArray[Any]:
    scale, zero_point = port["quantization"]
    return np.asarray((codes.astype(np.float64) - zero_point) * (scale or 1))


def infer(model: Path, samples: Samples) -> list[NDArray[Any]]:
    """Each output in order, with a row for each sample."""
    interpreter = Interpreter(str(model))
    interpreter.allocate_tensors()
    inputs, outputs = interpreter.get_input_details(), interpreter.get_output_details()
    rows = []
    for sample in zip(*samples.inputs.values(), strict=True):
        interpreter.reset_all_variables()
        for port, reals in zip(inputs, sample, strict=True):
            interpreter.set_tensor(port["index"], to_codes(reals, port))
        interpreter.invoke()
        rows.append([to_reals(interpreter.get_tensor(port["index"]), port) for port in outputs])
    columns = [np.stack(column) for column in zip(*rows, strict=True)]
    for output in samples.logits:
        columns[output] = 0.5 + 0.5 * np.tanh(columns[output] / 2)
    return columns


def sqnr_db(want: list[NDArray[Any]], got: list[NDArray[Any]]) -> float:
    """The mean over the outputs."""
    ratios = [np.sum(a**2) / np.sum((a - b) ** 2) for a, b in zip(want, got, strict=True)]
    return float(np.mean(10 * np.log10(ratios)))


def top1(outputs: list[NDArray[Any]], samples: Samples) -> str:
    if samples.labels is None:
        return ""
    classes = outputs[0].reshape(len(samples.labels), -1).argmax(axis=1)
    return f"{np.mean(classes == samples.labels):.1%}"
