"""Finds card, account and telephone numbers among the serial numbers, dates and readings that must stay."""

import re
from collections.abc import Iterator
from functools import cache

from mnemule.node.detect.personal_secrets import Found

LABEL_MAX_CHARACTERS = 40

_IBAN_COUNTRIES = {
    15: "NO", 16: "BE", 18: "DK FI FK FO GL NL SD", 19: "MK SI", 20: "AT BA EE KZ LT LU MN XK", 21: "CH HR LI LV",
    22: "BG BH CR DE GB GE IE ME RS VA", 23: "AE GI IL IQ OM SO TL", 24: "AD CZ ES MD PK RO SA SE SK TN VG",
    25: "LY PT ST", 26: "IS TR", 27: "BI DJ FR GR IT MC MR SM", 28: "AL AZ BY CY DO GT HN HU LB NI PL SV",
    29: "BR EG PS QA UA", 30: "JO KW MU YE", 31: "MT SC", 32: "LC", 33: "RU",
}  # fmt: skip
_IBAN_LENGTHS = {country: length for length, countries in _IBAN_COUNTRIES.items() for country in countries.split()}
_IBAN = r"(?<![A-Za-z0-9])(?=([A-Za-z]{2}\d\d(?:[ -]?[A-Za-z0-9]){11,29}))"

# Not the middle of an identifier, a decimal or a path.
_OPENS = r"(?<![\w+])(?<!\w[-/])(?<!\d[.,])"
_CLOSES = r"(?!\w|[-.,]\d|-[A-Za-z]\w{0,9}\d)"
_CARD = (
    rf"{_OPENS}(?=(\d{{13,19}}|\d{{4}}([ .-])\d{{6}}\2\d{{4,5}}|\d{{4}}([ .-])\d{{4}}\3\d{{4}}\3\d{{1,4}})"
    rf"{_CLOSES}( \d{{3}}\b)?)"
)
# Visa; Mastercard, Mir and Maestro; American Express; Diners; JCB; Discover, UnionPay and RuPay; Troy.
_ISSUED = r"4(?:\d{12}|\d{15}|\d{18})|(?:5\d|2[2-7])\d{14}|3[47]\d{13}|3[0689]\d{12}|35\d{14}|6\d{15,18}|9792\d{12}"
_PHONES = (
    r"(?:\+|\(\+(?=\d{1,3}\)))[1-9](?:(?:[ .-]|\) ?| ?\()?\d){7,14}",
    r"(?:1[ .-])?(?:\([2-9]\d\d\) ?\d{3}[ .-]|[2-9]\d\d-\d{3}-|[2-9]\d\d\.\d{3}\.)\d{4}",
    r"0[1-9](?:[ .]\d\d){4}",
    r"(?<!\d{4} )(?:\(0[1-9]\d{0,3}\) ?|0[1-9]\d{1,3} )(?:\d{3,4} \d{3,4}|\d{3} \d\d \d\d|\d{6,8})",
    r"(?<!\d{4} )00[1-9]\d{0,2}(?: \d{2,8}){2,5}",
)
_PHONE = rf"{_OPENS}(?:{'|'.join(_PHONES)}){_CLOSES}"
_LABELLED_PHONE = (
    r"(?i)\b(?:(?:tele|cell)?phone|tel|mobile|cell|fax|whatsapp|call|text|ring|dial|sms|my number"
    r"|(?:reach|contact)(?= \w{1,20} (?:at|on))"
    r"|telefon[ou]?|tel[ée]fono|t[ée]l[ée]phone|t[ée]l|handy|m[óo]vil|portable)"
    r"(?:[ .:#=\"']{1,4}(?:number|no|is|me|us|him|her|them|back|at|on|ist|es|est"
    r"|(?-i:[A-Z][a-z]{1,15})(?= (?:at|on)))){0,4}"
    rf"[ .:#=\"']{{1,4}}(\(?\d(?:(?:[ ./-]|\) ?)?\d){{6,14}}){_CLOSES}"
)
_DECIMAL = r"\+?[\d ]+\.\d+(?:[ -]+\d+\.\d+)?"
_DATE_OR_ADDRESS = (
    r"(?:19|20)\d\d([-/.])\d\d?\1\d\d?\b.*|\d\d?([-/.])\d\d?\2(?:19|20)\d\d\b.*|\d{1,3}(?:\.\d{1,3}){3}"
    r"|(?:19|20)\d\d-(?:19|20)\d\d|\d\d?\.\d\d-\d\d?\.\d\d"
)
_OTHER_LABEL = (
    r"(?i)\b(?:serial|s/?n|imei|iccid|part|order|lot|batch|sku|isbn|ean|tracking|invoice|ticket|model|meter|readings?|version"
    r"|build|timestamp|asset|ref|id)(?:[ .:#=]{1,3}(?:number|no|nr|is|was|reads))*[ .:#=]{0,3}$"
)
_UNIT = r"(?i) ?(?:[%€$£]|(?:eur|usd|gbp|euros|dollars|k?wh|kg|km|litres|liters|bytes|units|ms|hz|pa)\b)"
_compiled = cache(re.compile)


def numbers(text: str) -> Iterator[Found]:
    yield from _ibans(text)
    yield from _cards(text)
    yield from _phones(text)


def _ibans(text: str) -> Iterator[Found]:
    for match in _compiled(_IBAN).finditer(text):
        length = _IBAN_LENGTHS.get(match[1][:2].upper())
        places = [at for at in range(*match.span(1)) if text[at].isalnum()][:length] if length else []
        if len(places) != length or text[places[-1] + 1 : places[-1] + 2].encode().isalnum():
            continue
        if int("".join(str(int(text[at], 36)) for at in places[4:] + places[:4])) % 97 == 1:
            yield places[0], places[-1] + 1, "iban"


def _cards(text: str) -> Iterator[Found]:
    for match in _compiled(_CARD, re.ASCII).finditer(text):
        # Three more digits are the end of a long number, or else its security code.
        for end in (match.end(1), match.end(4)):
            digits = _digits(text[match.start() : max(end, 0)])
            is_valid = _compiled(_ISSUED).fullmatch(digits) and _passes_luhn(digits)
            if is_valid and _is_unclaimed(text, match.start(), end):
                yield match.start(), end, "card"
                break


def _passes_luhn(digits: str) -> bool:
    doubled = sum(sum(divmod(2 * int(digit), 10)) for digit in digits[-2::-2])
    return (doubled + sum(map(int, digits[::-2]))) % 10 == 0


def _phones(text: str) -> Iterator[Found]:
    for match in _compiled(_PHONE, re.ASCII).finditer(text):
        long_enough = len(_digits(match[0])) >= (8 if "+" in match[0] else 10)
        if long_enough and not _compiled(_DECIMAL).fullmatch(match[0]) and _is_unclaimed(text, *match.span()):
            yield *match.span(), "phone"
    for match in _compiled(_LABELLED_PHONE).finditer(text):
        is_other = _compiled(f"{_DATE_OR_ADDRESS}|{_DECIMAL}").fullmatch(match[1])
        if not is_other and _is_unclaimed(text, *match.span(1)):
            yield *match.span(1), "phone"


def _is_unclaimed(text: str, start: int, end: int) -> bool:
    """Whether a number has neither a label before it nor a unit after it that makes it something else."""
    labelled = _compiled(_OTHER_LABEL).search(text, max(0, start - LABEL_MAX_CHARACTERS), start)
    return not labelled and not _compiled(_UNIT).match(text, end)


def _digits(text: str) -> str:
    return "".join(filter(str.isdigit, text))
