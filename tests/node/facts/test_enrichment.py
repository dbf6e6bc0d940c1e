import json
import os
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from helpers import add, cli, converge, texts

from mnemule import UsageError

NOTE = "Hmm, Lisbon, these days."
FACT = {"subject": "I", "relation": "Lives in", "value": "Lisbon", "quote": "lisbon,  these days", "confidence": 0.99}


def test_a_readers_facts_are_marked_capped_quoted_and_replicated(node, stick):
    a, b, asked = node("a"), node("b"), []
    note = add(a, NOTE)
    add(a, "I work at Bexmoor")

    def reader(text):
        asked.append(text)
        return [FACT, FACT | {"quote": "never said"}, FACT | {"value": None}, "nonsense"]

    report = a.enrich(reader, user_id="u")
    assert (report["read"], report["facts"], len(report["rejected"]), report["failed"]) == (1, 1, 3, [])
    converge(stick, a, b)
    (fact,) = b.facts(user_id="u", relation="lives_in")
    assert (fact["subject"], fact["source"], fact["confidence"]) == ("u", "enriched", 0.85)
    assert (b.audit(fact["id"])["quote"], len(b.history(note))) == ("Lisbon, these days", 1)
    assert (b.enrich(reader, user_id="u")["read"], asked) == (0, [NOTE])
    b.update(note, "Hmm, nowhere.")
    assert b.facts(user_id="u", relation="lives_in") == []


def test_reading_an_old_note_retires_nothing_newer_and_undoes_no_delete(node, stick):
    a, b = node("a"), node("b")
    note = add(a, NOTE)
    add(a, "I live in Porto")
    converge(stick, a, b)
    a.enrich(lambda text: [FACT], user_id="u")
    assert [fact["value"] for fact in a.facts(user_id="u")] == ["Porto"]
    b.delete(note)
    converge(stick, a, b)
    assert texts(a) == ["I live in Porto"]


def test_a_reader_that_fails_costs_only_its_note(node):
    a = node("a")
    a.add([NOTE, "boom", "odd"], user_id="u")
    report = a.enrich(lambda text: {NOTE: [FACT], "odd": "prose"}[text], user_id="u")
    assert (report["read"], len(report["failed"]), len(texts(a))) == (1, 2, 3)
    assert a.enrich(lambda text: [], user_id="u")["read"] == 2
    with pytest.raises(UsageError, match="either"):
        a.enrich(user_id="u")


@pytest.fixture
def endpoint():
    """A chat-completions server on loopback that gives its `replies`, or its `answer` to each of its `requests`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.requests.append((self.path, self.headers["Authorization"], body))
            status, content = server.answer(body) if server.answer else server.replies.pop(0)
            self.send_response(status)
            self.end_headers()
            whole = content if isinstance(content, dict) else {"choices": [{"message": {"content": content}}]}
            self.wfile.write(json.dumps(whole).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.replies, server.url = [], [], f"http://127.0.0.1:{server.server_port}"
        server.answer = None
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}).start()
        yield server
        server.shutdown()


def test_an_endpoint_is_asked_in_openais_form_and_bad_replies_lose_nothing(node, endpoint):
    a = node("a")
    a.add(["never asked", "overloaded", NOTE, "too long", "rambled"], user_id="u")
    good = f"<think>{{}}</think>Sure!\n```json\n{json.dumps({'facts': [FACT]})}\n```"
    endpoint.replies += [(200, "I can't say."), (400, ""), (200, good), (503, "")]
    report = a.enrich(endpoint=endpoint.url, model="tiny", api_key="k", user_id="u")
    assert (report["read"], report["facts"], len(report["failed"]), len(texts(a))) == (1, 1, 3, 5)
    path, authorization, body = endpoint.requests[2]
    assert (path, authorization, body["model"]) == ("/v1/chat/completions", "Bearer k", "tiny")
    assert body["messages"][1] == {"role": "user", "content": NOTE}


def test_a_dead_endpoint_is_named_and_tried_once(node, tmp_path):
    node("a").add(["one", "two"], user_id="default")
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{reserved.getsockname()[1]}/v1"
        assert cli("--store", tmp_path / "a", "enrich", url, code=1).stderr.count(f"can't reach {url}") == 1
    assert "not an endpoint" in cli("--store", tmp_path / "a", "enrich", "localhost", code=2).stderr


def test_a_reply_with_no_sound_fact_leaves_the_note_unread(node):
    a = node("a")
    add(a, NOTE)
    report = a.enrich(lambda text: [FACT | {"quote": "never said"}], user_id="u")
    assert (report["read"], len(report["rejected"])) == (0, 1)
    assert a.enrich(lambda text: [FACT | {"confidence": None}], user_id="u")["facts"] == 1


def test_reading_a_note_retires_nothing_that_followed_it_at_the_same_time(node):
    a = node("a")
    a.add([NOTE, "I live in Porto"], user_id="u", timestamp="2025-01-01")
    a.enrich(lambda text: [FACT], user_id="u")
    assert [fact["value"] for fact in a.facts(user_id="u")] == ["Porto"]


def test_an_endpoints_query_is_kept(node, endpoint):
    add(a := node("a"), NOTE)
    endpoint.replies.append((200, "[]"))
    a.enrich(endpoint=f"{endpoint.url}/openai?api-version=1", user_id="u")
    assert endpoint.requests[0][0] == "/openai/chat/completions?api-version=1"


GOOD = (200, json.dumps({"facts": [FACT]}))
# As llama.cpp answers when it can't parse what its model wrote.
UNPARSED = (500, {"error": {"code": 500, "message": "Failed to parse input at pos 0: \ufffd", "type": "server_error"}})


def test_a_bad_generation_costs_only_its_note(node, endpoint):
    a = node("a")
    a.add([NOTE, *(f"odd {number}" for number in range(7))], user_id="u")
    endpoint.answer = lambda body: UNPARSED if "odd" in body["messages"][1]["content"] else GOOD
    report = a.enrich(endpoint=endpoint.url, user_id="u")
    assert (report["facts"], len(report["failed"])) == (1, 7)


def test_a_server_that_fails_at_everything_ends_the_run(node, endpoint):
    a = node("a")
    a.add([f"odd {number}" for number in range(20)], user_id="u")
    endpoint.answer = lambda body: (500, {"error": {"message": "model requires more system memory"}})
    report = a.enrich(endpoint=endpoint.url, user_id="u")
    assert len(endpoint.requests) == 4
    assert "more system memory" in report["failed"][-1]["reason"]


def test_notes_that_failed_wait_their_turn_in_later_runs(node):
    a, asked = node("a"), []
    a.add([NOTE, "misquoted", "boom"], user_id="u")

    def reader(text):
        asked.append(text)
        return {NOTE: [FACT], "misquoted": [FACT]}[text]

    assert [a.enrich(reader, user_id="u", limit=1)["facts"] for _ in range(5)] == [0, 0, 1, 0, 0]
    assert asked == ["boom", "misquoted", NOTE, "boom", "misquoted"]


def test_a_thinking_model_is_told_not_to_think(node, endpoint):
    add(a := node("a"), NOTE)
    spent = {"choices": [{"message": {"content": "", "reasoning": "Let me see..."}, "finish_reason": "length"}]}
    unfinished = {"choices": [{"message": {"content": '<think>Or {"facts": []}, but'}, "finish_reason": "length"}]}
    for reply in (spent, unfinished):
        endpoint.replies.append((200, reply))
        assert "used up its 1,024 tokens" in a.enrich(endpoint=endpoint.url, user_id="u")["failed"][0]["reason"]
    endpoint.answer = lambda body: GOOD if body.get("reasoning_effort") == "none" else (200, spent)
    assert a.enrich(endpoint=endpoint.url, user_id="u")["facts"] == 1


def test_an_option_that_the_server_lacks_is_sent_once(node, endpoint):
    a = node("a")
    a.add([NOTE, f"Well. {NOTE}"], user_id="u")

    def answer(body):
        unknown = sorted(body.keys() - {"model", "messages", "temperature", "max_tokens"})
        return (400, {"error": {"message": f"Unrecognized request argument: {unknown[0]}"}}) if unknown else GOOD

    endpoint.answer = answer
    assert (a.enrich(endpoint=endpoint.url, user_id="u")["read"], len(endpoint.requests)) == (2, 5)


def test_a_models_filler_and_inventions_are_no_facts(node, endpoint):
    add(a := node("a"), NOTE)
    filler = dict.fromkeys(("subject", "relation", "value", "quote"), "these days")
    endpoint.replies.append((200, json.dumps([filler, FACT | {"value": "Porto"}, FACT, FACT])))
    report = a.enrich(endpoint=endpoint.url, user_id="u")
    assert (report["facts"], len(report["rejected"])) == (1, 2)


@pytest.mark.skipif("MNEMULE_TEST_ENDPOINT" not in os.environ, reason="docs/internals/enrichment.md says how to run it")
def test_a_real_model_is_held_to_json_and_no_note_ends_the_run(node):
    a = node("a")
    add(a, NOTE)
    too_long = add(a, "Too long for it. " * 20_000, infer=False)
    report = a.enrich(endpoint=os.environ["MNEMULE_TEST_ENDPOINT"], user_id="u")
    assert [(problem["note_id"], "answered 400" in problem["reason"]) for problem in report["failed"]] == [
        (too_long, True)
    ]
    assert report["read"] or report["rejected"]
