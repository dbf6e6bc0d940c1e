"""Counting notes, and the report of faults."""

ENTRIES = """
    01-10 @ridge Pump 3 broke down
    01-12 @ridge P-3 still down
    02-03 @ridge Pump #3 repaired
    02-20 @Ridge Pump 13 failed
    02-21 @delta Autoclave not reaching temperature
    03-01 @delta L/H cyl leaking
    03-02 @delta Inverter down
    03-03 @delta Inverter ok now after fuse change
    03-04 I broke my glasses
"""


def test_a_count_takes_every_word_under_any_spelling(log):
    count = log.write(ENTRIES).memory.count
    assert [
        count(query, user_id="u") for query in (None, "pump 3", "pumps", "left cylinder", "pump delta", "zebra")
    ] == [*(9, 3, 3, 1, 0, 0)]
    assert count("pump", user_id="u", since="2026-02-01", until="2026-02-03") == 1


def test_a_count_by_group(log):
    count = log.write(ENTRIES).memory.count
    log.memory.add("x", user_id="v", tags=["a", "b"], timestamp="2026-03-31T23:00:00Z")
    assert count(user_id="u", by="month") == {"2026-01": 2, "2026-02": 3, "2026-03": 4}
    assert count(user_id="u", by="site") == {"(none)": 1, "Ridge": 1, "delta": 4, "ridge": 3}
    assert count(filters={"user_id": "*"}, by="user") == {"u": 9, "v": 1}
    assert count(user_id="v", by="tags") == {"a": 1, "b": 1}
    assert count(user_id="v", by="month", time_zone="Europe/Oslo") == {"2026-04": 1}


def rows(report):
    faults = [(fault["site"], fault["thing"], fault["since"], fault["note"]["memory"]) for fault in report["open"]]
    return faults, [tuple(row.values()) for row in report["failures"]]


def test_the_report_of_faults(log):
    faults, failures = rows(log.write(ENTRIES.replace("@Ridge", "@ridge")).memory.faults(user_id="u"))
    assert [fault[:3] for fault in faults] == [("delta", "autoclave", "2026-02-21"), ("ridge", "pump 13", "2026-02-20")]
    assert failures == [
        ("delta", "2026-02", 1),
        ("delta", "2026-03", 1),
        ("ridge", "2026-01", 1),
        ("ridge", "2026-02", 1),
    ]


def test_an_outage_that_began_before_the_window_is_open_in_it_and_no_failure_of_it(log):
    report = log.write(ENTRIES).memory.faults(user_id="u", since="2026-01-11", until="2026-01-31")
    assert rows(report) == ([("ridge", "pump 3", "2026-01-10", "P-3 still down")], [])
