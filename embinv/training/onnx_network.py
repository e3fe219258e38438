"""An ONNX face embedder as a torch module, so that a teacher can run on the GPU and pass gradients back."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn
from torch.nn import functional as F

from embinv.errors import ModelError
from embinv.training.distillation import last_maps


def _conv(a: dict[str, Any], x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    top, left, bottom, right = a.get("pads", [0] * 4)
    if (top, left) != (bottom, right):
        x, top, left = F.pad(x, (left, right, top, bottom)), 0, 0
    return F.conv2d(x, weight, bias, a.get("strides", 1), (top, left), a.get("dilations", 1), a.get("group", 1))


def _gemm(a: dict[str, Any], x: Tensor, weight: Tensor, bias: Tensor | float = 0.0) -> Tensor:
    return a.get("alpha", 1.0) * (x @ (weight.T if a.get("transB") else weight)) + a.get("beta", 1.0) * bias


# Each takes a node's attributes and then its inputs.
_OPERATORS: dict[str, Callable[..., Any]] = {
    "Add": lambda a, x, y: x + y,
    "BatchNormalization": lambda a, x, w, b, mean, var: F.batch_norm(x, mean, var, w, b, eps=a.get("epsilon", 1e-5)),
    "Cast": lambda a, x: x,
    "Concat": lambda a, *parts: torch.cat(parts, a["axis"]),
    "Constant": lambda a: _constant(a["value"]),
    "Conv": _conv,
    "Flatten": lambda a, x: x.flatten(1),
    "Gemm": _gemm,
    "Identity": lambda a, x: x,
    "LeakyRelu": lambda a, x: F.leaky_relu(x, a.get("alpha", 0.01)),
    "Mul": lambda a, x, y: x * y,
    "PRelu": lambda a, x, slope: F.prelu(x, slope.flatten().to(x.dtype)),
    "ReduceSum": lambda a, x, axes=None: x.sum(axes or a["axes"], keepdim=bool(a.get("keepdims", 1))),
    "Relu": lambda a, x: F.relu(x),
}


def _constant(tensor: onnx.TensorProto) -> Tensor | list[int]:
    values = numpy_helper.to_array(tensor)
    return torch.tensor(values).float() if values.dtype.kind == "f" else values.tolist()


class OnnxNetwork(nn.Module):
    """Faces in [-1, 1] to the model's unit embeddings, followed by its last feature maps at 14 and 7 px."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        model = onnx.load(path)
        graph = model.graph
        constants = {tensor.name: _constant(tensor) for tensor in graph.initializer}
        self.steps = []
        for node in graph.node:
            attributes = {one.name: helper.get_attribute_value(one) for one in node.attribute}
            if node.op_type not in _OPERATORS or attributes.get("auto_pad", b"").startswith(b"SAME"):
                raise ModelError(
                    f"{path} has a {node.op_type} layer that embinv cannot run in torch. "
                    "Give another teacher, or train an embedder without --heavy and an inverter without --teacher."
                )
            operator, inputs = partial(_OPERATORS[node.op_type], attributes), [name for name in node.input if name]
            if all(name in constants for name in inputs):
                constants[node.output[0]] = operator(*(constants[name] for name in inputs))
            else:
                self.steps.append((operator, inputs, node.output[0]))
        self.lists = {name: value for name, value in constants.items() if not isinstance(value, Tensor)}
        self.names = [name for name in constants if name not in self.lists]
        self.weights = nn.ParameterList(constants[name] for name in self.names).requires_grad_(False)
        self.input = next(one.name for one in graph.input if one.name not in constants)
        self.outputs = [graph.output[0].name, *last_maps(model)]

    def forward(self, faces: Tensor) -> list[Tensor]:
        values: dict[str, Any] = {**self.lists, **dict(zip(self.names, self.weights, strict=True)), self.input: faces}
        for operator, inputs, output in self.steps:
            values[output] = operator(*[values[name] for name in inputs])
        embeddings, *maps = [values[name] for name in self.outputs]
        return [F.normalize(embeddings.flatten(1).float()), *maps]
