import pytest
from importing_support import said, saved, skipped_lines

LOGS = [
    ("cp1252", ["Le filtre à sable est bouché", "Coût prévu : 40 €, pièce à commander"]),
    ("cp1252", ["El señor Muñoz revisó el depósito", "¿Quién cerró la compuerta?"]),
    ("cp1250", ["Čerpadlo je rozbité, řekl údržbář", "Těsnění přijde ve čtvrtek"]),
    ("cp1251", ["Фильтр промыли утром", "Генератор работает исправно"]),
    ("cp850", ["Größe prüfen, Öl nachfüllen", "Tür geölt"]),
    ("cp866", ["Фильтр промыли утром", "Генератор работает исправно"]),
    ("mac-roman", ["Le filtre à sable est bouché", "Pièce à commander"]),
    ("cp932", ["ポンプが壊れました。", "明日修理する予定です。"]),
]


def table(lines, encoding):
    return "\r\n".join(["note;user", *(f"{line};u" for line in lines)]).encode(encoding)


@pytest.mark.parametrize(("encoding", "lines"), LOGS)
def test_a_code_page_is_detected_and_named(node, tmp_path, encoding, lines):
    memory = node("a")
    report = memory.import_from(saved(tmp_path / "log.csv", table(lines, encoding)))
    assert sorted(said(memory)) == sorted(lines)
    assert lines[0].encode(encoding).decode(report["encodings"]["log.csv"]) == lines[0]


@pytest.mark.parametrize("encoding", ["cp1251", "utf-8"])
def test_the_first_letter_beyond_ascii_may_come_late(node, tmp_path, encoding):
    memory, line = node("a"), "Генератор работает исправно, фильтр промыли утром"
    memory.import_from(saved(tmp_path / "log.txt", (("-" * 999 + "\n") * 1000 + line).encode(encoding)), "u")
    assert said(memory) == [line]


def test_a_given_encoding_is_for_the_files_that_are_not_unicode(node, tmp_path):
    saved(tmp_path / "logs/dos.csv", table(["Tür geölt"], "cp850"))
    saved(tmp_path / "logs/new.csv", table(["Öl gekauft"], "utf-8"))
    memory = node("a")
    report = memory.import_from(tmp_path / "logs", encoding="cp850")
    assert (sorted(said(memory)), report["encodings"]) == (["Tür geölt", "Öl gekauft"], {"dos.csv": "cp850"})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_file_cut_within_a_character_loses_only_its_last_line(node, tmp_path, encoding):
    memory = node("a")
    report = memory.import_from(saved(tmp_path / "log.txt", "Café ouvert.\nCafé fermé".encode(encoding)[:-1]), "u")
    assert (said(memory), skipped_lines(report)) == (["Café ouvert."], [2])


@pytest.mark.parametrize(("encoding", "line"), [("cp1252", "It’s 20°C in the café"), ("cp1251", "Фильтр промыли")])
def test_a_few_words_are_not_drowned_by_english_ones(node, tmp_path, encoding, line):
    memory = node("a")
    memory.import_from(saved(tmp_path / "log.csv", table([*["The pump is running well"] * 40, line], encoding)))
    assert line in said(memory)


@pytest.mark.parametrize("line", ["Le filtre à sable est bouché", "ポンプが壊れました"])
def test_a_damaged_byte_in_a_log_of_utf_8_costs_only_its_line(node, tmp_path, line):
    memory = node("a")
    content = table([line] * 100, "utf-8") + b"\r\nBad \xff byte;u"
    report = memory.import_from(saved(tmp_path / "log.csv", content))
    assert (said(memory), skipped_lines(report)) == ([line] * 100, [102])
