"""Expected values are those of Transformers in float32, on the first 5.5 s of the sample."""

import json
import shutil

import numpy as np
import pytest

from quiparle.asr.whisper.checkpoint import Checkpoint
from quiparle.asr.whisper.graph import quantise
from quiparle.asr.whisper.tokens import Tokens
from quiparle.asr.whisper.transformer import Decoder, Transformer, log_mel
from quiparle.core.arrays import softmax
from quiparle.core.errors import ModelError
from quiparle.core.options import Options
from quiparle.loader import Models
from quiparle.models.runtime import core

SAMPLES = 88_000
PREFIX = [50258, 50259, 50359, 50363]
TOKENS = [2205, 2446, 293, 2928, 13, 2692, 321, 1524, 257, 40743, 295, 5961, 490, 264, 2519, 281, 264, 3199]
LOG_PROBABILITIES = [-0.22, -0.06, -0.19, -0.01, -1.02, -0.03, -0.03, -0.01, -0.02, -0.07, 0, -0.01]


@pytest.mark.parametrize(
    ("bands", "expected"), [(80, [-0.102, 0.330, -0.159, -0.801]), (128, [-0.178, 0.322, 0.227, -0.788])]
)
def test_features_are_those_of_transformers(interview, bands, expected):
    features = log_mel(interview[0][:SAMPLES], bands)
    assert features[[0, 20, 40, -1], 100] == pytest.approx(expected, abs=0.01)


def test_text_is_cut_into_the_tokens_of_transformers(checkpoint):
    expected = (
        "430 1703 892 414 11 4922 752 15487 405 591 305 304 6522 74 11 26039 51 12 19 11 220 18413 31375"
    )
    tokens = Tokens(checkpoint).encode(" Phronsie, Éloïse Kowalczyk, GPT-4, 東京")
    assert " ".join(map(str, tokens)) == expected


def predictions(checkpoint, samples):
    transformer = Transformer(checkpoint, threads=1)
    transformer.encode_into([samples], audio := transformer.kv_cache(1500))
    decoder = Decoder(transformer, audio, [np.arange(1500)])
    decoder.prime([PREFIX[:-1]])
    logits = np.array([next(decoder.step([token]))[0] for token in PREFIX[-1:] + TOKENS[:-1]])
    return np.log(softmax(logits)[0])[np.arange(len(TOKENS)), TOKENS], logits.argmax(axis=1)


@pytest.mark.parametrize("processor", ["this", "arm"])
def test_predictions_are_those_of_transformers(checkpoint, interview, processor, tmp_path, monkeypatch):
    if processor == "arm":
        monkeypatch.setattr("quiparle.asr.whisper.graph.IS_X86", False)
        monkeypatch.setenv("QUIPARLE_CACHE", str(tmp_path))
    logs, tokens = predictions(checkpoint, interview[0][:SAMPLES])
    assert logs[:12] == pytest.approx(LOG_PROBABILITIES, abs=0.2)
    assert np.delete(tokens, 4).tolist() == TOKENS[:4] + TOKENS[5:]  # a comma is as likely as the full stop


def test_damaged_cache_is_made_again(checkpoint, interview, tmp_path, monkeypatch):
    monkeypatch.setenv("QUIPARLE_CACHE", str(tmp_path))
    Transformer(checkpoint, threads=1)
    (folder,) = tmp_path.glob("whisper/*/*")
    (folder / "stem").write_bytes(b"")
    blob = (folder / "encoder-1").read_bytes()
    (folder / "encoder-1").write_bytes(blob[:500_000] + bytes(500_000) + blob[1_000_000:])
    logs, _ = predictions(checkpoint, interview[0][:SAMPLES])
    assert logs[:12] == pytest.approx(LOG_PROBABILITIES, abs=0.2)


def test_second_start_compiles_nothing(checkpoint, monkeypatch):
    Transformer(checkpoint, threads=1)
    monkeypatch.setattr(type(core()), "compile_model", lambda *_: pytest.fail("compiled again"))
    Transformer(checkpoint, threads=2)


def test_size_alone_names_the_original_checkpoint(checkpoint):
    assert Checkpoint.named("tiny").files == checkpoint.files


def test_neighbouring_products_fit_in_16_bits():
    integers, _ = quantise(np.random.default_rng(0).normal(1, 1, (300, 64)).astype(np.float32))
    assert 255 * np.abs(integers.reshape(-1, 2).sum(axis=1)).max() < 2**15


def save(path, tensors, storage):
    header, data = {}, bytearray()
    for name, values in tensors.items():
        bits = (
            values.astype("<f2") if storage == "F16" else ((values.view("<u4") + 0x8000) >> 16).astype("<u2")
        )
        header[name] = {
            "dtype": storage,
            "shape": values.shape,
            "data_offsets": [len(data), len(data) + bits.nbytes],
        }
        data += bits.tobytes()
    text = json.dumps(header).encode()
    path.write_bytes(len(text).to_bytes(8, "little") + text + data)


def test_fine_tune_in_half_precision_shards_without_tokenizer_or_alignment_heads(
    checkpoint, interview, tmp_path, monkeypatch
):
    monkeypatch.setenv("QUIPARLE_CACHE", str(tmp_path / "cache"))
    shutil.copy(checkpoint.source.require("config.json"), tmp_path)
    shards = {name: name.partition(".")[0] for name in checkpoint._tensors}
    for shard, storage in ("encoder", "F16"), ("decoder", "BF16"):
        save(tmp_path / shard, {name: checkpoint[name] for name in shards if shards[name] == shard}, storage)
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    copy = Checkpoint.named(str(tmp_path))
    assert predictions(copy, interview[0][:SAMPLES])[0][:12] == pytest.approx(LOG_PROBABILITIES, abs=0.3)
    assert Tokens(copy).spell(TOKENS[1]) == b" morning"


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "has no config.json"),
        ({"config.json": "{"}, "config.json cannot be read"),
        ({"config.json": '{"model_type": "bert"}'}, "not a Whisper model"),
        ({"config.json": '{"model_type": "whisper"}'}, "has no model.safetensors"),
        ({"config.json": '{"model_type": "whisper"}', "model.safetensors": "version 1"}, "not a safetensors"),
    ],
)
def test_folder_that_is_no_whisper_is_refused_with_the_cause(tmp_path, files, message):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(ModelError, match=message):
        _ = Models(Options(model=str(tmp_path), threads=1)).recogniser


@pytest.mark.parametrize("name", ["smal", "", "/no/such/folder", "./models/whisper"])
def test_name_that_is_neither_a_folder_nor_on_the_hub_is_refused(name):
    with pytest.raises(ModelError, match="openai/whisper-small"):
        _ = Models(Options(model=name, threads=1)).recogniser
