"""The particles that Korean attaches to a noun, and the prefixes that Hebrew does. No stemmer here knows them."""

import re

_FIRST_SYLLABLE = 0xAC00
_FINALS = 28  # A Hangul syllable ends in one of 27 consonants, or in none.
_FINAL_RIEUL = 8
# Many particles have one form after a consonant and another after a vowel, which tells them from a noun's own end.
_AFTER_A_CONSONANT = "이 은 을 과 으로 이랑 이나 이라고 이다 이에요 이야 이었다 으로서 으로써 으로부터"
_AFTER_A_VOWEL = "가 는 를 와 로 랑 나 라고 예요 였다 로서 로써 로부터"
_AFTER_EITHER = "의 에 도 만 에서 에게 에게서 한테 한테서 께 께서 까지 부터 보다 처럼 마다 조차 밖에 하고 입니다"
_PARTICLE = re.compile(
    "(?P<noun>.+?)들?"
    f"(?:(?P<consonant>{'|'.join(_AFTER_A_CONSONANT.split())})"
    f"|(?P<vowel>{'|'.join(_AFTER_A_VOWEL.split())})"
    f"|{'|'.join(_AFTER_EITHER.split())})"
    "[는은도만의]?"
)
_NOUN_MAX_SYLLABLES = 24

# "And", then "that" or "when", then a preposition, then "the". Each may be absent.
_HEBREW_PREFIX = re.compile("ו?(?:כש|ש)?(?:[בלכ]|מ?ה?)")
_PREFIX_MAX_LETTERS = 5
# These start so many words of their own that a rest of two letters is mostly chance.
_OFTEN_PART_OF_A_WORD = "משכ"


def korean_noun(word: str) -> str | None:
    """Returns the word without its particle, or None if it ends in none."""
    found = _PARTICLE.fullmatch(word) if len(word) <= _NOUN_MAX_SYLLABLES else None
    if not found:
        return None
    final = (ord(word[max(found.start("consonant"), found.start("vowel"), 1) - 1]) - _FIRST_SYLLABLE) % _FINALS
    if found["consonant"] and not final:
        return None
    if found["vowel"] and final and not (final == _FINAL_RIEUL and found["vowel"].startswith("로")):
        return None
    return found["noun"]


def hebrew_readings(word: str) -> list[str]:
    """Returns the word, and what is left of it after each run of letters that could be its prefixes.

    Only a dictionary could tell a prefix from a first letter, so all readings count. The right word shares the most.
    """
    readings = [word]
    for length in range(1, min(_PREFIX_MAX_LETTERS, len(word) - 2) + 1):
        is_too_short = len(word) - length == 2 and word[length - 1] in _OFTEN_PART_OF_A_WORD
        if _HEBREW_PREFIX.fullmatch(word[:length]) and not is_too_short:
            readings.append(word[length:])
    return readings
