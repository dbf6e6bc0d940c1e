"""Encoders, through `Memory` and the command line."""

import os
import shutil
import threading

import numpy as np
import pytest
from helpers import add, cli, contents, hits
from palace_support import run_python, sentence

from mnemule import MnemuleError
from mnemule.palace.rank import meaning
from mnemule.palace.segments import container
from mnemule.palace.vectors import backlog, codecs, patience, pq, vector_jobs, vector_segment
from mnemule.palace.vectors.vector_store import VectorStore

SYNONYMS = {"vehicle": "car", "hound": "dog", "physician": "doctor"}


def embed(texts, salt=""):
    """A sum of random word vectors, which knows a few synonyms."""
    words = [[SYNONYMS.get(word, word) for word in text.lower().strip(".?").split()] for text in texts]
    return [sum(np.random.default_rng(list(f"{salt}{w}".encode())).standard_normal(256) for w in of) for of in words]


class Watched:
    """Notes down what it is given, and stops at a text with the word "slow" until it is released."""

    def __init__(self, salt=""):
        self.salt, self.texts = salt, []
        self.stuck, self.released = threading.Event(), threading.Event()

    def __call__(self, texts):
        self.texts += texts
        if any("slow" in text for text in texts):
            self.stuck.set()
            assert self.released.wait(60)
        return embed(texts, self.salt)

    def notes(self):
        return [text for text in self.texts if text.startswith("note")]


@pytest.fixture(autouse=True)
def prompt_encoder(monkeypatch):
    monkeypatch.setattr(backlog, "PAUSE_SECONDS", 0)


def index(memory):
    return memory.status()["index"]


def vector_files(tmp_path):
    return sorted((tmp_path / "a/index/vectors").glob("*.seg"))


def segments(tmp_path):
    return [vector_segment.decode(container.read(path)) for path in vector_files(tmp_path)]


def fill(memory, count):
    memory.add([f"note {n} {sentence(n)}" for n in range(count)], user_id="u", infer=False)
    memory.reindex()


def finish_threads():
    for thread in threading.enumerate():
        if thread.name == "mnemule-encoder":
            thread.join(60)


@pytest.mark.parametrize("codec", codecs.CODECS)
def test_meaning_is_found_right_after_the_write(node, codec):
    a = node("a", encoder=embed, codec=codec)
    a.add([*map(sentence, range(300)), "red car"], user_id="u")
    add(a, "blue car", "other")
    [hit] = a.search("vehicle", user_id="u", explain=True)["results"]
    assert hit["memory"] == "red car"
    assert all(far["score"] < hit["score"] for far in a.search("obsidian marimba", user_id="u")["results"])
    assert hit["score_details"]["signals"]["meaning"] == pytest.approx(hit["score"], abs=0.05)
    assert [index(a)[name] for name in ("encoder", "codec", "pending")] == ["function:embed", codec, 0]


def test_an_old_text_s_vector_is_never_used(node):
    a = node("a", encoder=embed)
    changed, deleted = add(a, "red car"), add(a, "old car")
    assert len(hits(a, "vehicle")) == 2
    a.update(changed, "red dog")
    a.delete(deleted)
    assert (hits(a, "vehicle"), hits(a, "hound")) == ([], ["red dog"])


def test_a_filter_reaches_past_the_nearest_vectors(node, monkeypatch):
    monkeypatch.setattr(meaning, "MEANING_REACH_ROWS", 8)
    a = node("a", encoder=embed)
    a.add([f"car {n}" for n in range(60)], user_id="u")
    add(a, "a rather muddy car", metadata={"site": "delta"})
    assert hits(a, "vehicle", filters={"site": "delta"}) == ["a rather muddy car"]
    scores = [hit["score"] for hit in a.search("vehicle", user_id="u", limit=100)["results"]]
    assert (len(scores), scores) == (61, sorted(scores, reverse=True))


def test_a_stuck_encoder_holds_up_nothing_and_catches_up(node, stick, monkeypatch):
    monkeypatch.setattr(patience, "SEARCH_WAIT_SECONDS", 0.05)
    encoder = Watched()
    a, b = node("a", encoder=encoder), node("b")
    add(a, "slow car")
    assert encoder.stuck.wait(60)
    add(b, "old dog")
    b.sync(stick)
    a.sync(stick)
    add(a, "new doctor")
    assert (hits(a, "dog"), hits(a, "hound"), index(a)["pending"]) == (["old dog"], [], 3)
    encoder.released.set()
    finish_threads()
    assert (hits(a, "hound"), index(a)["pending"], index(b)["encoder"]) == (["old dog"], 0, "hologram")


def test_a_note_that_awaits_its_vector_keeps_its_place(node, monkeypatch):
    encoder = Watched()
    a = node("a", encoder=encoder)
    add(a, "the red car has a long and muddy trailer")
    assert hits(a, "red car")
    monkeypatch.setattr(patience, "SEARCH_WAIT_SECONDS", 0.05)
    add(a, "slow red car")
    assert encoder.stuck.wait(60)
    assert hits(a, "red car")[0] == "slow red car"
    encoder.released.set()


@pytest.mark.parametrize("redundancy", [False, True])
def test_erasure_removes_the_vector(node, tmp_path, redundancy):
    a = node("a", encoder=embed, redundancy=redundancy)
    secret = add(a, "secret car")
    a.reindex()
    code = segments(tmp_path)[0].block.codes[0].tobytes()
    fill(a, 40)
    assert any(code in data for data in contents(tmp_path / "a").values())
    node("a").erase(secret)  # Without the encoder.
    finish_threads()
    assert not any(code in data for data in contents(tmp_path / "a").values())
    assert (hits(a, "vehicle"), index(a)["pending"]) == ([], 0)


@pytest.mark.parametrize("wipe", [lambda memory: memory.erase(user_id="u"), lambda memory: memory.reset()])
def test_work_in_flight_does_not_write_an_erased_vector(node, tmp_path, wipe):
    encoder = Watched()
    add(node("a", encoder=encoder), "slow secret")
    assert encoder.stuck.wait(60)
    wipe(node("a"))
    encoder.released.set()
    finish_threads()
    assert sum(map(len, segments(tmp_path))) == 0


def test_a_closed_store_gets_no_more_files(node, tmp_path):
    encoder = Watched()
    a = node("a", encoder=encoder)
    add(a, "slow car")
    assert encoder.stuck.wait(60)
    a.close()
    encoder.released.set()
    finish_threads()
    assert vector_files(tmp_path) == []


def test_without_its_function_a_store_works_on_keywords_and_keeps_its_vectors(node, caplog):
    with node("a", encoder=Watched()) as a:
        add(a, "note car")
        a.reindex()
    with node("a") as a:
        add(a, "note dog")
        assert (hits(a, "car"), hits(a, "vehicle"), index(a)["pending"]) == (["note car"], [], 1)
        assert "pass it as `encoder=`" in index(a)["problem"] in caplog.text
    encoder = Watched()
    assert (hits(node("a", encoder=encoder), "vehicle"), encoder.notes()) == (["note car"], ["note dog"])


@pytest.mark.parametrize("change", [{"encoder": Watched("other")}, {"encoder": Watched(), "codec": "int8"}])
def test_another_encoder_or_codec_encodes_everything_again(node, tmp_path, change):
    with node("a", encoder=Watched()) as a:
        add(a, "note car")
        a.reindex()
    before = vector_files(tmp_path)
    assert (hits(node("a", **change), "vehicle"), change["encoder"].notes()) == (["note car"], ["note car"])
    assert not set(before) & set(vector_files(tmp_path))


def test_an_open_store_follows_a_change_made_elsewhere(node, tmp_path):
    a = node("a", encoder=embed)
    fill(a, 5)
    node("a", encoder="hologram")
    add(a, "red car")
    finish_threads()
    assert (hits(a, "vehicle"), index(a)["encoder"], vector_files(tmp_path)) == ([], "hologram", [])


def test_a_damaged_page_costs_only_its_own_notes(node, tmp_path):
    encoder = Watched()
    a = node("a", encoder=encoder)
    fill(a, 1500)
    expected = a.search("rusty pump", user_id="u")
    victim = max(vector_files(tmp_path), key=lambda path: path.stat().st_size)
    data = bytearray(victim.read_bytes())
    data[-20_000] ^= 1
    victim.write_bytes(data)
    assert "is damaged" in a.verify()["problems"][0]
    encoder.texts.clear()
    assert hits(a, "rusty pump") == [hit["memory"] for hit in expected["results"]]
    assert 0 < len(encoder.notes()) <= container.PAGE_BYTES // 96 + 2
    assert (a.verify()["ok"], index(a)["pending"]) == (True, 0)


@pytest.mark.parametrize(("codec", "form"), [("rabitq", "pages"), ("pq", "book")])
def test_large_segments_are_finished_and_survive_an_erasure(node, tmp_path, monkeypatch, codec, form):
    monkeypatch.setattr(codecs, "PAGED_MIN_ROWS", 300)
    monkeypatch.setattr(pq, "TRAINING_MIN_ROWS", 300)
    monkeypatch.setattr(vector_jobs, "QUICK_MERGE_MAX_ROWS", 299)
    a = node("a", encoder=embed, codec=codec)
    secret, _ = add(a, "old dog"), add(a, "car")
    for step in (lambda: fill(a, 1200), lambda: a.erase(secret)):
        step()
        a.reindex()
        assert any(getattr(segment.block, form) is not None for segment in segments(tmp_path))
        assert (hits(a, "note 77 " + sentence(77))[0], index(a)["pending"]) == ("note 77 " + sentence(77), 0)
    assert sum(map(len, segments(tmp_path))) == 1201


@pytest.mark.parametrize(
    ("encoder", "complaint"),
    [
        (lambda texts: 1 / 0, "ZeroDivisionError"),
        (lambda texts: [[1.0]], "one vector for each"),
        (lambda texts: texts, "vector of numbers"),
        (lambda texts: [[np.nan]] * len(texts), "finite"),
    ],
)
def test_a_faulty_encoder_is_reported_and_keywords_go_on(node, encoder, complaint):
    a = node("a", encoder=encoder)
    add(a, "red car")
    assert hits(a, "car") == ["red car"]
    assert complaint in index(a)["problem"]
    with pytest.raises(MnemuleError, match=complaint):
        a.reindex()


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"encoder": "minilim"}, "encoder can be"),
        ({"encoder": 3}, "encoder can be"),
        ({"encoder": os.path.dirname(__file__)}, "must hold tokenizer.json"),  # noqa: PTH120
        ({"codec": "zip"}, "codec can be"),
        ({"redundancy": "yes"}, "True or False"),
    ],
)
def test_a_wrong_choice_is_explained_and_changes_nothing(node, options, complaint):
    node("a", encoder=embed)
    with pytest.raises(ValueError, match=complaint):
        node("a", **options)
    assert index(node("a"))["encoder"] == "function:embed"


def test_a_damaged_settings_file_leaves_keywords(node, tmp_path):
    add(node("a", codec="int8"), "red car")
    (tmp_path / "a/index.json").write_text("[")
    assert hits(node("a"), "car") == ["red car"]


def test_a_store_without_a_model_loads_nothing_of_one(tmp_path):
    code = """
        import sys
        from mnemule import Memory
        with Memory(sys.argv[1], encoder="hologram") as memory:
            memory.add("red car", user_id="u")
            memory.search("car", user_id="u")
        print({"onnxruntime", "huggingface_hub", "numba"} & sys.modules.keys())
    """
    assert run_python(code, tmp_path / "a").stdout == "set()\n"


@pytest.mark.usefixtures("minilm")
def test_one_shot_commands_get_minilm_s_vectors(node, tmp_path):
    store, offline = ("--store", tmp_path / "a"), os.environ | {"HF_HUB_OFFLINE": "1"}
    node("a").close()
    cli(*store, "reindex", "--encoder", "minilm", "--codec", "int8", env=offline)
    cli(*store, "add", "My car would not start this morning.", env=offline)
    cli(*store, "reindex", env=offline)
    assert "would not start" in cli(*store, "search", "vehicle trouble", env=offline).stdout
    report = index(node("a"))
    assert (report["encoder"], report["codec"], report["pending"]) == ("minilm", "int8", 0)


def test_a_model_from_a_stick_outlives_the_stick(node, minilm, stick):
    shutil.copy(minilm / "tokenizer.json", stick)
    (stick / "model.onnx").write_bytes(b"not a model")
    with pytest.raises(ValueError, match="can't load the model"):
        node("a", encoder=stick)
    shutil.copy(minilm / "onnx/model_quantized.onnx", stick / "model.onnx")
    node("a", encoder=stick).close()
    shutil.rmtree(stick)
    long = "The roses need pruning and the beds need mulch. " * 60 + "My car would not start. " * 40
    node("a").add([long, "The soup needs more salt."], user_id="u")
    a = node("a", encoder=stick)
    assert (hits(a, "vehicle engine failure"), hits(a, "quarterly tax audit")) == ([long], [])


def test_a_note_takes_the_folders_lock_twice_and_a_lost_file_is_still_noticed(node, tmp_path, monkeypatch):
    memory = node("a", encoder=embed)
    palace, sessions, writing = memory._node.log.palace, [], VectorStore.writing
    add(memory, "note on the car")
    palace.await_vectors()
    monkeypatch.setattr(VectorStore, "writing", lambda *arguments: sessions.append(1) or writing(*arguments))
    add(memory, "note on the dog")
    for _ in range(3):
        palace.await_vectors()
    assert len(sessions) == 2
    vector_files(tmp_path)[0].unlink()
    assert index(memory)["pending"] == 1
    palace.await_vectors()
    assert index(memory)["pending"] == 0
