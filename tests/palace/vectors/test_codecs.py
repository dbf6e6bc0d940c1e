import numpy as np
import pytest

from mnemule.palace.text.pieces import PIECE_MAX_BYTES, pieces
from mnemule.palace.vectors import codecs, pages, pq
from mnemule.palace.vectors.codecs import CODECS, Among
from mnemule.palace.vectors.kmeans import unit
from mnemule.palace.vectors.rabitq import rotation


def clustered(count, dimensions, seed=0):
    topics = np.random.default_rng(9).standard_normal((40, dimensions))
    chance = np.random.default_rng(seed)
    return unit(topics[chance.integers(0, 40, count)] + 0.8 * chance.standard_normal((count, dimensions)) + 0.3)


def best(codec, block, query, rows=None, count=10):
    total = len(block.codes)
    found, estimates = codec.searcher(query)(block, Among.of(np.arange(total) if rows is None else rows, total), count)
    return found[np.argsort(-estimates)[:count]]


@pytest.mark.parametrize(
    ("name", "dimensions", "code_bytes", "max_error"),
    [
        ("rabitq", 384, 96, 0.02),
        ("rabitq", 5, 96, 0.025),
        ("rabitq", 768, 96, 0.03),
        ("rabitq", 1024, 96, 0.04),
        ("binary", 384, 96, 0.03),
        ("int8", 384, 384, 0.001),
    ],
)
def test_estimates_are_unbiased_and_close(name, dimensions, code_bytes, max_error):
    vectors, queries = clustered(400, dimensions), clustered(20, dimensions, 1)
    codec = CODECS[name](vectors.mean(axis=0))
    block, errors = codec.encode(vectors), []
    for query in queries:
        rows, estimates = codec.searcher(query)(block, Among.of(np.arange(400), 400), 400)
        errors.append(estimates - vectors[rows] @ query)
    assert (block.codes.shape, block.factors[0].nbytes) == ((400, code_bytes), 8)
    assert np.std(errors) < max_error
    assert abs(np.mean(errors)) < max_error / 5
    assert np.std((codec.decode(block) - vectors) @ queries.T) < max_error


@pytest.mark.parametrize("name", CODECS)
@pytest.mark.parametrize("step", [1, 2, 9], ids=["all", "scanned in place", "copied out"])
def test_the_nearest_are_found_among_the_allowed_rows(name, step):
    vectors, rows = clustered(2000, 64), np.arange(0, 2000, step)
    codec = CODECS[name](np.zeros(64, np.float32))
    block = codec.encode(vectors)
    for row in rows[:10]:
        found = best(codec, block, vectors[row], rows)
        assert (found[0], len(found)) == (row, 10)
        assert set(found) <= set(rows)


@pytest.mark.parametrize("name", CODECS)
def test_a_vector_at_the_centre_is_harmless(name):
    centre = clustered(1, 8)
    codec = CODECS[name](centre[0])
    _, estimates = codec.searcher(centre[0])(codec.encode(centre), Among.of(np.arange(1), 1), 1)
    assert estimates == pytest.approx([1], abs=1e-5)


def test_pq_learns_eight_byte_codes_once_it_has_enough(monkeypatch):
    vectors, codec = clustered(1500, 64), CODECS["pq"](np.zeros(64, np.float32))
    staged = codec.encode(vectors)
    assert codec.finish(staged)[0] is staged
    monkeypatch.setattr(pq, "TRAINING_MIN_ROWS", 1000)
    block, _ = codec.finish(staged)
    assert block.codes.shape == (1500, 8)
    assert all(row in best(codec, block, vectors[row]) for row in range(20))


def test_pages_find_what_the_flat_scan_does_in_a_part_of_the_rows(monkeypatch):
    vectors, codec = clustered(6000, 64), CODECS["rabitq"](np.zeros(64, np.float32))
    flat = codec.encode(vectors)
    assert codec.finish(flat)[0].pages is None
    monkeypatch.setattr(codecs, "PAGED_MIN_ROWS", 1000)
    monkeypatch.setattr(pages, "READ_MIN_PAGES", 10)
    paged, order = codec.finish(flat)
    assert len(paged.pages.page_codes) > 40
    shared = [np.intersect1d(order[best(codec, paged, q)], best(codec, flat, q)) for q in clustered(30, 64, 1)]
    assert sum(map(len, shared)) >= 0.95 * 300


def test_the_rotation_keeps_lengths_and_is_the_same_everywhere():
    matrix = rotation(100, 384)
    assert np.allclose(matrix @ matrix.T, np.eye(100), atol=1e-5)
    assert matrix[0, :3] == pytest.approx([0.051331, 0.01178, 0.025696], abs=1e-5)


@pytest.mark.parametrize(
    "text", ["Short.", "One sentence here. " * 200, "word " * 500, "x" * 3000, "水漏れです。" * 300]
)
def test_pieces_are_bounded_and_lose_nothing(text):
    found = pieces(text)
    assert max(len(piece.encode()) for piece in found) <= PIECE_MAX_BYTES
    assert "".join("".join(found).split()) == "".join(text.split())
