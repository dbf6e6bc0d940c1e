"""An encoder and a codec together. Vectors of two spaces are never compared."""

import functools
import math
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from mnemule.palace.forks import ForkAware
from mnemule.palace.kernels.arrays import Floats
from mnemule.palace.query.cache import CACHE_MAX_QUERIES
from mnemule.palace.vectors.codecs import CODECS
from mnemule.palace.vectors.kmeans import unit

HOLOGRAM = "hologram"
DEFAULT_CODEC = "rabitq"
WITNESS_PROBES = 2
WITNESS_MAX_DISTANCE = 0.3  # A quantised model differs a little from one processor to another.
NOISE_MAX_COSINE = 0.9
CACHE_MAX_TEXTS = 2048


class EncoderError(Exception):
    """The encoder can't be loaded, has failed, or gave something other than vectors."""


class Encoder(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def is_quick(self) -> bool:
        """Whether a text is sure to take only a moment, so that a search may encode notes by itself."""

    def load(self) -> None:
        """Does the slow work that encoding needs, such as loading a model. A second call does nothing."""

    def encode(self, texts: Sequence[str], as_queries: bool) -> ArrayLike: ...


class Settings(NamedTuple):
    """What a store has chosen for its index."""

    encoder: Encoder | None = None  # Besides the hologram, which is always there.
    codec: str = DEFAULT_CODEC
    redundancy: bool = False
    lacking: "Lack | None" = None  # In place of an encoder.


class Lack(NamedTuple):
    """An encoder that a store has chosen, but that is not on this machine."""

    name: str
    problem: str


class FunctionEncoder(ForkAware):
    """A caller's function from a list of texts to as many vectors. It is never called from two threads at once."""

    is_quick = False

    def __init__(self, name: str, function: Callable[[list[str]], ArrayLike] | None, wait_seconds: float) -> None:
        self.name = name
        self._function = function
        self._wait_seconds = wait_seconds
        self.after_fork()
        self.watch_forks()

    def after_fork(self) -> None:
        self._busy = threading.Lock()
        self._next_in_line = threading.Lock()  # Without it, a long backlog would starve the queries.

    def load(self) -> None:
        if self._function is None:
            raise EncoderError(f"the store's encoder is {self.name}; pass it as `encoder=` to search by meaning")

    def encode(self, texts: Sequence[str], as_queries: bool) -> ArrayLike:
        assert self._function
        with self._next_in_line:
            if not self._busy.acquire(timeout=self._wait_seconds if as_queries else -1):
                raise TimeoutError(f"{self.name} is busy")
        try:
            return self._function(list(texts))
        except Exception as error:  # It is the caller's code, which may raise anything.
            raise EncoderError(f"{self.name} failed: {error!r}") from error
        finally:
            self._busy.release()


class Origin(NamedTuple):
    """What made a segment's vectors."""

    encoder: str
    codec: str
    witness: Floats  # The centre, then the vectors of the first probes. It tells apart two functions of one name.


class Space:
    def __init__(self, encoder: Encoder, codec: str, earlier: Sequence[Origin] = ()) -> None:
        """Measures an encoder on the probes. If it made one of the `earlier` origins, most of that is spared."""
        self._encoder = encoder
        witness = _same_witness(encoder, earlier)
        if witness is None:
            witness = _new_witness(encoder)
        centre = witness[0]
        self.noise = min(_common_cosine(centre), NOISE_MAX_COSINE)
        self.codec = CODECS[codec](centre)
        # A cached search that is read further must rank by the same vector, whatever the encoder would say now.
        self.query_vector = functools.lru_cache(2 * CACHE_MAX_QUERIES)(lambda text: self.vectors([text], True)[0])
        self._text_vector = functools.lru_cache(CACHE_MAX_TEXTS)(lambda text: self.vectors([text])[0])
        self.origin = Origin(encoder.name, codec, witness)

    def made(self, origin: Origin) -> bool:
        """Whether vectors of this origin came from this space's encoder and codec."""
        ours, theirs = self.origin.witness, origin.witness
        same_kind = origin[:2] == self.origin[:2] and ours.shape == theirs.shape
        return same_kind and bool(np.linalg.norm(ours - theirs, axis=1).max() <= WITNESS_MAX_DISTANCE)

    def above_noise(self, cosines: Floats) -> Floats:
        """Rescales cosines so that unrelated texts have 0 and equal ones 1, whatever the model."""
        return (cosines - np.float32(self.noise)) / np.float32(1 - self.noise)

    def cosine_at(self, share: float) -> float:
        """Returns the cosine that lies this share of the way from that of unrelated texts to 1."""
        return self.noise + share * (1 - self.noise)

    def cached_vectors(self, texts: Sequence[str]) -> Floats:
        """Returns the vectors of a few texts, and remembers them for the next call."""
        return np.stack(list(map(self._text_vector, texts))) if texts else self.origin.witness[:0]

    def vectors(self, texts: Sequence[str], as_queries: bool = False) -> Floats:
        found = _vectors(self._encoder, texts, as_queries)
        expected = self.origin.witness.shape[1]
        if found.shape[1] != expected:
            raise EncoderError(f"{self._encoder.name} gave {found.shape[1]} dimensions, after {expected} before")
        return found


def _new_witness(encoder: Encoder) -> Floats:
    """Encodes all the probes, and returns their centre and the vectors of the first ones."""
    probes = _vectors(encoder, _probe_texts(), False)
    mean = probes.mean(axis=0)
    # The mean cosine of two different probes is the squared length that the mean of all texts would have.
    mean_square = float((probes**2).sum(axis=1).mean())
    common = max(0.0, (len(probes) * float(mean @ mean) - mean_square) / (len(probes) - 1))
    centre = mean * np.float32(common / (float(mean @ mean) or 1))
    return np.vstack([centre, probes[:WITNESS_PROBES]])


def _same_witness(encoder: Encoder, earlier: Sequence[Origin]) -> Floats | None:
    """Returns an earlier witness whose first probes this encoder repeats bit for bit, as it then would the others."""
    witnesses = [origin.witness for origin in earlier if origin.encoder == encoder.name]
    if not witnesses:
        return None
    probes = _vectors(encoder, _probe_texts()[:WITNESS_PROBES], False)
    # It is copied, since a segment's arrays are mapped from a file that may be removed.
    return next((witness.copy() for witness in witnesses if np.array_equal(witness[1:], probes)), None)


def _common_cosine(centre: Floats) -> float:
    """Returns the mean cosine of two different probes, from the centre that `_new_witness` made of them.

    For n unit vectors with a mean cosine c, the centre's squared length is n c² / ((n - 1) c + 1). This solves for c.
    """
    count, square = len(_probe_texts()), float(centre @ centre)
    linear = (count - 1) * square
    return (linear + math.sqrt(linear**2 + 4 * count * square)) / (2 * count)


def _vectors(encoder: Encoder, texts: Sequence[str], as_queries: bool) -> Floats:
    """Returns the encoder's vectors for the texts, checked and scaled to length 1."""
    given = encoder.encode(texts, as_queries)
    try:
        found = np.asarray(given, np.float32)
    except (TypeError, ValueError) as error:
        raise EncoderError(f"{encoder.name} must return one vector of numbers for each text: {error}") from error
    if found.ndim != 2 or len(found) != len(texts) or not found.size:
        raise EncoderError(f"{encoder.name} must return one vector for each of {len(texts)} texts, not {found.shape}")
    if not np.isfinite(found).all():
        raise EncoderError(f"{encoder.name} returned a value that is not a finite number")
    return unit(found)


def _probe_texts() -> list[str]:
    lines = Path(__file__).with_name("probes.txt").read_text(encoding="utf-8").splitlines()
    return [line for line in lines if not line.startswith("#")]
