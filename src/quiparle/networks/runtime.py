"""OpenVINO, imported without its telemetry. No other module imports it directly."""

import os
import sys
from functools import cache
from typing import Any

import numpy as np

# The package imports its model converter, which reports the import over the network. It does
# without the converter when that import fails, and a None entry makes it fail.
_CONVERTER = "openvino.tools.ovc"
_blocked = sys.modules.setdefault(_CONVERTER, None) is None  # type: ignore[arg-type]
import openvino as ov  # noqa: E402
import openvino.opset13 as ops  # noqa: E402

if _blocked:
    del sys.modules[_CONVERTER]

# The bindings build their tables of NumPy types on first use, and two threads that get there together
# wait for each other for ever. So the first use is here, under the import lock.
ov.Type(ov.Tensor(np.zeros(1, np.float32)).data.dtype).to_dtype()

__all__ = ["compiler", "core", "ops", "ov"]


@cache
def core() -> Any:
    runtime = ov.Core()
    if os.environ.get("QUIPARLE_BF16") == "0":
        runtime.set_property("CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    return runtime


def compiler() -> tuple[str, ...]:
    """All that a compiled network depends on besides its graph."""
    traits = "FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES", "INFERENCE_PRECISION_HINT"
    return ov.__version__, *(str(core().get_property("CPU", trait)) for trait in traits)
