"""Whisper's features, encoder and decoder: compiled stages, joined by attention."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from quiparle.asr.whisper.checkpoint import FRAME_SAMPLES, FRAMES, Checkpoint
from quiparle.asr.whisper.kv_cache import KVCache
from quiparle.asr.whisper.stages import Stages
from quiparle.audio.features import FRAME_LENGTH, HOP, slaney_filters
from quiparle.core.arrays import Floats, Ints
from quiparle.core.errors import ModelError

_TAPER = np.hanning(FRAME_LENGTH + 1)[:-1].astype(np.float32)


def log_mel(samples: Floats, bins: int) -> Floats:
    """Features [bin, frame], 10 ms apart, over a range of 80 dB."""
    windows = sliding_window_view(np.pad(samples, FRAME_LENGTH // 2, "reflect"), FRAME_LENGTH)[:-1:HOP]
    spectrum = np.fft.rfft(windows * _TAPER, norm="forward") * FRAME_LENGTH
    energies = np.einsum("fb,tf->bt", slaney_filters(bins), spectrum.real**2 + spectrum.imag**2)
    logs = np.log10(np.maximum(energies, 1e-10))
    return (np.maximum(logs, logs.max() - 8) + 4) / 4


_TOKENS_AT_ONCE = 32
_USUAL_TOKENS = 80


def _alignment_weights(checkpoint: Checkpoint) -> Floats:
    """The share [layer, head] of each head in timing words. Unless the model says, the upper half's."""
    weights = np.zeros((checkpoint.layers("decoder"), checkpoint.heads), np.float32)
    try:
        for layer, head in checkpoint.settings.get("alignment_heads") or ():
            if layer < len(weights):  # distilled models list their teacher's
                weights[layer, head] = 1
    except (IndexError, TypeError, ValueError) as error:
        name = checkpoint.source.name
        raise ModelError(
            f"{name} has wrong alignment_heads in generation_config.json; remove them"
        ) from error
    if not weights.any():
        weights[len(weights) // 2 :] = 1
    return weights / weights.sum()


class Transformer:
    def __init__(self, checkpoint: Checkpoint, threads: int) -> None:
        self.checkpoint = checkpoint
        self.head_weights = _alignment_weights(checkpoint)
        self.stages = Stages(checkpoint, threads)
        # The same threads throughout: each new one would leave freed arrays in another of malloc's arenas.
        self.pool = ThreadPoolExecutor(self.stages.workers)
        self.token_positions = checkpoint["decoder.embed_positions.weight"]
        self._frame_positions = checkpoint["encoder.embed_positions.weight"]

    def kv_cache(self, positions: int) -> KVCache:
        return KVCache(len(self.head_weights), self.checkpoint.heads, positions)

    def encode(self, samples: Floats) -> Floats:
        """States [frame, feature] of one window."""
        window = np.pad(samples, (0, FRAMES * FRAME_SAMPLES - len(samples)))
        features = log_mel(window, self.checkpoint.mel_bins)[None]
        states = self.stages.stem(features)[0][0] + self._frame_positions
        outputs = [*self.stages.encoder[0](states), states]
        for stage in self.stages.encoder[1:]:
            projections, states = outputs
            outputs = stage(states, *self.stages.attention(projections))
        return outputs[0]

    def encode_into(self, windows: Sequence[Floats], audio: KVCache) -> None:
        """Put in `audio`, which must have room, what the decoder needs of each window in turn."""

        def store(index: int) -> None:
            states = self.encode(windows[index])
            for layer, stage in enumerate(self.stages.audio):
                audio.store(layer, FRAMES * index, *stage(states))

        list(self.pool.map(store, range(len(windows))))


class Decoder:
    """Several texts written side by side, each attending to its own `frames` of the audio."""

    def __init__(self, transformer: Transformer, audio: KVCache, frames: Sequence[Ints]) -> None:
        self._transformer, self._audio = transformer, audio
        self._frame_counts = np.array([len(own) for own in frames])
        self._frames = np.zeros((len(frames), self._frame_counts.max()), np.int32)
        for row, own in zip(self._frames, frames, strict=True):
            row[: len(own)] = own
        self._text = transformer.kv_cache(_USUAL_TOKENS * len(frames))
        self._stored = 0
        self._positions = np.zeros((len(frames), len(transformer.token_positions)), np.int32)
        self._lengths = np.zeros(len(frames), int)

    def prime(self, prefixes: Sequence[Sequence[int]]) -> None:
        """Begin every text with tokens whose predictions are of no use."""
        texts = [text for text, prefix in enumerate(prefixes) for _ in prefix]
        tokens = [token for prefix in prefixes for token in prefix]
        for first in range(0, len(tokens), _TOKENS_AT_ONCE):
            part = slice(first, first + _TOKENS_AT_ONCE)
            self._advance(texts[part], tokens[part])

    def keep(self, texts: list[int]) -> None:
        """Go on with those texts alone, in that order. One listed twice branches."""
        self._frames, self._frame_counts = self._frames[texts], self._frame_counts[texts]
        self._positions, self._lengths = self._positions[texts], self._lengths[texts]

    def step(self, tokens: Sequence[int]) -> Iterator[tuple[Floats, Floats]]:
        """Add a token to each text. Gives for each the logits of the next, and its cross-attention."""
        for first in range(0, len(tokens), _TOKENS_AT_ONCE):
            part = slice(first, first + _TOKENS_AT_ONCE)
            states, attended, attention = self._advance(range(len(tokens))[part], tokens[part])
            yield from zip(self._transformer.stages.decoder[-1](states, attended)[0], attention, strict=True)

    def _advance(self, texts: Sequence[int], tokens: Sequence[int]) -> tuple[Floats, Floats, Floats]:
        transformer, first = self._transformer, self._stored
        lengths = np.empty(len(texts), int)
        for row, text in enumerate(texts):
            self._positions[text, self._lengths[text]] = first + row
            lengths[row] = self._lengths[text] = self._lengths[text] + 1
        self._stored += len(texts)
        rows = np.array(texts)
        positions, frames, frame_counts = self._positions[rows], self._frames[rows], self._frame_counts[rows]
        states = transformer.checkpoint.rows("decoder.embed_tokens.weight", tokens)
        states += transformer.token_positions[lengths - 1]
        attention = np.zeros(frames.shape, np.float32)
        (projections,) = transformer.stages.decoder[0](states)
        for layer, head_weights in enumerate(transformer.head_weights):
            self._text.store(layer, first, projections)
            attended, _ = self._text.attend(layer, projections, positions, lengths)
            queries, states = transformer.stages.cross[layer](states, attended)
            attended, cross = self._audio.attend(layer, queries, frames, frame_counts, head_weights)
            attention += cross
            if layer + 1 < len(transformer.head_weights):
                projections, states = transformer.stages.decoder[layer + 1](states, attended)
        return states, attended, attention
