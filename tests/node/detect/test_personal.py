"""Secrets and personal data go, and everything else stays as it was."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mnemule.node.detect.personal import KINDS, kinds_in, placeholder, redact, without_secrets

# Made up, and put together here so that no scanner takes this file for a leak.
FILLER = "Zq7Lm2Xw9Rt4Vb6Nk1Hs8Jd3Pf5Gc0YaTe"
PRIVATE_KEY = "\n".join(
    ["-----BEGIN OPENSSH PRIVATE" + " KEY-----", FILLER, FILLER, "-----END OPENSSH PRIVATE KEY-----"]
)
VALUES = {
    "email": ["ines.vale@example.org", "o'neil+x@mail.example.co.uk", "jörg@bücher.example", "ines＠example．org"],
    "card": [
        *("4111 1111 1111 1111", "4111-1111-1111-1111", "5555555555554444", "3782 822463 10005", "2223003122003222"),
        *("４１１１ １１１１ １１１１ １１１１", "4111\u200b1111\u200b1111\u200b1111", "4111\xa01111\xa01111\xa01111"),
    ],
    "iban": ["DE89 3704 0044 0532 0130 00", "GB82WEST12345698765432", "be68 5390 0754 7034", "NO93 8601 1117 947"],
    "phone": [
        *("+351 912 345 678", "+1 (415) 555-0132", "+14155550132", "+44 (0)20 7946 0958", "(+34) 612 34 56 78"),
        *("(415) 555-0132", "415-555-0132", "415.555.0132", "020 7946 0958", "06 12 34 56 78", "0532 123 45 67"),
    ],
    "api_key": [f"sk-{FILLER}", f"ghp_{FILLER[:9]}\u200d{FILLER[9:]}"],
    "private_key": [PRIVATE_KEY],
}
SURVIVORS = [
    "pump NV-88213, serial 4111111111111111, IMEI 490154203237518, part 415-555-0132, SN-4111111111111111",
    "4111 1111 1111 1112 fails its check digit, as does DE89 3704 0044 0532 0130 01",
    "on 2024-03-05 14:30:00 +0100, 05.03.2024, 03/05/2024, 20240305143000 and 1709649000123",
    "call on 2024-03-05, call at 10.30-11.30, ring 192.168.100.200, text 12345.678",
    "version 10.15.7.2026, numpy@2.1.0, icon@2x.png, git@github.com:a/b.git, getty@tty1.service",
    "192.168.100.200:8080, fe80::1, 00:1A:2B:3C:4D:5E, 123e4567-e89b-12d3-a456-426614174000",
    "at +41.157944 -8.629105 or 41.1579438, -8.6291053",
    "+12 345 678.90 EUR, +12 345 678 EUR, $1,234,567.89 and 0.4111111111111111",
    "readings 412 415 4190 and 1020 1033 1041 1050, ISBN 978-0-306-40615-7",
    "ｆｕｌｌ width ４２, cafe\u0301, a\u200db and \ud800 stay as written",
]


@pytest.mark.parametrize(("kind", "value"), [(kind, value) for kind, values in VALUES.items() for value in values])
@pytest.mark.parametrize("frame", ["{}", "Use {}.", "caf\u200be\u0301 ({}), 12 left", "联系{}谢谢", "'{}' AND more"])
def test_a_value_becomes_the_name_of_its_kind(kind, value, frame):
    assert redact(frame.format(value)) == frame.format(placeholder(kind))
    assert kinds_in(frame.format(value)) == [kind]
    assert kind in KINDS


@pytest.mark.parametrize("label", ["Call me on", "tel:", "my phone number is", '"mobile":', "Call Ines at"])
@pytest.mark.parametrize("number", ["912345678", "912 345 678", "555-0132"])
def test_a_label_makes_plain_digits_a_phone_number(label, number):
    assert redact(f"{label} {number}.") == f"{label} [redacted phone]."
    assert redact(f"We counted {number}.") == f"We counted {number}."


def test_a_card_is_found_beside_other_digits():
    assert redact("2024 4111 1111 1111 1111 123 12/27") == "2024 [redacted card] 123 12/27"


@pytest.mark.parametrize("text", SURVIVORS)
def test_other_numbers_survive(text):
    assert redact(text) == text
    assert kinds_in(text) == []


def test_secrets_only_leaves_personal_data():
    text = f"ines@example.org +351 912 345 678 password: {FILLER}"
    assert redact(text, secrets_only=True) == "ines@example.org +351 912 345 678 password: [redacted password]"
    assert kinds_in(text) == ["email", "password", "phone"]


PIECES = [value for values in VALUES.values() for value in values]
PIECES += ["token=", 'password: "', '"', " ", "-", ".", "@", "7", "x", "://a:", "Bearer ", "call ", "\u200b"]
PIECES += ["password is ", "DB_PASS=", "password ", "sshpass -p ", "'", "abc123"]


@given(st.lists(st.sampled_from(PIECES), max_size=7).map("".join), st.booleans())
def test_redacting_twice_changes_nothing(text, secrets_only):
    once = redact(text, secrets_only)
    assert redact(once, secrets_only) == once
    assert secrets_only or kinds_in(once) == []


@pytest.mark.parametrize(
    "text",
    [
        *(f"use {prefix}{FILLER}." for prefix in ("sk-", "sk-proj-", "sk_live_", "ghp_", "github_pat_", "glpat-")),
        *(f"`{prefix}{FILLER}`" for prefix in ("xoxb-", "AIza", "hf_", "npm_", "mnk_", "m0sk_", "pypi-")),
        *(f"{prefix}{FILLER}" for prefix in ("m0-", "glrt-", "gldt-", "glptt-", "glcbt-", "xapp-", "GOCSPX-", "xai-")),
        *(f"İ\n{prefix}{FILLER}\nx" for prefix in ("pplx-", "tskey-", "ya29.", "hvb.", "ATATT3", "shpat_", "glsa_")),
        f"eyJ{FILLER}.{FILLER}.{FILLER}",
        f"密钥是sk-{FILLER}",
        f'"a\\nghp_{FILLER}"',
        f"export AWS_SECRET_ACCESS_KEY={FILLER}/+",
        f'{{"apiKey": "{FILLER}"}}',
        f"my API key is {FILLER}",
        f"curl -H 'Authorization: Bearer {FILLER}'",
        f"postgres://ada:{FILLER}@db.test/x",
        PRIVATE_KEY,
        json.dumps(PRIVATE_KEY),
        PRIVATE_KEY.rpartition("\n")[0],
    ],
)
def test_secrets_are_redacted(text):
    assert FILLER[:8] not in redact(text)
    assert "[redacted " in redact(text, secrets_only=True)


@pytest.mark.parametrize(
    ("frame", "secret"),
    [
        ("The wifi password is {}.", "hunter2"),
        ("The password for the staging database is {} until May.", "Tr0ub4dor"),
        ("I changed the router password to {} today.", "blueHeron"),
        ("The admin password was reset to {}", "p@ssword"),
        ('The passphrase is "{}".', "correct horse battery staple"),
        ("My password is {}.", "correcthorsebattery"),
        ("The door passcode is {}.", "4471"),
        ("Das Passwort ist {}", "Sommer24"),
        ("Log in as ada with password {} and wait.", "winch77x"),
        ("The token for the deploy job is {}.", FILLER),
        ("PGPASSWORD={} psql -h db", "swordfish"),
        ("export DB_PASS='{}'", "open sesame"),
        ("db_pwd: {}", "abc123x"),
        ("SECRET_KEY_BASE={}", FILLER),
        ("DEPLOY_TOKEN={} make", "onlyletters"),
        ("Server=db;Uid=ada;Pwd={};", "swordfish"),
        ("mysql -u root -p{} pumps", "swordfish"),
        ("sshpass -p {} ssh pi@ridge", "raspberry"),
        ("curl -s -u ada:{} https://pi.test", "swordfish"),
        ("restic --password={} backup", "swordfish"),
        ("vault login --token {}", FILLER),
        ('network={{ ssid="ridge" psk="{}" }}', "swordfish"),
        ("PresharedKey = {}", f"{FILLER}="),
        ("https://hooks.slack.com/services/{}", f"T000/B000/{FILLER}"),
        ("https://pi.test/a?sv=1&sig={}&x=1", FILLER),
        ("Use {} there.", f"123456789:AA{FILLER}"),
        ("Use {} there.", f"dckr_pat_{FILLER}"),
        ("Use {} there.", f"hvs.{FILLER}"),
        ("{}\nPrivate-MAC: x", f"Private-Lines: 2\n{FILLER}\n{FILLER}"),
    ],
)
def test_a_secret_goes_and_the_words_around_it_stay(frame, secret):
    redacted = without_secrets(frame.format(secret))
    before, _, after = frame.format("\0").partition("\0")
    assert secret not in redacted
    assert redacted.startswith(f"{before}[redacted ")
    assert redacted.endswith(("]" + after, "]" + after.removeprefix(".")))
    assert without_secrets(redacted) == redacted


def test_a_fleet_key_is_redacted(node):
    assert redact(f"Join with {node('a').fleet_key()}!") == "Join with [redacted api_key]!"


@pytest.mark.parametrize(
    "text",
    [
        "The task-runner-with-a-very-long-name-2 uses sk-learn.",
        "token = base64_decode(value)",
        "max_tokens=25000000; the token is invalid; password: required",
        "commit 9d40025c6d7ef00f9d335af80e618d99feb98dd9 at https://pi.test:8888/a@b",
        "-----BEGIN PUBLIC KEY-----",
        "The password is in the safe. The password for the router is stored offline. The password is case-sensitive.",
        "The password was changed on 2024-05-01. The password reset is at https://pi.test/reset2.",
        "PGPASSWORD=$DB_PASSWORD psql; API_KEY=<yours>; SECRET=${SECRET}; DB_PASSWORD=os.getenv('X'); PWD=/home/ada",
        "mysql -u root -p pumps; mkdir -p build; docker login --password-stdin; the first pass is 12 minutes",
        "The secret to a good loaf is 48-hour proofing. The token limit is 200000.",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert redact(text) == text
