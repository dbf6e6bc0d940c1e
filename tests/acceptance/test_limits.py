"""The manual's table says what the code does, and going past a limit is cheap and stores nothing."""

import os
import re
import subprocess
import sys

import past_limits
import pytest
from helpers import ROOT, add, texts
from odd_values import HUGE, nested

from mnemule import UsageError
from mnemule.crdt import assertions, edits, packing, runs
from mnemule.node.base import arguments, filters
from mnemule.node.cli import options
from mnemule.node.fleet import admission, members, papers
from mnemule.node.importers import files, json_stream, pickles, prose, templates
from mnemule.node.importers.office import conversion, excel_parts, pdf_parts
from mnemule.node.mcp import replies
from mnemule.node.server import settings
from mnemule.trace.facts import derivation, rules
from mnemule.trace.log import waiting_runs
from mnemule.transport import allowance, envelope

LIMITS = {
    "A note's text": [arguments.NOTE_MAX_BYTES],
    "Metadata in one call": [arguments.METADATA_MAX_BYTES, edits.METADATA_MAX_DEPTH],
    "A scope id, role, speaker, subject or value": [arguments.LABEL_MAX_BYTES],
    "One `add`": [arguments.BATCH_MAX_MESSAGES, arguments.BATCH_MAX_BYTES],
    "A query": [arguments.QUERY_MAX_BYTES],
    "A filter": [filters.FILTER_MAX_BYTES, filters.FILTER_MAX_DEPTH],
    "A node's name": [runs.NAME_MAX_BYTES],
    "Facts in one note": [assertions.FACTS_MAX_PER_OP],
    "A rule": [rules.RULE_MAX_CHARACTERS, rules.RULE_MAX_ATOMS],
    "Applying one rule, in one call": [derivation.DERIVING_MAX_STEPS],
    "A request to the server": [settings.BODY_MAX_BYTES, settings.RATE_MAX_PER_MINUTE],
    "A command's standard input, key file or proof": [options.INPUT_MAX_BYTES],
    "An archive's contents": [files.UNPACKED_FREE_BYTES, files.UNPACKED_MAX_RATIO, files.ARCHIVE_MAX_DEPTH],
    "A pickle's contents": [pickles.UNPICKLED_MAX_RATIO, pickles.UNPICKLED_MAX_DEPTH],
    "An Excel, Word or PDF file's contents": [conversion.EXPANDED_FREE_BYTES, conversion.EXPANDED_MAX_RATIO],
    "Reading such a file, on Linux": [conversion.MEMORY_MAX_BYTES, conversion.CPU_FREE_S, conversion.CPU_MAX_S_PER_MIB],
    "A workbook": [excel_parts.SHEET_MAX_ROWS, excel_parts.WORKBOOK_MAX_CELLS],
    "A PDF": [pdf_parts.PDF_MAX_PAGES],
    "An import's template": [templates.TEMPLATE_MAX_CHARS],
    "An imported Markdown file": [prose.MARKDOWN_MAX_BYTES],
    "An imported JSON record, such as a conversation": [json_stream.RECORD_MAX_CHARS],
    "A reply of the MCP server": [replies.REPLY_MAX_CHARS],
    "A managed fleet": [admission.MEMBERS_MAX, members.CIRCLES_MAX],
    "Held changes of one revoked device": [allowance.HELD_MAX_CHANGES, allowance.HELD_MAX_BYTES],
    "A request to join, or a welcome": [papers.PAPER_MAX_CHARACTERS],
    "One change": [packing.OP_MAX_BYTES],
    "A signed run of changes": [runs.RUN_MAX_OPS, packing.RUN_MAX_BYTES],
    "An envelope, which is one sync file or message": [envelope.ENVELOPE_MAX_BYTES, envelope.PAYLOAD_MAX_BYTES],
    "Changes that wait for an earlier one": [waiting_runs.WAITING_MAX_RUNS, waiting_runs.WAITING_MAX_BYTES],
}
UNITS = {"": 1, " Ki": 1024, " Mi": 1024**2}


def test_the_table_has_the_codes_limits():
    table = (ROOT / "docs/limits.md").read_text().partition("\n## ")[0]
    stated = {
        what: [int(digits.replace(",", "")) * UNITS[unit] for digits, unit in re.findall(r"(\d[\d,]*)( [KM]i)?", limit)]
        for what, limit in re.findall(r"^\| (.*?) \| (.*?) \|", table, re.MULTILINE)[1:]
    }
    assert stated == LIMITS


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux applies RLIMIT_DATA to all allocations")
@pytest.mark.parametrize("case", past_limits.CASES)
def test_past_a_limit(tmp_path, case):
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # Each thread reserves memory.
    command = [sys.executable, past_limits.__file__, case, tmp_path]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert re.search(r"limit of \d", done.stdout), done.stdout


def test_right_at_the_limits_a_note_is_kept_and_travels(node, stick):
    a, b, user = node("a"), node("b"), "u" * arguments.LABEL_MAX_BYTES
    metadata = {"k": nested(edits.METADATA_MAX_DEPTH - 1), "n": 2**64 - 1, "nul": "\0"}
    add(a, text := "\0" + "x" * (arguments.NOTE_MAX_BYTES - 1), user, metadata=metadata, infer=False)
    a.sync(stick)
    b.sync(stick)
    assert texts(b, user) == [text]
    assert b.get_all(user_id=user, limit=HUGE)["results"][0]["metadata"] == metadata
    with pytest.raises(UsageError, match="limit of 32 levels"):
        add(a, "Hi", metadata={"k": nested(edits.METADATA_MAX_DEPTH)})


def test_a_runaway_rule_leaves_search_working_and_can_be_removed(node, monkeypatch):
    monkeypatch.setattr(derivation, "DERIVING_MAX_STEPS", 1000)
    past_limits.with_runaway_rule(memory := node("a", durability="normal"))
    assert len(memory.facts(user_id="u")) == 40
    assert "limit" in memory.rules()[-1]["problem"]
    assert "tank 7" in memory.context("What does pump 7 feed?", user_id="u")
    memory.remove_rule(memory.rules()[-1]["id"])
    assert len(memory.facts(user_id="u")) == 40


def test_a_store_in_a_folder_whose_name_is_not_unicode(node, tmp_path):
    add(memory := node("a"), "Hi")
    memory.backup(tmp_path / "copy\udcff")
    assert texts(node("copy\udcff")) == ["Hi"]
