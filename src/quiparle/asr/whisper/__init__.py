"""Whisper, run by OpenVINO straight from a Transformers checkpoint."""
