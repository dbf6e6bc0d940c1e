import pytest
from importing_support import counts, notes, said, saved

from mnemule import UsageError

FERRY = ("2023-06-13T19:35", "Ilse", "The ferry is late:\nbring tea")
LADDER = ("2023-06-14T08:02", "Omar", "Bring the ladder")
# How each starts the two messages above.
STARTS = {
    "Android, US": ("6/13/23, 7:35\u202fPM - Ilse: ", "6/14/23, 8:02\u202fAM - Omar: "),
    "Android, German": ("13.06.23, 19:35 - Ilse: ", "14.06.23, 08:02 - Omar: "),
    "Android, Spanish": ("13/6/23, 7:35 p.\xa0m. - Ilse: ", "14/6/23, 8:02 a.\xa0m. - Omar: "),
    "Android, Dutch": ("13-06-2023 19:35 - Ilse: ", "14-06-2023 08:02 - Omar: "),
    "Android, Indonesian": ("13/06/23 19.35 - Ilse: ", "14/06/23 08.02 - Omar: "),
    "Android, Korean": ("2023. 6. 13. 오후 7:35 - Ilse: ", "2023. 6. 14. 오전 8:02 - Omar: "),
    "Android, Arabic": ("١٣\u200f/٦\u200f/٢٠٢٣، ٧:٣٥ م - Ilse: ", "١٤\u200f/٦\u200f/٢٠٢٣، ٨:٠٢ ص - Omar: "),
    "iPhone, French": ("[13/06/2023 19:35:10] Ilse\xa0: ", "[14/06/2023 08:02:44] ~\u202fOmar\xa0: "),
    "iPhone, Finnish": ("[13.6.2023 klo 19.35.10] Ilse: ", "[14.6.2023 klo 8.02.44] Omar: "),
    "iPhone, Chinese": ("[2023/6/13 晚上7:35:10] Ilse: ", "[2023/6/14 上午8:02:44] Omar: "),
    "browser": ("[19:35, 13/06/2023] Ilse: ", "[08:02, 14/06/2023] Omar: "),
    "signal-export": ("[2023-06-13 19:35:10] Ilse: ", "[2023-06-14 08:02:44] Omar: "),
    "sigtop": (
        "Conversation: Ilse\n\nFrom: Ilse (+3225550100)\nType: incoming\nSent: Tue, 13 Jun 2023 19:35:10 +0200\n\n",
        "\nFrom: Omar\nType: outgoing\nSent: Wed, 14 Jun 2023 08:02:44 +0200\n\n",
    ),
    "Telegram": ("Ilse, [13.06.2023 19:35]\n", "\nOmar, [14.06.2023 08:02]\n"),
    "Discord": (
        f"{'=' * 62}\nGuild: Farm\nChannel: yard\n{'=' * 62}\n\n[6/13/2023 7:35 PM] Ilse\n",
        "\n{Reactions}\n👍\n\n[6/14/2023 8:02 AM] Omar (pinned)\n",
    ),
    "LINE": ("[LINE] Chat with Ilse\n\nTue, 13/06/2023\n19:35\tIlse\t", "\n2023/06/14(水)\n08:02\tOmar\t"),
    "KakaoTalk": ("2023년 6월 13일 오후 7:35, Ilse : ", "2023년 6월 14일 수요일\n2023년 6월 14일 오전 8:02, Omar : "),
    "IRC": ("[2023-06-13 19:35:10] <@Ilse> ", "[2023-06-14 08:02:44] <Omar> "),
}


def messages(memory):
    return [(note["created_at"][:16], note.get("actor_id"), note["memory"]) for note in notes(memory)]


@pytest.mark.parametrize("form", STARTS)
def test_each_message_keeps_its_time_and_speaker(node, tmp_path, form):
    log = "".join(f"{start}{message[2]}\n" for start, message in zip(STARTS[form], (FERRY, LADDER), strict=True))
    memory = node("a")
    assert counts(memory.import_from(saved(tmp_path / "export.txt", log), "u")) == (2, 0, 0)
    assert messages(memory) == [FERRY, LADDER]


ANDROID = """\
13/06/2023, 19:30 - Messages and calls are end-to-end encrypted. No one outside of this chat can read them.
13/06/2023, 19:31 - Ilse changed the subject from "Farm" to "Farm: north"
13/06/2023, 19:32 - Ilse a ajouté Omar
13/06/2023, 19:33 - Ilse: <Media omitted>
13/06/2023, 19:33 - Ilse: <Mediet er udeladt>
13/06/2023, 19:34 - Omar: This message was deleted
13/06/2023, 19:35 - Ilse: IMG-20230613-WA0001.jpg (file attached)
The crack
13/06/2023, 19:36 - +32 2 555 01 00: Omar left <This message was edited>
"""
IPHONE = """\
[13/06/2023, 19:30:00] Farm: \u200eNachrichten und Anrufe sind Ende-zu-Ende-verschlüsselt.
\u200e[13/06/2023, 19:33:00] Ilse: \u200eBild weggelassen
[13/06/2023, 19:34:00] Omar: \u200eVerpasster Sprachanruf, \u200eZum Zurückrufen tippen
\u200e[13/06/2023, 19:35:00] Ilse: The crack \u200e<Anhang: IMG-20230613-WA0001.jpg>
[13/06/2023, 19:36:00] \u202a+32 2 555 01 00\u202c: Omar left \u200e<Diese Nachricht wurde bearbeitet.>
"""


@pytest.mark.parametrize("log", [ANDROID, IPHONE], ids=["Android", "iPhone"])
def test_notices_stay_out_and_captions_come_in(node, tmp_path, log):
    memory = node("a")
    (skip,) = memory.import_from(saved(tmp_path / "export.txt", log), "u")["skipped"]
    assert [message[1:] for message in messages(memory)] == [("Ilse", "The crack"), ("+32 2 555 01 00", "Omar left")]
    assert "IMG-20230613-WA0001.jpg" in skip["reason"]


def test_an_odd_name_and_a_title_cost_no_message(node, tmp_path):
    log = 'For the auditors\n13/06/23, 19:35 - Omar "Fixer" [Yard]:\xa0Yes\n'
    memory = node("a")
    memory.import_from(saved(tmp_path / "WhatsApp Chat.txt", log), "u")
    assert [message[1:] for message in messages(memory)] == [(None, "For the auditors"), ('Omar "Fixer" [Yard]', "Yes")]


def test_the_order_of_day_and_month_is_taken_from_the_flow_of_time_or_asked_for(node, tmp_path):
    memory, log = node("a"), "11/06/23, 19:35 - Ilse: Yes\n12/06/23, 19:35 - Ilse: Yes\n"
    with pytest.raises(UsageError, match="--date-order"):
        memory.import_from(saved(tmp_path / "_chat.txt", log), "u")
    memory.import_from(saved(tmp_path / "_chat.txt", log + "01/07/23, 08:00 - Omar: No\n"), "u")
    assert [message[0][5:10] for message in messages(memory)] == ["06-11", "06-12", "07-01"]


def test_a_later_export_under_another_name_adds_only_what_is_new(node, tmp_path):
    memory, line = node("a"), "13/06/23, 19:35 - Ilse: Yes\n"
    memory.import_from(saved(tmp_path / "WhatsApp Chat with Ilse.txt", line * 2), "u")
    assert counts(memory.import_from(saved(tmp_path / "_chat.txt", line * 3), "u")) == (1, 2, 0)


@pytest.mark.parametrize(
    "lines",
    [
        ["[2024-03-15 10:30] ERROR: pump stopped", "[2024-03-15 10:31] INFO: pump started"],
        ["2024-03-15 10:30 - Pump 3: oiled", "2024-03-15 10:31 - Pump 4: stopped"],
        ["[2024-03-15 10:30] Pump stopped", "[2024-03-15 10:31] Pump started"],
        ["Ilse sent me this.", "[2024-03-15 10:30] Ilse: Yes", "[2024-03-15 10:31] Omar: No"],
    ],
)
def test_a_log_or_a_page_that_quotes_a_chat_keeps_every_word(node, tmp_path, lines):
    memory = node("a")
    memory.import_from(saved(tmp_path / "log.txt", "\n".join(lines)), "u")
    assert said(memory) == lines


@pytest.mark.parametrize(
    "log",
    [
        "2024-03-15 10:01:02 From Ana Lima to Everyone:\n\tPumpe kaputt\n",
        "15.03.24, 10:01 - Ana Lima: Pumpe kaputt <Diese Nachricht wurde bearbeitet.>\n",
    ],
    ids=["zoom", "edited"],
)
def test_the_programs_own_words_around_a_message_stay_out(node, tmp_path, log):
    memory = node("a")
    memory.import_from(saved(tmp_path / "chat.txt", log), "u")
    (note,) = notes(memory)
    assert (note["memory"], note["actor_id"], note["created_at"][:16]) == (
        "Pumpe kaputt",
        "Ana Lima",
        "2024-03-15T10:01",
    )
