"""`python past_limits.py CASE FOLDER` goes past one limit, under caps, and prints the refusal."""

import gzip
import pickle
import resource
import sys
import zipfile
from contextlib import ExitStack
from pathlib import Path

from odd_values import nested

from mnemule import MnemuleError
from mnemule.node.base import arguments
from mnemule.node.importers.files import UNPACKED_FREE_BYTES
from mnemule.node.importers.prose import MARKDOWN_MAX_BYTES
from mnemule.sim.fuzz import nodes
from mnemule.spool.names import name_for
from mnemule.transport import envelope

# Each case takes a small share of either. Without its limit it would take gigabytes or hours.
MEMORY_CAP_BYTES = 1024**3
CPU_CAP_S = 60
MIB = 1024**2


def doubled(levels, wrap=lambda parts: parts, value="x"):
    """Small in memory, and 2 ** levels values when it is written out."""
    for _ in range(levels):
        value = wrap([value, value])
    return value


def adding(messages="Hi", **options):
    return lambda memory, _: memory.add(messages, **{"user_id": "u"} | options)


def listing(filters):
    return lambda memory, _: memory.get_all(user_id="u", filters=filters)


def importing(name, write):
    def case(memory, folder):
        write(folder / name)
        memory.import_from(folder / name, "u")

    return case


def zip_bomb(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive, archive.open("notes.txt", "w") as member:
        for _ in range(UNPACKED_FREE_BYTES // MIB + 1):
            member.write(b"a\n" * (MIB // 2))


def zips_within_zips(path):
    path.write_bytes(b"A note.")
    for _ in range(3):
        content = path.read_bytes()
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("inner.zip", content)


def pickled(content):
    return importing("mem0.pkl", lambda path: path.write_bytes(content))


def syncing(seal):
    def case(memory, folder):
        (stick := folder / "stick").mkdir()
        (stick / name_for(data := seal(), nodes.KEY, "buggy")).write_bytes(data)
        raise MnemuleError(memory.sync(stick)["skipped"][0]["reason"])

    return case


def sealed(payload):
    manifest = b"\x92\x01\x92\x91\x93\x94\xc4\x00\x00\x01\xc4\x00\x01\x90\x00"  # A parcel with one unknown range.
    return envelope.seal(nodes.KEY, bytes, manifest, payload)


def decompression_bomb():
    frame = envelope.zstd.ZstdCompressor(1)
    bomb = b"".join(frame.compress(bytes(16 * MIB)) for _ in range(128)) + frame.flush()
    envelope.zstd.compress = lambda *_: bomb  # Only sealing uses it.
    return sealed(b"-")


def oversized():
    envelope.zstd.compress = lambda payload, _: payload
    return sealed(bytes(envelope.ENVELOPE_MAX_BYTES))


def with_runaway_rule(memory):
    for number in range(40):
        memory.assert_fact(f"pump {number}", "feeds", f"tank {number}", user_id="u")
    memory.add_rule(
        "all(A, H) :- feeds(A, B), feeds(C, D), feeds(E, F), feeds(I, J), feeds(K, L), feeds(G, H), A != A."
    )


def runaway_rules_problem(memory, _):
    assert len(memory.facts(user_id="u")) == 40
    print(memory.rules()[-1]["problem"])


def with_a_note(memory):
    memory.add("Hi", user_id="u")


def updating(memory, _):
    memory.update(memory.get_all(user_id="u")["results"][0]["id"], "é" * (arguments.NOTE_MAX_BYTES // 2 + 1))


LARGEST = "x" * arguments.NOTE_MAX_BYTES
CASES = {
    "note": adding(["Fine.", LARGEST + "x"]),
    "note in parts": adding({"content": [LARGEST] * 100_000}),
    "update": updating,
    "label": adding(user_id="u" * (arguments.LABEL_MAX_BYTES + 1)),
    "metadata size": adding(metadata={"k": [LARGEST] * 100_000}),
    "metadata depth": adding(metadata={"k": nested(100_000)}),
    "metadata that doubles": adding(metadata={"k": doubled(30)}),
    "batch count": adding(["Hi"] * (arguments.BATCH_MAX_MESSAGES + 1)),
    "batch size": adding(["é" * MIB] * arguments.BATCH_MAX_MESSAGES),
    "batch of metadata": adding(["Hi"] * arguments.BATCH_MAX_MESSAGES, metadata={"k": "x" * 200_000}),
    "query": lambda memory, _: memory.search("a " * arguments.QUERY_MAX_BYTES, user_id="u"),
    "filter depth": listing(doubled(40, lambda parts: {"OR": parts[:1]}, {})),
    "filter that doubles": listing(doubled(30, lambda parts: {"AND": parts}, {"k": 1})),
    "rule length": lambda memory, _: memory.add_rule("a(X, Y) :- " + "b(X, Y), " * 100_000),
    "rule evaluation": runaway_rules_problem,
    "envelope": syncing(oversized),
    "envelope decompressed": syncing(decompression_bomb),
    "zip": importing("notes.zip", zip_bomb),
    "zip depth": importing("notes.zip", zips_within_zips),
    "gzip": importing("notes.txt.gz", lambda path: path.write_bytes(gzip.compress(bytes(MIB)) * 4096)),
    "markdown": importing("notes.md", lambda path: path.write_bytes(b"a\n" * (MARKDOWN_MAX_BYTES // 2 + 1))),
    "pickle that doubles": pickled(pickle.dumps(({"a": {"data": "Hi", "user_id": "u", "k": doubled(30)}}, {}))),
    "pickle with a deep key": pickled(b"\x80\x04})" + b"\x85" * 1_000_000 + b"Ns."),
}
PREPARATIONS = {"rule evaluation": with_runaway_rule, "update": with_a_note}


def main(case, folder):
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP_BYTES, MEMORY_CAP_BYTES))  # LMDB's map counts for RLIMIT_AS.
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_CAP_S, CPU_CAP_S))
    with ExitStack() as stack:
        memory = nodes.opened(stack, folder, "a")
        PREPARATIONS.get(case, id)(memory)
        before = memory.digest()
        try:
            CASES[case](memory, folder)
        except MnemuleError as error:
            print(error)
        assert memory.digest() == before
        memory.add("Still working.", user_id="u", infer=False)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
