"""Whisper's layers as OpenVINO operators.

The transformer is cut at each attention. What lies between two cuts, a *stage*, treats every row
(a frame or a token) alone, so that it takes any number of rows of any number of utterances:

    states, attended ──stage──> states, queries ──attention──> attended ──stage──> ...
"""

import platform
from collections.abc import Sequence
from typing import Any

import numpy as np

from quiparle.asr.whisper.checkpoint import FRAMES, HEAD_SIZE, Checkpoint
from quiparle.core.arrays import Floats, Ints
from quiparle.models.runtime import ops, ov

Node = Any
IS_X86 = platform.machine().lower() in {"x86_64", "amd64"}
_GELU_DIP = 0.17  # how far below zero it goes


def quantise(weights: Floats) -> tuple[Ints, Floats]:
    """8-bit weights [output, input] and a scale for each output.

    Without VNNI a processor adds neighbouring products in 16 bits. Those cannot overflow so long as
    no two neighbouring weights add up to more than 128.
    """
    integers = np.empty(weights.shape, np.int8)
    scales = np.empty(len(weights), np.float32)
    for first in range(0, len(weights), 256):
        part = slice(first, first + 256)
        rows = weights[part]
        peaks = np.maximum(np.abs(rows).max(1), np.abs(rows[:, ::2] + rows[:, 1::2]).max(1))
        scales[part] = np.maximum(peaks, 1e-20) / 127
        integers[part] = np.rint(rows / scales[part, None])
    return integers, scales


def _floats(values: Floats | float) -> Node:
    return ops.constant(np.asarray(values, np.float32))


def _ints(*values: int) -> Node:
    return ops.constant(np.array(values, np.int64))


def _per_channel(values: Floats) -> Node:
    return _floats(values.reshape(1, -1, 1, 1))


def _channels_first(rows: Node) -> Node:
    return ops.transpose(ops.unsqueeze(rows, _ints(0, 1)), _ints(0, 3, 1, 2))


def _channels_last(columns: Node) -> Node:
    return ops.squeeze(ops.transpose(columns, _ints(0, 2, 3, 1)), _ints(0, 1))


def _convolve(columns: Node, kernel: Node) -> Node:
    return ops.convolution(columns, kernel, [1, 1], [0, 0], [0, 0], [1, 1])


def _linear(columns: Node, weights: Floats, bias: Floats, *, after_gelu: bool = False) -> Node:
    """`weights @ column + bias` in 8 bits, each column on a scale of its own.

    It is written as a 1×1 convolution, which with AVX2 runs twice as fast as the same matrix product.
    """
    integers, scales = quantise(weights)
    if not IS_X86:  # OpenVINO has few integer kernels for other processors: only the weights are in 8 bits
        matrix = ops.multiply(ops.convert(ops.constant(integers), "f32"), _floats(scales[:, None]))
        return _channels_first(
            ops.add(ops.matmul(_channels_last(columns), matrix, False, True), _floats(bias))
        )
    # Zero has a level of its own, since most activations are zero and their errors would all add up.
    zero = 32 if after_gelu else 128
    top = 255 - zero
    peaks = ops.reduce_max(columns if after_gelu else ops.abs(columns), _ints(1), True)
    peaks = ops.maximum(peaks, _floats(_GELU_DIP * top / zero if after_gelu else 1e-6))
    scaled = ops.multiply(columns, ops.divide(_floats(top), peaks))
    levels = ops.fake_quantize(scaled, _floats(-zero), _floats(top), _floats(0), _floats(255), 256)
    kernel = ops.convert(ops.constant(integers[:, :, None, None]), "f32")
    products = _convolve(levels, ops.multiply(kernel, _floats(scales.reshape(-1, 1, 1, 1) / top)))
    products = ops.add(products, _per_channel(-zero * integers.sum(1) * scales / top))
    return ops.add(ops.multiply(products, peaks), _per_channel(bias))


class Layers:
    """Builds the stages of one checkpoint."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._weights = checkpoint

    def stem(self) -> Any:
        """Features [1, bin, frame] to states [1, frame / 2, feature], without their positions."""
        features = states = ops.parameter([1, self._weights.mel_bins, 2 * FRAMES], np.float32)
        for stride in (1, 2):
            kernel, bias = self._affine([f"encoder.conv{stride}"])
            states = ops.convolution(states, _floats(kernel), [stride], [1], [1], [1])
            states = ops.gelu(ops.add(states, _floats(bias[None, :, None])), "erf")
        return ov.Model([ops.transpose(states, _ints(0, 2, 1))], [features])

    def attention(self) -> Any:
        """The encoder's attention: queries, keys and values side by side, to what each frame attends to."""
        projections = ops.parameter([FRAMES, 3 * self._weights.width], np.float32)
        by_head = _ints(1, -1, self._weights.heads, HEAD_SIZE)
        query, key, value = (
            ops.transpose(ops.reshape(part, by_head, False), _ints(0, 2, 1, 3))
            for part in ops.split(projections, 1, 3).outputs()
        )
        attended = ops.matmul(ops.softmax(ops.matmul(query, key, False, True), 3), value, False, False)
        attended = ops.transpose(attended, _ints(0, 2, 1, 3))
        return ov.Model([ops.reshape(attended, _ints(-1, self._weights.width), False)], [projections])

    def before_self_attention(self, half: str, layer: int) -> Any:
        """Finishes the layer before, and gives this one's queries, keys and values.

        Past the last layer it gives instead the encoder's states alone or the decoder's logits.
        """
        inputs = [self._rows() for _ in range(2 if layer else 1)]
        states = inputs[0]
        if layer:
            before = f"{half}.layers.{layer - 1}"
            attention = "self_attn" if half == "encoder" else "encoder_attn"
            states = ops.add(states, self._output(inputs[1], f"{before}.{attention}"))
            states = ops.add(states, self._feed_forward(states, before))
        if layer < self._weights.layers(half):
            name = f"{half}.layers.{layer}.self_attn"
            parts = [f"{name}.{part}_proj" for part in "qkv"]
            output = _channels_last(self._normalised_linear(states, f"{name}_layer_norm", parts))
        elif half == "decoder":
            table = "proj_out" if "proj_out.weight" in self._weights else "decoder.embed_tokens"
            output = _channels_last(self._normalised_linear(states, "decoder.layer_norm", [table]))
        else:
            return ov.Model([states], inputs)
        return ov.Model([output, states] if layer else [output], inputs)

    def before_cross_attention(self, layer: int) -> Any:
        """Finishes a decoder layer's self-attention, and gives its queries to the audio."""
        inputs = [self._rows(), self._rows()]
        name = f"decoder.layers.{layer}"
        states = ops.add(inputs[0], self._output(inputs[1], f"{name}.self_attn"))
        norm, parts = f"{name}.encoder_attn_layer_norm", [f"{name}.encoder_attn.q_proj"]
        return ov.Model([_channels_last(self._normalised_linear(states, norm, parts)), states], inputs)

    def audio_projection(self, layer: int) -> Any:
        """The encoder's last states to the keys and values that one decoder layer attends to."""
        states = self._rows()
        parts = [f"decoder.layers.{layer}.encoder_attn.{part}_proj" for part in "kv"]
        return ov.Model(
            [_channels_last(self._normalised_linear(states, "encoder.layer_norm", parts))], [states]
        )

    def _rows(self) -> Node:
        return ops.parameter([-1, self._weights.width], np.float32)

    def _affine(self, names: Sequence[str]) -> tuple[Floats, Floats]:
        """The weights and biases of several layers as one. Queries come with attention's scale."""
        weights, biases = [], []
        for name in names:
            weights.append(self._weights[f"{name}.weight"])
            has_bias = f"{name}.bias" in self._weights
            biases.append(
                self._weights[f"{name}.bias"] if has_bias else np.zeros(len(weights[-1]), np.float32)
            )
            if name.endswith("q_proj"):
                weights[-1] *= HEAD_SIZE**-0.5
                biases[-1] *= HEAD_SIZE**-0.5
        return np.concatenate(weights) if len(names) > 1 else weights[0], np.concatenate(biases)

    def _normalised_linear(self, rows: Node, norm: str, names: Sequence[str]) -> Node:
        gain, offset = self._affine([norm])
        weights, bias = self._affine(names)
        bias = bias + weights @ offset
        # A few features are far larger than the rest. Inputs and weights share each feature's size
        # equally, which halves the rounding error.
        sizes = np.sqrt(np.einsum("oi,oi->i", weights, weights) / len(weights))
        balance = np.sqrt(np.abs(gain) * sizes) + np.float32(1e-6)
        weights *= gain / balance
        standard = ops.mvn(rows, _ints(1), True, 1e-5, "inside_sqrt")
        return _linear(_channels_first(ops.multiply(standard, _floats(balance))), weights, bias)

    def _output(self, attended: Node, attention: str) -> Node:
        return _channels_last(_linear(_channels_first(attended), *self._affine([f"{attention}.out_proj"])))

    def _feed_forward(self, rows: Node, layer: str) -> Node:
        hidden = ops.gelu(self._normalised_linear(rows, f"{layer}.final_layer_norm", [f"{layer}.fc1"]), "erf")
        return _channels_last(_linear(hidden, *self._affine([f"{layer}.fc2"]), after_gelu=True))
