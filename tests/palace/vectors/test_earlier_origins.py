"""A space that is made with the help of stored vectors is the one that would be made without."""

import zlib

import numpy as np
import pytest

from mnemule.palace.vectors.space import WITNESS_PROBES, Space


class Counting:
    name = "counting"
    is_quick = True

    def __init__(self, shared):
        self.shared = shared
        self.given = []

    def encode(self, texts, as_queries):
        vectors = [np.random.default_rng(zlib.crc32(text.encode())).normal(self.shared, size=64) for text in texts]
        self.given += vectors
        return vectors


@pytest.mark.parametrize("shared", [0.2, 0.5, 2])
def test_noise_is_the_mean_cosine_of_different_probes(shared):
    encoder = Counting(shared)
    space = Space(encoder, "rabitq")
    units = np.array([vector / np.linalg.norm(vector) for vector in encoder.given])
    cosines = (units @ units.T)[np.triu_indices(len(units), 1)]
    assert space.noise == pytest.approx(cosines.mean(), abs=1e-5)


def test_the_same_encoder_runs_only_the_first_probes():
    first, encoder = Space(Counting(0.5), "rabitq"), Counting(0.5)
    again = Space(encoder, "rabitq", [first.origin])
    assert len(encoder.given) == WITNESS_PROBES
    assert again.noise == first.noise
    assert np.array_equal(again.origin.witness, first.origin.witness)


def test_an_encoder_that_differs_a_little_is_measured_afresh():
    other = Space(Counting(0.501), "rabitq")
    helped, alone = Space(Counting(0.5), "rabitq", [other.origin]), Space(Counting(0.5), "rabitq")
    assert np.array_equal(helped.origin.witness, alone.origin.witness)
