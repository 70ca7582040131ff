"""The real runtimes. Each takes a model's bytes and samples, and gives each sample's outputs.

A sample is a list of arrays, one for each input. State carries over from one sample to the next.
"""

import os
import pickle
import tempfile

from ai_edge_litert.interpreter import Interpreter, OpResolverType
from tflite_micro.python.tflite_micro import runtime

from support.builder import parse

MICRO_ARENA = 64 << 20


class Refused(Exception):
    """The runtime would not load or run the model, or aborted on it."""


def isolated(function):
    """Runs in a child process, because the runtimes abort on some models."""

    def call(*args, **kwargs):
        with tempfile.TemporaryFile() as reply:
            if (child := os.fork()) == 0:
                try:
                    result = function(*args, **kwargs)
                except BaseException as error:
                    result = Refused(f"{function.__name__}: {error}")
                pickle.dump(result, reply)
                reply.flush()
                os._exit(0)
            if os.waitpid(child, 0)[1]:
                raise Refused(f"{function.__name__} aborted")
            reply.seek(0)
            result = pickle.load(reply)
        if isinstance(result, Refused):
            raise result
        return result

    return call


def _litert(model, samples, resolver):
    interpreter = Interpreter(model_content=model, experimental_op_resolver_type=resolver)
    interpreter.allocate_tensors()
    results = []
    for sample in samples:
        pairs = zip(interpreter.get_input_details(), sample, strict=True)
        resized = [(port, value) for port, value in pairs if value.size != port["shape"].prod()]
        for port, value in resized:
            interpreter.resize_tensor_input(port["index"], value.shape, strict=True)
        if resized:
            interpreter.allocate_tensors()
        for port, value in zip(interpreter.get_input_details(), sample, strict=True):
            interpreter.set_tensor(port["index"], value.reshape(port["shape"]))
        interpreter.invoke()
        results.append(
            [interpreter.get_tensor(p["index"]) for p in interpreter.get_output_details()]
        )
    return results


@isolated
def reference(model, samples):
    """LiteRT's reference kernels."""
    return _litert(model, samples, OpResolverType.BUILTIN_REF)


@isolated
def optimized(model, samples):
    """LiteRT's own fast kernels, without a delegate."""
    return _litert(model, samples, OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES)


@isolated
def xnnpack(model, samples):
    """LiteRT as applications get it."""
    return _litert(model, samples, OpResolverType.AUTO)


@isolated
def micro(model, samples):
    """TFLite Micro's reference kernels."""
    interpreter = runtime.Interpreter.from_bytes(model, arena_size=MICRO_ARENA)
    output_count = len(parse(model).subgraphs[0].outputs)
    results = []
    for sample in samples:
        for index, value in enumerate(sample):
            shape = interpreter.get_input_details(index)["shape"]
            interpreter.set_input(value.reshape(shape), index)
        interpreter.invoke()
        results.append([interpreter.get_output(index).copy() for index in range(output_count)])
    return results
