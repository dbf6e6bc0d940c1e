"""The codecs and the paged index on real MiniLM vectors, beside float32 and faiss IndexRaBitQFastScan.

overlap@10 is the mean share of one top 10 that is in another. Needs the `bench` group.
"""

import argparse
import importlib
import re
import statistics
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mnemule.node.core import default_model
from mnemule.node.core.model_delivery import FETCH_ANSWER_SECONDS
from mnemule.palace.kernels import twins
from mnemule.palace.kernels.arrays import Floats, Rows
from mnemule.palace.vectors import models
from mnemule.palace.vectors.codecs import CODECS, Among, Block, Codec
from mnemule.palace.vectors.space import Space
from mnemule.sim.bench import corpus
from mnemule.sim.bench.measuring import Report, side_by_side

TOP = 10
QUERY_COUNT = 400
QUERY_STRIDE_TURNS = 3
ENCODE_BLOCK_ROWS = 4096
FAISS_ROWS = 100_000

Search = Callable[[Floats], Rows]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m mnemule.sim.bench.vectors", description=__doc__)
    parser.add_argument("sentences", help="cases whose sentences are the vectors, and whose questions are queries")
    parser.add_argument("conversations", help="cases that are each searched alone, and whose questions are off topic")
    parser.add_argument("--vectors", type=int, default=200_000)
    parser.add_argument("--cache", type=Path, help="a .npy file that keeps the sentences' vectors between runs")
    options = parser.parse_args()

    folder = default_model.fetch(FETCH_ANSWER_SECONDS)
    encoder = models.OnnxEncoder(default_model.NAME, lambda: folder)
    encoder.load()
    spaces, report = {name: Space(encoder, name) for name in CODECS}, Report()
    space = spaces["rabitq"]
    sentences = corpus.sentences(options.sentences, options.vectors)
    vectors = _cached(options.cache, space, sentences)
    queries = space.vectors(_on_topic(options.sentences, set(sentences)), as_queries=True)
    strangers = space.vectors(corpus.questions([options.conversations], QUERY_COUNT), as_queries=True)

    twins.compile_now()
    _within_conversations(options.conversations, space, report)
    _tiers(spaces, vectors[:FAISS_ROWS], queries)
    _beside_faiss(space.codec, vectors[:FAISS_ROWS], queries, report)
    for count in sorted({min(FAISS_ROWS, len(vectors)), len(vectors)}):
        _paged(space.codec, vectors[:count], queries, strangers, report)
    report.exit()


def _on_topic(path: str, indexed: set[str]) -> list[str]:
    """The file's questions, and then questions that its users ask, except those that are among the vectors."""
    turns = [turn["text"] for case in corpus.cases(path) for turn in case["turns"] if turn["role"] == "user"]
    asked = (re.split(r"(?<=[.!?])\s+", text)[-1] for text in turns[::-QUERY_STRIDE_TURNS] if text.endswith("?"))
    found = dict.fromkeys([*corpus.questions([path], QUERY_COUNT), *asked])
    return [question for question in found if question not in indexed][:QUERY_COUNT]


def _cached(path: Path | None, space: Space, texts: list[str]) -> Floats:
    if path and path.exists() and len(found := np.load(path)) >= len(texts):
        return np.asarray(found[: len(texts)], np.float32)
    vectors = space.vectors(texts)
    if path:
        np.save(path, vectors)
    return vectors


def _encoded(codec: Codec, vectors: Floats) -> Block:
    starts = range(0, len(vectors), ENCODE_BLOCK_ROWS)
    return Block.joined([codec.encode(vectors[start : start + ENCODE_BLOCK_ROWS]) for start in starts])


def _search(codec: Codec, block: Block, order: Rows | None = None) -> Search:
    among = Among.of(np.arange(len(block.codes)), len(block.codes))

    def search(query: Floats) -> Rows:
        rows, estimates = codec.searcher(query)(block, among, TOP)
        best = rows[_top(estimates)]
        return best if order is None else order[best]

    return search


def _top(scores: Floats) -> Rows:
    return scores.argpartition(-TOP)[-TOP:]


def _exact(vectors: Floats) -> Search:
    return lambda query: _top(vectors @ query)


def _overlap(one: Search, other: Search, queries: Floats) -> float:
    return statistics.fmean(len(np.intersect1d(one(query), other(query))) / TOP for query in queries)


def _within_conversations(path: str, space: Space, report: Report) -> None:
    overlaps, weights = [], []
    for case in corpus.cases(path):
        turns = space.vectors([turn["text"] for turn in case["turns"]])
        queries = space.vectors([question["text"] for question in case["questions"]], as_queries=True)
        overlaps.append(_overlap(_search(space.codec, _encoded(space.codec, turns)), _exact(turns), queries))
        weights.append(len(queries))
    report.at_least("rabitq overlap@10 with float32, within each case", statistics.fmean(overlaps, weights), 0.87)


def _tiers(spaces: dict[str, Space], vectors: Floats, queries: Floats) -> None:
    for name, space in spaces.items():
        block = _encoded(space.codec, vectors)
        block = space.codec.finish(block)[0] if name == "pq" else block
        search = _search(space.codec, block)
        overlap, [time_ms] = _overlap(search, _exact(vectors), queries), side_by_side([search], list(queries), 1)
        size = f"{block.codes[0].nbytes} + {block.factors[0].nbytes} bytes"
        print(f"{name}, {size}, flat, {len(vectors):,} vectors: overlap@10 {overlap:.3f}, {time_ms:.3f} ms", flush=True)


def _beside_faiss(codec: Codec, vectors: Floats, queries: Floats, report: Report) -> None:
    faiss: Any = importlib.import_module("faiss")
    faiss.omp_set_num_threads(1)
    rotation = faiss.RandomRotationMatrix(vectors.shape[1], vectors.shape[1])
    scan = faiss.IndexRaBitQFastScan(vectors.shape[1], faiss.METRIC_L2, 32, 2)
    index = faiss.IndexPreTransform(rotation, scan)
    index.train(vectors)
    index.add(vectors)
    searches: Sequence[Search] = [_search(codec, _encoded(codec, vectors)), lambda q: index.search(q[None], TOP)[1][0]]
    our_overlap, their_overlap = (_overlap(search, _exact(vectors), queries) for search in searches)
    ours, theirs = side_by_side(searches, list(queries))
    print(
        f"faiss {faiss.__version__}, two bits, {scan.code_size} bytes: overlap@10 {their_overlap:.3f}, {theirs:.3f} ms"
    )
    report.at_least(f"rabitq overlap@10 with float32, {len(vectors):,} vectors", our_overlap, 0.87)
    report.at_least(f"rabitq at {ours:.3f} ms, times as fast as faiss", theirs / ours, 1)


def _paged(codec: Codec, vectors: Floats, queries: Floats, strangers: Floats, report: Report) -> None:
    block = _encoded(codec, vectors)
    flat, paged = _search(codec, block), _search(codec, *codec.finish(block))
    report.at_least(f"paged overlap@10 with flat, {len(vectors):,} vectors", _overlap(paged, flat, queries), 0.95)
    print(f"       and for questions about other conversations: {_overlap(paged, flat, strangers):.3f}")
    flat_ms, paged_ms = side_by_side([flat, paged], list(queries))
    report.at_least(f"paged at {paged_ms:.3f} ms, times as fast as flat", flat_ms / paged_ms, 4)


if __name__ == "__main__":
    main()
