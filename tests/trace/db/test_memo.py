"""What snapshots of one commit share."""

import subprocess
import sys

from mnemule.trace.db.memo import MEMO_MAX_RESULTS, Memo


def remembered(memory, result):
    with memory._node.store.read() as views:
        return views.log.snapshot_id, views.log.tables.remembered("result", lambda: result)


def test_a_result_lasts_until_any_process_commits(node, tmp_path):
    memory = node("a")
    first = remembered(memory, "first")
    assert remembered(memory, "second") == first
    add = "import sys, mnemule; mnemule.Memory(sys.argv[1]).add('Pump 3 leaks.', user_id='u', infer=False)"
    subprocess.run([sys.executable, "-c", add, tmp_path / "a"], check=True)
    snapshot_id, result = remembered(memory, "third")
    assert snapshot_id != first[0]
    assert result == "third"


def test_a_write_remembers_nothing_and_sees_nothing_remembered(node):
    memory = node("a")
    remembered(memory, "read")

    def twice(writer):
        log = writer.views.log
        return log.snapshot_id, [log.tables.remembered("result", lambda n=n: n) for n in range(2)]

    assert memory._node.store.write(twice) == (None, [0, 1])


def test_a_check_of_the_store_reads_everything_again(node):
    memory = node("a")
    remembered(memory, "before")
    assert memory.verify()["ok"]
    assert remembered(memory, "after")[1] == "after"


def test_a_memo_is_bounded():
    memo = Memo(1)
    for key in range(3 * MEMO_MAX_RESULTS):
        memo.keep(key, key)
    assert len(memo.results) <= MEMO_MAX_RESULTS
