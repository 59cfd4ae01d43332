import kaldi_native_fbank as knf
import numpy as np
import pytest

from quiparle.audio.decode import read_audio
from quiparle.audio.features import FLOOR, Spectrogram, filter_bank


@pytest.fixture(scope="module")
def speech(sample):
    return read_audio(sample, end=6)


def test_the_filter_bank_is_kaldis(speech):
    options = knf.FbankOptions()
    options.frame_opts.dither, options.mel_opts.num_bins = 0, 80
    reference = knf.OnlineFbank(options)
    reference.accept_waveform(16_000, (speech + 0.01).tolist())
    expected = np.stack([reference.get_frame(frame) for frame in range(reference.num_frames_ready)])
    assert np.maximum(filter_bank(speech + 0.01), FLOOR) == pytest.approx(expected, abs=0.02)


def test_a_spectrogram_does_not_depend_on_loudness(speech):
    loud, quiet = Spectrogram.of(speech), Spectrogram.of(speech / 1000)
    assert len(loud) == 600
    assert np.abs(loud[:] - quiet[:]).mean() < 0.01
