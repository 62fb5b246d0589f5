"""Envelope analysis with VMD's modes as its bands, in place of the filter bank. All else is the product's."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from benchmarks.envelope_rigs import Piece
from qdvmd import vmd
from qdvmd.dsp.envelope.segment import Machine
from qdvmd.dsp.envelope.spectra import Band, tapered_spectrum
from qdvmd.dsp.envelope.whitening import Complexes
from qdvmd.dsp.samples import standardise

_MODES = 6
_ITERATIONS = 60
_LEAST_GAIN = 0.25  # of a mode's filter, at the edges of its band


@dataclass(frozen=True)
class _ModalMachine(Machine):
    alpha: float
    raw: Complexes | None

    def split(self, white: Complexes, bin_hz: float) -> list[Band]:
        """Each mode's own filter, laid over the whitened spectrum so that tones are dealt with alike."""
        signal = fft.irfft(white if self.raw is None else self.raw)
        centres = vmd(signal, _MODES, self.alpha, max_iterations=_ITERATIONS).center_frequencies
        frequencies = np.arange(len(white)) * bin_hz / self.sample_rate_hz
        bank = []
        for centre in centres:
            gains = 1 / (1 + self.alpha * (frequencies - centre) ** 2)
            inside = np.flatnonzero(gains >= _LEAST_GAIN)
            bins = white[inside] * gains[inside] / np.sqrt(np.mean(gains[inside] ** 2))
            bank.append(Band(int(inside[0]), bins.astype(np.complex64)))
        return bank


def fault_from_modes(piece: Piece, *, alpha: float, of_whitened: bool) -> str | None:
    signal = standardise(piece.samples[np.newaxis])[0][0]
    raw = None if of_whitened else tapered_spectrum(signal)[0]
    return _ModalMachine(piece.sample_rate_hz, piece.rpm / 60, piece.orders, alpha, raw).examine(signal).fault
