"""What the recipes that need PyTorch (the `train` extra) share: the loop, and the export."""

import io
import warnings
from collections.abc import Callable
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from quiparle.audio.features import MEL_BINS
from quiparle.models.runtime import core


def start(threads: int) -> None:
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    torch.set_num_threads(threads)


def half_precision() -> Any:
    """A context that is twice as fast on a CPU that has bf16. On any other, it changes nothing."""
    return torch.autocast(
        "cpu", torch.bfloat16, enabled="BF16" in core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    )


def fit(
    network: nn.Module, loss: Callable[[], Tensor], steps: int, rate: float, progress: Callable[[float], None]
) -> None:
    """AdamW in one cycle up to that learning rate and down. `loss` draws its own batch."""
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=steps, pct_start=0.1)
    for step in range(steps):
        optimiser.zero_grad()
        loss().backward()
        optimiser.step()
        schedule.step()
        progress((step + 1) / steps)


def _halve(graph: Any) -> None:
    """Store the weights in 16 bits. The graph widens them again, once, when it is compiled."""
    for tensor in graph.initializer:
        if (values := onnx.numpy_helper.to_array(tensor)).ndim > 1 and values.dtype == "float32":
            name = tensor.name
            tensor.CopyFrom(onnx.numpy_helper.from_array(values.astype("float16"), f"{name}.half"))
            graph.node.insert(
                0, onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            )


def exported(network: nn.Module, frames: int, outputs: list[str], producer: str) -> bytes:
    """An ONNX file that takes log energies [crop, frame, bin], and begins with the name of its `producer`."""
    file = io.BytesIO()
    with warnings.catch_warnings():
        # The newer exporter would write the trainer's own file paths into the model.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network.eval(),
            (torch.zeros(1, frames, MEL_BINS),),
            file,
            input_names=["energies"],
            output_names=outputs,
            dynamic_axes={"energies": {0: "crops", 1: "frames"}},
            dynamo=False,
        )
    model = onnx.load_from_string(file.getvalue())
    model.producer_name = producer
    _halve(model.graph)
    return model.SerializeToString()
