"""Networks to ONNX and back. The files keep torch's parameter names, so training can go on from them."""

import logging
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from onnxscript.optimizer import remove_unused_nodes
from torch import Tensor, nn

from embinv.errors import ModelError
from embinv.photo.geometry import SIZE
from embinv.training.networks import LENGTH, LIGHTS, EmbedderNetwork

_HALVE_FROM = 4096  # Tensors of at least this size are stored as float16, which halves the file.
_EMBEDDER_BITS, _INVERTER_BITS = 6, 5  # of float16's ten that the weights keep. The zeros cost a wheel nothing.


class _WithMask(nn.Module):
    keep: Tensor

    def __init__(self, embedder: EmbedderNetwork) -> None:
        super().__init__()
        self.embedder = embedder
        self.register_buffer("keep", torch.ones(1, LENGTH))

    def forward(self, faces: Tensor) -> Tensor:
        return self.embedder(faces, self.keep)


def trace(module: nn.Module, example: Tensor, names: tuple[str, str]) -> onnx.ModelProto:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            module.cpu().to(memory_format=torch.contiguous_format).eval(),  # type: ignore[call-overload]
            (example,),
            input_names=names[:1],
            output_names=names[1:],
            dynamic_shapes=({0: "n"},),
            opset_version=18,
            dynamo=True,
            optimize=False,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    # The exporter computes a bias of zeros for a convolution that has none, and onnxruntime then cannot fuse it.
    stored = {tensor.name for tensor in model.graph.initializer}
    for node in model.graph.node:
        if node.op_type in ("Conv", "ConvTranspose") and not stored.issuperset(node.input[2:]):
            del node.input[2:]
    remove_unused_nodes(model)
    graph = model.graph
    del graph.value_info[:]
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        del part.metadata_props[:]  # These hold stack traces with the trainer's file paths.
    return model


def _halve(model: onnx.ModelProto, *, bits: int) -> onnx.ModelProto:
    graph = model.graph
    for tensor in graph.initializer:
        values = numpy_helper.to_array(tensor)
        if values.dtype == np.float32 and values.size >= _HALVE_FROM:
            name, (fraction, exponent) = tensor.name, np.frexp(values)
            rounded = np.ldexp(np.ldexp(fraction, bits + 1).round(), exponent - bits - 1)
            tensor.CopyFrom(numpy_helper.from_array(rounded.astype(np.float16), f"{name}:half"))
            graph.node.insert(0, helper.make_node("Cast", [tensor.name], [name], to=TensorProto.FLOAT))
    return model


def export_embedder(embedder: EmbedderNetwork, path: Path) -> None:
    """Write the embedder. Its optional input `keep` takes dropout masks, (m, 512), for one face at a time."""
    model = trace(_WithMask(embedder), torch.zeros(2, 3, SIZE, SIZE), ("input", "embedding"))
    model = _halve(model, bits=_EMBEDDER_BITS)
    model.graph.input.append(helper.make_tensor_value_info("keep", TensorProto.FLOAT, ["masks", LENGTH]))
    model.graph.output[0].type.tensor_type.shape.dim[0].dim_param = "rows"
    onnx.save(model, path)


def export_inverter(inverter: nn.Module, path: Path, *, length: int) -> None:
    onnx.save(_halve(trace(inverter, torch.ones(2, length), ("embedding", "face")), bits=_INVERTER_BITS), path)


def read_weights(path: Path) -> dict[str, Tensor]:
    return {
        tensor.name.removesuffix(":half").removeprefix("embedder."): torch.tensor(numpy_helper.to_array(tensor)).float()
        for tensor in onnx.load(path, load_external_data=False).graph.initializer
    }


def load_weights(module: nn.Module, path: Path) -> None:
    """Fill `module` from a file that this module wrote."""
    weights = read_weights(path)
    if "conditioning.weight" in weights:  # Inverters up to 0.3 had one more input there, for a smeared border.
        weights["conditioning.weight"] = weights["conditioning.weight"][:, :LIGHTS]
    lacking = tuple(part for part in getattr(module, "additions", ()) if not any(n.startswith(part) for n in weights))
    wanted = {name: value for name, value in module.state_dict().items() if "num_batches" not in name}
    wanted = {name: value for name, value in wanted.items() if not name.startswith(lacking)}
    if any(name not in weights or weights[name].shape != value.shape for name, value in wanted.items()):
        raise ModelError(
            f"{path} holds another network than {type(module).__name__}, so training cannot start from it."
        )
    module.load_state_dict({name: weights[name] for name in wanted}, strict=False)
