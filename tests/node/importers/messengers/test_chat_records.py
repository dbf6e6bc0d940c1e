import json

import pytest
from importing_support import counts, notes, said, saved

AT, TEXT = "2023-06-13T19:35:10", "Meet me in Zürich & Bern"
TELEGRAM = {
    "name": "Farm",
    "type": "private_group",
    "id": 5,
    "messages": [
        {"id": 1, "type": "service", "date": AT, "actor_id": "user1", "action": "create_group", "text": ""},
        {
            "id": 2,
            "type": "message",
            "date": AT,
            "date_unixtime": "1686677710",
            "from": "Ilse",
            "text": ["Meet me in ", {"type": "bold", "text": "Zürich"}, " & Bern"],
        },
    ],
}
DISCORD = {
    "id": "9",
    "type": "Default",
    "isPinned": False,
    "timestamp": f"{AT}+00:00",
    "author": {"id": "1", "nickname": "Ilse"},
}
TEAMS = {"id": "9", "createdDateTime": f"{AT}Z", "from": {"user": {"displayName": "Ilse"}}, "deletedDateTime": None}
SKYPE = {"id": "9", "displayName": "Ilse", "originalarrivaltime": f"{AT}Z"}
FACEBOOK = {"sender_name": "Ilse", "timestamp_ms": 1686684910000}
MATRIX = {"sender": "Ilse", "origin_server_ts": 1686684910000, "event_id": "$1"}
HTML = "<p>Meet me in <b>Zürich</b> &amp; Bern</p>"
EXPORTS = {
    "Telegram": TELEGRAM,
    "all of Telegram": {
        "about": "Here is the data you requested.",
        "contacts": {"list": [{"first_name": "Omar", "date": AT}]},
        "chats": {"about": "Chats", "list": [{"name": "Empty", "messages": []}, TELEGRAM]},
    },
    "Discord": {
        "guild": {"id": "1", "name": "North"},
        "channel": {"id": "2", "name": "Farm"},
        "messages": [DISCORD | {"type": "ChannelPinnedMessage", "content": "Pinned."}, DISCORD | {"content": TEXT}],
        "messageCount": 2,
    },
    "Teams": {
        "@odata.context": "chats",
        "value": [
            TEAMS | {"messageType": "systemEventMessage", "body": {"content": "<systemEventMessage/>"}},
            TEAMS | {"messageType": "message", "body": {"contentType": "html", "content": HTML}},
        ],
    },
    "Skype": {
        "userId": "8:u",
        "conversations": [
            {"displayName": "Empty", "MessageList": []},
            {
                "displayName": "Farm",
                "MessageList": [
                    SKYPE | {"messagetype": "Event/Call", "content": "<partlist>Ilse</partlist>"},
                    SKYPE | {"messagetype": "RichText", "content": HTML},
                ],
            },
        ],
    },
    "Messenger": {
        "participants": [{"name": "Ilse"}],
        "messages": [
            FACEBOOK | {"content": "Ilse sent an attachment."},
            FACEBOOK | {"content": TEXT.encode().decode("latin-1")},
        ],
        "title": "Farm",
    },
    "Google Chat": {
        "messages": [
            {"creator": {"name": "Ilse"}, "created_date": "Tuesday, June 13, 2023 at 7:35:10\u202fPM UTC", "text": TEXT}
        ]
    },
    "Element": {
        "room_name": "Farm",
        "messages": [
            MATRIX | {"type": "m.room.member", "content": {"membership": "join"}},
            MATRIX | {"type": "m.room.message", "content": {"msgtype": "m.text", "body": TEXT}},
        ],
    },
    "signal-export": [{"date": AT, "sender": "Ilse", "body": TEXT, "quote": ""}],
}


@pytest.mark.parametrize("program", EXPORTS)
def test_each_message_keeps_its_time_and_speaker(node, tmp_path, program):
    memory, path = node("a"), saved(tmp_path / "in/Farm/export.json", json.dumps(EXPORTS[program], indent=1))
    assert counts(memory.import_from(tmp_path / "in", "u")) == (1, 0, 0)
    (note,) = notes(memory)
    assert (note["memory"], note["actor_id"], note["created_at"][:19]) == (TEXT, "Ilse", AT)
    assert note.get("run_id") == (None if program == "signal-export" else "Farm")
    assert counts(memory.import_from(path, "u")) == (0, 1, 0)


def test_html_leaves_its_words_and_links(node, tmp_path):
    content = '<p><at id="0">Omar</at>, see <a href="https://example.org">this</a> <emoji alt="🙂"></emoji></p>3 < 4'
    memory = node("a")
    memory.import_from(saved(tmp_path / "a.json", json.dumps([TEAMS | {"body": {"content": content}}])), "u")
    assert said(memory) == ["Omar, see this (https://example.org) 🙂\n3 < 4"]


def test_telegrams_two_times_give_the_offset(node, tmp_path):
    memory = node("a")
    memory.import_from(saved(tmp_path / "result.json", json.dumps(TELEGRAM)), "u")
    assert notes(memory)[0]["created_at"] == f"{AT}+02:00"


def test_slack_names_its_people_and_brings_edits(node, tmp_path):
    def day(text):
        common = {"type": "message", "user": "U1"}
        joined = common | {"subtype": "channel_join", "ts": "1686684900.000100", "text": "<@U1> has joined the channel"}
        messages = [joined, common | {"ts": "1686684910.000259", "text": text}, {"type": "message", "text": "When?"}]
        saved(tmp_path / "in/yard/2023-06-13.json", json.dumps(messages))

    saved(tmp_path / "in/users.json", json.dumps([{"id": "U1", "real_name": "Ilse"}, {"id": "U2", "name": "omar"}]))
    saved(tmp_path / "in/channels.json", json.dumps([{"id": "C1", "name": "yard", "created": 1686684900}]))
    day("<@U2> see <https://example.org|the plan> in <#C1|yard>, 3 &lt; 4")
    memory = node("a")
    assert [skip["reason"] for skip in memory.import_from(tmp_path / "in", "u")["skipped"]] == ["it has no `ts`"]
    (note,) = notes(memory)
    assert note["memory"] == "@omar see the plan (https://example.org) in #yard, 3 < 4"
    assert (note["actor_id"], note["run_id"], note["created_at"][:19]) == ("Ilse", "yard", AT)
    day("Never mind")
    assert memory.import_from(tmp_path / "in", "u")["corrected"] == 1
    assert said(memory) == ["Never mind"]
