"""Whisper's tokens: byte pairs for text, and marks for the task, the language and the time."""

import re

from quiparle.asr.whisper.checkpoint import Checkpoint, Repository
from quiparle.core.errors import ModelError

# Many fine-tunes are published without a tokenizer, having kept that of the original.
_ORIGINALS = {51864: "openai/whisper-tiny.en", 51865: "openai/whisper-tiny", 51866: "openai/whisper-large-v3"}
_SMALLEST_MULTILINGUAL = 51865

# A tokenizer's file spells each byte as one visible character.
_VISIBLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_TO_LATIN1 = {256 + rank: byte for rank, byte in enumerate(sorted(set(range(256)) - set(_VISIBLE)))}
_TO_VISIBLE = {byte: code for code, byte in _TO_LATIN1.items()}
_RUNS = re.compile(r" ?[^\W\d_]+| ?\d+| ?(?:[^\s\w]|_)+|\s+")


def _numbers(source: Repository) -> dict[str, int]:
    if tokenizer := source.json("tokenizer.json"):
        return tokenizer["model"]["vocab"] | {
            mark["content"]: mark["id"] for mark in tokenizer["added_tokens"]
        }
    if text := source.json("vocab.json"):
        return text | source.json("added_tokens.json")
    return {}


class Tokens:
    def __init__(self, checkpoint: Checkpoint) -> None:
        size = checkpoint.vocabulary_size
        try:
            numbers = _numbers(checkpoint.source)
            if "<|notimestamps|>" not in numbers and size in _ORIGINALS:
                numbers = _numbers(Repository(_ORIGINALS[size]))
            self.end = numbers["<|endoftext|>"]
            self.start = numbers["<|startoftranscript|>"]
            self.context = numbers["<|startofprev|>"]
            self.transcribe = numbers["<|transcribe|>"]
            self.untimed = numbers["<|notimestamps|>"]
            languages = range(self.start + 1, numbers["<|translate|>"])
        except (LookupError, TypeError) as error:
            raise ModelError(
                f"{checkpoint.source.name} has no usable tokenizer; add its tokenizer.json"
            ) from error
        self.no_speech = self.untimed - 1
        self.first_time = self.untimed + 1
        multilingual = size >= _SMALLEST_MULTILINGUAL
        self._numbers = numbers
        self._spellings = {number: spelling for spelling, number in numbers.items()}
        self.languages = {self._spellings[number][2:-2]: number for number in languages if multilingual}

    def spell(self, token: int) -> bytes:
        return self._spellings.get(token, "").translate(_TO_LATIN1).encode("latin-1", "ignore")

    def encode(self, text: str) -> list[int]:
        """Tokens are numbered in the order in which their halves were merged, so the lowest merges first."""
        tokens = []
        for run in _RUNS.findall(text):
            parts = list(run.encode(errors="ignore").decode("latin-1").translate(_TO_VISIBLE))
            while merges := [
                (self._numbers[pair], index)
                for index in range(len(parts) - 1)
                if (pair := parts[index] + parts[index + 1]) in self._numbers
            ]:
                _, index = min(merges)
                parts[index : index + 2] = [parts[index] + parts[index + 1]]
            tokens += [self._numbers[part] for part in parts]
        return tokens

    def annotations(self) -> list[int]:
        """The tokens that begin notes such as [MUSIC] or ♪, for models that do not list them."""
        spellings = (space + mark for mark in "#()*<>[]{}♪" for space in ("", " "))
        return [tokens[0] for tokens in map(self.encode, spellings) if len(tokens) == 1]
