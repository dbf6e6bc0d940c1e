"""Which of a thing's readings a question asks for."""

import pytest


@pytest.mark.parametrize(
    ("latest", "reading"),
    [
        ("fridge 1 temp 4.2C", "4.2C"),
        ("FRIDGE #1 -3,5 DEG", "-3,5 DEG"),
        ("Fridge 1 temperature: 4.2", "4.2"),
        ("fridge 1 4.2", "4.2"),
        ("Fridge 1 humidity 60%, temp 4.2 °C at 08:30", "4.2 °C"),
        ("Fridge 2 6C, fridge 1 4C", "4C"),
        ("Fridge 1 set to 3 C", "7.5 C"),
        ("Fridge 1 should be under 8 C", "7.5 C"),
        ("Fridge 1 has 12 boxes in it", "7.5 C"),
        ("Fridge 1 at 230 V", "7.5 C"),
    ],
)
def test_the_newest_reading(log, latest, reading):
    log.write(f"01-01 Fridge 1 temperature 7.5 C\n02-01 {latest}")
    assert log.answer("How cold is fridge 1?").partition(" on ")[0] == reading


def test_two_readings_with_one_unit_are_kept_apart(log):
    log.write("01-01 M/E lube oil pressure 4.1 bar, jacket water temp 78 C\n02-01 M/E fuel pressure 6 bar")
    assert log.answer("What is the lube oil pressure on the main engine?") == "4.1 bar on 2026-01-01"
    log.write("01-01 Server 3 disk at 72%\n02-01 Server 3 cpu 80%")
    assert log.answer("How full is the disk on server 3?") == "72% on 2026-01-01"


def test_a_reading_under_other_words_joins_by_its_unit_or_its_initials(log):
    log.write(
        """
        01-01 Cow 7 yield 22 litres
        01-02 Somatic cell count for cow 7 was 160
        02-01 Cow 7 gave 24 l
        02-02 cow 7 SCC 83
        """
    )
    assert log.answer("Latest yield for cow 7?") == "24 l on 2026-02-01"
    assert log.answer("What is the cell count of cow 7?") == "83 on 2026-02-02"


def test_a_later_value_that_may_be_the_same_reading_is_a_doubt(log):
    log.write("01-01 Tank 2 brix was 21.5\n02-01 Tank 2 sugar was 22.5")
    assert log.answer("What is the brix of tank 2?") is None


def test_a_quantity_of_two_words_with_its_value_is_no_thing(log):
    log.write("01-10 Dumper 4 250 hr service\n02-10 Dumper 4 hour meter 7045")
    assert log.answer("How many hours are on dumper 4?") == "7045 on 2026-02-10"
