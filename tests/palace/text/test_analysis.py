import numpy as np
import pytest

from mnemule.palace.query.spelling import Alike, near_terms
from mnemule.palace.text import hologram
from mnemule.palace.text.analysis import terms


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The pumps weren't leaking, Bob's were!", "pump leak bob"),
        ("She bought it; I’m buying", "buy buy"),
        ("İZMİR ızmır Straße ＡＢＣ l'hôpital", "izmir izmir strass abc hopit"),
        ("где НАСОСЫ, синий", "насос син"),
        ("NV-88213", "nv88213 nv 88213"),
        ("(nv88213)", "nv88213 nv 88213"),
        ("E042 3.5 1,200 10.0.0.7", "e042 042 3.5 1200 10.0.0.7"),
        (r"D:\apps\kiln/site.toml", "d app kiln site toml"),
        ("wi-fi", "wifi wi fi"),
        ("学书法ok", "学书 书法 学 书 法 ok"),
        ("ﾎﾟﾝﾌﾟ", "ポン ンプ"),
        ("पानी।", "पान"),
        ("Inverter down", "invert down"),
        ("fetchInvoiceTotals()", "fetchinvoicetot fetch invoic total"),
        ("HTTPServer URLs utf8Decoder", "httpserver http server url utf8decoder utf 8 decod utf8"),
        ("C, C++17, (c#) and C/C++.", "c c++ 17 c# c++ c"),
        ("Notepad++ pump#3 x+y", "notepad++ notepad pump 3 x y"),
        ("groups A+, O- and AB+; O-ring", "group a+ o- ab+ ore ring"),
        ("차를 집에서는 펌프에서 물로", "차를 차 집에 집 펌프 물로 물"),
        ("사과 국가", "사과 국가"),
        ("To be or not", "to be or not"),
        ("👍 … \ud800 \0", ""),
    ],
)
def test_terms(text, expected):
    assert terms(text) == expected.split()


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("והמשאבה", "למשאבה"),
        ("כשהגנרטור", "גנרטור"),
        ("הגז", "גז"),
        ("מַשְׁאֵבָה", "משאבה"),
        ("שֻׁלְחָן", "שולחן"),
        ("הַבֹּקֶר", "בוקר"),
        ('דו"ח', "דו״ח"),
        ("ב-2024", "2024"),
        ("책들을", "책"),
        ("약이", "약은"),
        ("발전기에서도", "발전기를"),
        ("C++로", "c++"),
        ("fetch_invoice_totals", "FetchInvoiceTotals"),
    ],
)
def test_two_spellings_of_a_word_share_a_term(one, other):
    assert set(terms(one)) & set(terms(other))


def test_a_particle_is_not_a_term_to_share():
    assert not set(terms("학교에서")) & set(terms("집에서"))


def distance(one, other):
    return int(np.unpackbits(hologram.encode_terms(one) ^ hologram.encode_terms(other)).sum())


def test_holograms_follow_spelling_order_and_role():
    assert distance(["chlorinator"], ["clorinator"]) < 200
    for unrelated in (["wheelbarrow"], ["rotanirolhc"], ["@chlorinator"]):
        assert 330 < distance(["chlorinator"], unrelated) < 440


def test_a_batch_gets_the_codes_that_queries_get():
    vocabulary = ["pump", "@ann", "насос", "x", "y" * 200]
    groups = [[0], [], [0, 1, 2, 3, 4], [4, 2]] * 100 + [[4] * 11, [4] * 10 + [0] * 3 + [3] * 3]  # Past a byte.
    members = np.array([member for group in groups for member in group])
    codes = hologram.encode(vocabulary, members, np.array([len(group) for group in groups]))
    assert codes.tolist() == [hologram.encode_terms([vocabulary[m] for m in group]).tolist() for group in groups]


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("gaskt", ["gasket"]),
        ("gakset", ["gasket"]),
        ("diafragm", ["diaphragm"]),
        ("train", []),
        ("pmup", []),
        ("e0421", []),
    ],
)
def test_near_spellings(term, expected):
    vocabulary = np.array(sorted(["basket", "diaphragm", "e0422", "gasket", "pump", "trail"]), "S16")
    assert near_terms(term, lambda initial: [Alike.of(initial, [vocabulary])]) == expected
