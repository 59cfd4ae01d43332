"""OpenVINO, imported without its telemetry. No other module imports it directly."""

import sys
from functools import cache
from typing import Any

# The package imports its model converter, which reports the import over the network. It does
# without the converter when that import fails, and a None entry makes it fail.
_CONVERTER = "openvino.tools.ovc"
_blocked = sys.modules.setdefault(_CONVERTER, None) is None  # type: ignore[arg-type]
import openvino as ov  # noqa: E402
import openvino.opset13 as ops  # noqa: E402

if _blocked:
    del sys.modules[_CONVERTER]

__all__ = ["core", "ops", "ov"]


@cache
def core() -> Any:
    return ov.Core()
