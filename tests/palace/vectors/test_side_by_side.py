"""While a caller waits for all vectors, a model encodes two batches at a time."""

import threading
import zlib

import numpy as np
import pytest

from mnemule import MnemuleError
from mnemule.palace.segments import container
from mnemule.palace.vectors import backlog, space, vector_segment


def embed(texts):
    return [np.random.default_rng(zlib.crc32(text.encode())).standard_normal(64) for text in texts]


def fill(memory, count):
    memory.add([f"note {number} of a long backlog" for number in range(count)], user_id="u", infer=False)
    memory.reindex(pending_only=True)


@pytest.fixture
def quick(monkeypatch):
    monkeypatch.setattr(space.FunctionEncoder, "is_quick", True)
    monkeypatch.setattr(backlog.os, "cpu_count", lambda: 2)
    monkeypatch.setattr(backlog, "PAUSE_SECONDS", 60)  # So that the work starts only when it is waited for.


def is_helper():
    return threading.current_thread().name == "mnemule-encoder-helper"


def codes_by_version(tmp_path):
    segments = [vector_segment.decode(container.read(path)) for path in (tmp_path / "a/index/vectors").glob("*.seg")]
    return {v: code.tobytes() for s in segments for v, code in zip(s.versions, s.block.codes, strict=True)}


@pytest.mark.parametrize("helper_fails", [False, True])
def test_each_note_gets_the_vector_that_one_thread_gives_it(node, tmp_path, monkeypatch, quick, helper_fails):
    helped = []

    def encoder(texts):
        helped.append(is_helper())
        if is_helper() and helper_fails:
            raise ValueError("out of luck")
        return embed(texts)

    a = node("a", encoder=encoder)
    fill(a, 200)
    assert any(helped)
    together = codes_by_version(tmp_path)
    monkeypatch.setattr(backlog.os, "cpu_count", lambda: 1)
    for path in (tmp_path / "a/index/vectors").glob("*.seg"):
        path.unlink()
    helped.clear()
    a.reindex()
    assert not any(helped)
    assert len(together) == 200
    assert codes_by_version(tmp_path) == together


def test_a_batch_that_cannot_be_encoded_is_reported(node, quick):
    def encoder(texts):
        if any(text.startswith("note 199") for text in texts):
            raise ValueError("out of luck")
        return embed(texts)

    with pytest.raises(MnemuleError, match="out of luck"):
        fill(node("a", encoder=encoder), 200)
