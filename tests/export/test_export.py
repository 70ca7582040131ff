"""tare export, judged by compilers and by TFLite Micro."""

import ctypes
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from tflite_micro.python.tflite_micro import runtime

from check import faults
from check.single_operators import single_operator
from format.files import add_metadata, rewrite
from support import runtimes
from support.builder import Builder, options, parse
from support.command import tare, tare_json
from support.engines import ROOT

STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
CORTEX_M = ["-mcpu=cortex-m4", "-mthumb", "-Os"]


@pytest.fixture
def export(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(model, *arguments, status=0):
        Path("model.tflite").write_bytes(model)
        command = tare if status else tare_json
        return command("export", "model.tflite", "-o", "net.h", *arguments, status=status)

    return call


def compiled(*command):
    subprocess.run([*command, *STRICT], check=True)


def network(dtype=np.int8, layers=3, name="image"):
    """Convolutions with a branch that lives across them, then a mean."""
    b, random = Builder(), np.random.default_rng(0)
    scale = {} if dtype == np.float32 else {"scale": 0.05, "zero_point": 3}
    x = y = b.input([1, 12, 12, 4], dtype, name=name, **scale)
    for channels in [16] * (layers - 1) + [4]:
        weights = random.integers(-9, 9, (channels, 3, 3, b.shape(y)[3])).astype(dtype)
        operands = (
            [b.constant(weights, scale=[0.01] * channels), b.constant([0] * channels)]
            if scale
            else [b.constant(weights), b.constant([0.0] * channels)]
        )
        table = options("Conv2D", strideW=1, strideH=1)
        y = b.op("CONV_2D", [y, *operands], b.tensor([1, 12, 12, channels], dtype, **scale), table)
    y = b.op("ADD", [x, y], b.tensor([1, 12, 12, 4], dtype, **scale), options("Add"))
    mean = b.op(
        "MEAN", [y, b.constant([1, 2])], b.tensor([1, 4], dtype, **scale), options("Reducer")
    )
    return b, [mean, y]


def built(*args, **kwargs):
    b, outputs = network(*args, **kwargs)
    return b.build(outputs)


def save_samples():
    np.save("samples.npy", np.random.default_rng(1).normal(size=(5, 12, 12, 4)).astype(np.float32))


def failures_on_micro(library, model, spoil=False):
    micro = runtime.Interpreter.from_bytes(model, arena_size=runtimes.MICRO_ARENA)
    details = [micro.get_input_details(0), *map(micro.get_output_details, range(2))]
    x, *outputs = (np.zeros(port["shape"], port["dtype"]) for port in details)

    def invoke():
        micro.set_input(x, 0)
        micro.invoke()
        for index, output in enumerate(outputs):
            output[...] = micro.get_output(index)
        if spoil:
            outputs[1].flat[-1] += 1 if x.dtype == np.int8 else abs(outputs[1]).max() / 100
        return 0

    callbacks = [
        ctypes.CFUNCTYPE(ctypes.c_int)(call) for call in (lambda: micro.reset() or 0, invoke)
    ]
    tensors = [np.uintp([array.ctypes.data for array in side]) for side in ([x], outputs)]
    fields = [ctypes.cast(call, ctypes.c_void_p).value for call in callbacks]
    interpreter = np.uintp(fields + [side.ctypes.data for side in tensors])
    return library.self_test(ctypes.c_void_p(interpreter.ctypes.data))


@pytest.mark.parametrize("dtype", [np.int8, np.float32])
def test_the_self_test_passes_on_micro_and_notices_a_wrong_value(export, dtype):
    model = built(dtype)
    save_samples()
    assert export(model, "--data", "samples.npy", "--tests", "4")["tests"] == 4
    compiled(
        "g++",
        "-std=c++11",
        "-shared",
        "-fPIC",
        "-I.",
        ROOT / "tests/export/device.cc",
        "-o",
        "device.so",
    )
    library = ctypes.CDLL(str(Path("device.so").resolve()))
    array = (ctypes.c_char * len(model)).in_dll(library, "net_data")
    assert array.raw == model and ctypes.addressof(array) % 16 == 0
    assert failures_on_micro(library, array.raw) == 0
    assert failures_on_micro(library, array.raw, spoil=True) == 4
    if dtype == np.int8:
        library.first_real.restype = ctypes.c_float
        assert library.first_real(13) == np.float32(0.05) * 10


def test_it_builds_for_cortex_m_whatever_the_names(export):
    save_samples()
    name = '*/ "??/\n#error \\ é'
    export(built(name=name), "--data", "samples.npy")
    Path("user.cc").write_text(
        '#define NET_DECLARATIONS_ONLY\n#include "net.h"\n'
        "int first() { return net_data[0] + NET_INPUT_0_NAME[0]; }\n"
    )
    compiled("arm-none-eabi-gcc", *CORTEX_M, "-std=c99", "-c", "-x", "c", "net.h", "-o", "net.o")
    compiled("arm-none-eabi-g++", *CORTEX_M, "-nostdlib", "-Wl,--entry=0", "user.cc", "net.o")
    Path("name.c").write_text(
        '#include <stdio.h>\n#include "net.h"\n'
        "int main(void) { return fputs(NET_INPUT_0_NAME, stdout) < 0; }\n"
    )
    compiled("gcc", "-std=c11", "name.c", "-o", "name")
    assert subprocess.check_output("./name").decode() == name


@runtimes.isolated
def allocate(model, size):
    runtime.Interpreter.from_bytes(model, arena_size=size)


def with_memory_plan():
    b, outputs = network()
    count = len(b.graph.tensors)
    add_metadata(
        b, "OfflineMemoryAllocation", np.int32([0, 1, count, 40000] + [-1] * (count - 1)).tobytes()
    )
    return b.build(outputs)


ARENAS = {
    "int8": built,
    "float": lambda: built(np.float32),
    "deep": lambda: built(layers=30),
    "planned": with_memory_plan,
    "scratch": lambda: faults.transposed_convolution(8, 8),
    "tables": lambda: single_operator("SOFTMAX", "int16"),
    "copies": lambda: single_operator("BATCH_MATMUL", "float32"),
    "channels": lambda: faults.layer(filter_shape=(900, 1, 1, 4), scales=[0.01] * 900),
}


@pytest.mark.parametrize("name", ARENAS)
def test_the_arena_is_enough_and_not_much_more(export, name):
    model = ARENAS[name]()
    arena = export(model)["arena"]
    assert f"#define NET_ARENA_SIZE {arena}\n" in Path("net.h").read_text()
    allocate(model, arena)
    with pytest.raises(runtimes.Refused):
        allocate(model, max(int(arena * 0.9) - 2048, 512))


def test_each_operator_is_registered_once(export):
    b, outputs = network()
    outputs.append(b.op("Mine */", [outputs[0]], b.tensor([1])))
    assert export(b.build(outputs))["operators"] == ["ADD", "CONV_2D", "MEAN", "Mine */"]
    source = Path("net.h").read_text()
    assert re.findall(r"resolver\.(\w+)", source) == ["AddAdd", "AddConv2D", "AddMean"]
    assert "#define NET_OPERATOR_COUNT 4\n" in source
    compiled("g++", "-fsyntax-only", "-x", "c++", "net.h")
    assert "own kernel" in tare("export", "model.tflite", "-o", "net.h").stderr


def test_constants_are_brought_where_micro_reads_them(export):
    export(rewrite(built(), "outside"))
    numbers = Path("net.h").read_text().split("= {")[1].split("}")[0]
    assert parse(bytes(map(int, numbers.split(",")[:-1]))).buffers[1].data is not None


def test_a_refusal_leaves_no_file_and_overwrites_none(export):
    assert "TILE" in export(single_operator("TILE", "int8"), status=1).stderr
    assert "9 lives" in export(built(), "--name", "9 lives", status=2).stderr
    assert not Path("net.h").exists()
    save_samples()
    for path in ("model.tflite", "samples.npy"):
        before = Path(path).read_bytes()
        tare("export", "model.tflite", "--data", "samples.npy", "-o", path, status=2)
        assert Path(path).read_bytes() == before


def test_the_name_comes_from_the_file(export):
    export(built())
    assert tare_json("export", "model.tflite", "-o", "3d-net.v2.cc")["name"] == "model_3d_net"
    assert export(built(), "--name", "Wake")["name"] == "Wake"
