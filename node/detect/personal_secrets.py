"""Finds credentials: by a known shape, by the label before them, or by their place in a command."""

import re
from collections.abc import Iterator
from functools import cache

Found = tuple[int, int, str]

# A key that was cut short has no END line: then its base64 lines go.
_PRIVATE_KEY = (
    r"(?s)-----BEGIN [A-Z0-9 ]{0,40}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:(?!-----BEGIN |-----END ).)*+-----END [A-Z0-9 ]{0,40}-----|(?:(?:\s|\\[rn])*+[A-Za-z0-9+/=]{16,})*+)"
    r"|AGE-SECRET-KEY-1[0-9A-Z]{40,}"
    r"|Private-Lines: \d{1,4}(?:(?:\s|\\[rn])++[A-Za-z0-9+/=]{4,}+(?!-))++"  # PuTTY
)
_TOKENS = (
    r"mnk_[\w-]{20,}",  # An API key of ours.
    r"mnemule1-[a-z2-7]{20,}",  # A fleet key.
    r"m0(?:sk_|-)[\w-]{20,}",  # Mem0
    r"sk-(?=[\w-]{0,200}[0-9A-Z])[\w-]{20,}",  # OpenAI, Anthropic and those that copy them
    r"(?:[sr]k_(?:live|test)|whsec)_\w{16,}",  # Stripe
    r"(?:gh[pousr]|github_pat)_\w{20,}",
    r"gl(?:pat|rt|dt|ptt|cbt)-[\w-]{16,}",  # GitLab
    r"(?:xox[a-z]|xapp)-[\w-]{10,}",  # Slack
    r"(?:AKIA|ASIA)[0-9A-Z]{16}\b",  # AWS
    r"(?:AIza|ya29\.)[\w-]{30,}|GOCSPX-[\w-]{20,}",  # Google
    r"(?:hf|npm|gsk|r8)_[A-Za-z0-9]{30,}",  # Hugging Face, npm, Groq, Replicate
    r"(?:do[opr]_v1|shp(?:at|ca|pa|ss)|lin_api|ntn|sbp)_[A-Za-z0-9]{30,}",  # DigitalOcean, Shopify and others
    r"(?:dckr_pat_|glsa_|hv[sb]\.|ATATT3)[\w=-]{24,}",  # Docker, Grafana, Vault, Atlassian
    r"(?:pypi|xai|pplx|tskey)-[\w-]{30,}",
    r"SG\.[\w-]{16,200}+\.[\w-]{16,}",  # SendGrid
    r"(?:bot)?\d{8,10}:AA[\w-]{30,}",  # Telegram
    r"eyJ[\w-]{8,1000}+\.[\w-]{8,8000}+\.[\w-]{8,}",  # JSON Web Tokens
)
# After the \n of a pasted string literal, too.
_TOKEN = rf"(?a)(?:(?<![A-Za-z0-9-])|(?<=\\n))(?:{'|'.join(_TOKENS)})"
_TOKEN_SIGNS = (
    *("_", "mnemule1-", "m0-", "sk-", "glpat-", "glrt-", "gldt-", "glptt-", "glcbt-", "xox", "xapp-", "akia", "asia"),
    *("aiza", "ya29", "gocspx-", "hvs.", "hvb.", "atatt3", "pypi-", "xai-", "pplx-", "tskey-", "sg.", ":aa", "eyj"),
)
_WEBHOOK = r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([\w/-]{20,})"

_BARE = r"""[^\s`"',;(]"""
_NOT_DONE = rf"(?!{_BARE}{{0,200}}\[redacted )"
# A variable, a placeholder or a path only stands for the secret, and is worth remembering.
_NO_STAND_IN = r"(?![$<{%*/~-]|\.\.?/)"
_KEY_NAMES = r"(?:api|access|secret|private|auth|account|encryption|signing|preshared)[ _-]?key(?:_base)?|secret|token"
_PASSWORD_WORDS = r"pass(?:w(?:or)?d|phrase|code)|passwort|contraseña|mot de passe"
_PASSWORD_NAMES = rf"{_PASSWORD_WORDS}|(?<=[a-z]_)(?:pass|pwd?)|(?<![a-z])psk"


def _labelled(name: str, min_length: int) -> str:
    """Returns the pattern for a value that follows its name, as in code and settings."""
    quoted = rf"""["']?[ \t]{{0,40}}[:=][ \t]{{0,40}}["']([^\s"']{{{min_length},4000}}+)["']"""
    # Unquoted, it needs a digit, or `token = read_token()` would go as well.
    bare = (
        r"""(?:["']?[ \t]{0,40}[:=]| is:?)[ \t]{0,40}[`"']?"""
        rf"(?={_BARE}{{0,200}}\d)(?!{_BARE}{{0,200}}+\(){_NOT_DONE}({_BARE}{{{min_length},}})"
    )
    return rf"(?i)(?:{name})(?:{quoted}|{bare})"


def _argument(before: str) -> str:
    """Returns the pattern for a word of a command or of a shell's environment, which need not have a digit."""
    quoted = rf"""(?:"{_NO_STAND_IN}{_NOT_DONE}([^"\n]{{4,200}}+)"|'{_NO_STAND_IN}{_NOT_DONE}([^'\n]{{4,200}}+)')"""
    bare = rf"{_NO_STAND_IN}(?!{_BARE}{{0,200}}+\(){_NOT_DONE}({_BARE}{{4,}})"
    return rf"(?:{before})(?:{quoted}|{bare})"


def _in_prose(name: str, min_length: int) -> str:
    """Returns the pattern for a sentence such as "the password for the router is now X"."""
    lead = rf"(?i:{name})(?: (?:for|of|to|on|at|in)(?: [\w.@'-]{{1,60}}+){{1,5}}?)?"
    verb = r"(?::| (?:is|was|ist|es|est)(?: now| still)?:?|(?: (?:is|was|has been))?(?: (?:changed|set|reset))? to) "
    quoted = rf"""["“`](?!\[redacted )([^"”`\n]{{{min_length},200}}+)["”`]"""
    # To be no ordinary word, it has a digit, a sign or a capital inside it. "8-character" and "2024-05-01" are none.
    is_odd = rf"(?={_BARE}{{0,200}}?(?:\d|[!@#$%^&*+]\w|[a-z][A-Z]))(?!\d+-[a-z]+\b|\d{{4}}-\d\d-\d\d)"
    bare = rf"""'?{_NO_STAND_IN}{is_odd}(?!{_BARE}{{0,200}}+\(|\w{{1,9}}://){_NOT_DONE}"""
    return rf"{lead}{verb}(?:{quoted}|{bare}({_BARE}{{{min_length - 1},4000}}[^\s`\"',;(.)]))"


_PASSWORD_SIGNS = ("pass", "contraseña", "_pw", "psk")
_KEY_SIGNS = ("key", "secret", "token")
# A password of words alone, such as "correcthorsebattery", is longer than a remark on one, and ends the clause.
_LONG_WORD = (
    r"(?i:password|passphrase)(?::| is:?) (?![a-z-]*(?:ed|ing|ive|ble|ly)\b)([a-z-]{14,200}+)(?=[.,;]?\r?$|[.,;] )"
)
_PASSWORD_SETTING = r"(?:PASSW(?:OR)?D|PASSPHRASE|_PASS|_PWD?)=|--password=|;(?i:password|pwd)="
_COMMAND_WORDS = r"(?: [^\s|;&]{1,200}+){0,12}?"

# The kind; the pattern, where a group is the value and the rest stays; words of which a match holds one.
_PATTERNS = (
    ("private_key", _PRIVATE_KEY, ("private key", "age-secret", "private-lines")),
    ("api_key", _TOKEN, _TOKEN_SIGNS),
    ("api_key", _WEBHOOK, ("hooks",)),
    ("api_key", r"(?i)\b(?:Bearer|Authorization: {0,9}(?:Basic|Token)) +([\w.~+/=-]{16,})", ("bearer", "authoriz")),
    ("api_key", r"(?i)[?&](?:sig|x-amz-signature)=([\w%+/=-]{20,})", ("sig=", "signature=")),
    ("api_key", _labelled(_KEY_NAMES, 8), _KEY_SIGNS),
    ("api_key", _in_prose(_KEY_NAMES, 16), _KEY_SIGNS),
    ("api_key", _argument(r"(?:_TOKEN|SECRET|(?:API|ACCESS|SECRET|PRIVATE)_?KEY)=|--(?:token|api-key)="), _KEY_SIGNS),
    ("api_key", rf"--(?:token|api-key) (?={_BARE}{{0,200}}\d){_NO_STAND_IN}({_BARE}{{8,}})", _KEY_SIGNS),
    ("password", r"://[^\s:/@]{0,200}:([^\s/@]{1,200})@", ("://",)),
    ("password", _labelled(_PASSWORD_NAMES, 6), _PASSWORD_SIGNS),
    ("password", _in_prose(_PASSWORD_WORDS, 4), _PASSWORD_SIGNS),
    ("password", _LONG_WORD, _PASSWORD_SIGNS),
    ("password", rf"\b(?i:password) (?={_BARE}{{0,200}}?[A-Za-z]\d){_NO_STAND_IN}({_BARE}{{6,}})", _PASSWORD_SIGNS),
    ("password", _argument(_PASSWORD_SETTING), ("pass", "pw")),
    ("password", _argument(r"\bsshpass -p ?"), ("sshpass",)),
    ("password", _argument(rf"\b(?:mysql|mysqldump|mariadb){_COMMAND_WORDS} -p"), ("mysql", "mariadb")),
    ("password", _argument(rf"""\bcurl{_COMMAND_WORDS} (?:-u|--user) ["']?[^\s:"']{{1,200}}+:"""), ("curl",)),
)
_compiled = cache(re.compile)


def secrets(text: str) -> Iterator[Found]:
    lowered = text.lower()
    for kind, pattern, signs in _PATTERNS:
        if not (present := [sign for sign in signs if sign in lowered]):
            continue
        # The patterns are slow beside a search for their signs. Only a private key goes over several lines.
        stretches = [(0, len(text))] if kind == "private_key" else _lines_with(text, present)
        for start, end in stretches:
            for match in _compiled(pattern).finditer(text, start, end):
                yield *match.span(match.lastindex or 0), kind


def _lines_with(text: str, signs: list[str]) -> Iterator[tuple[int, int]]:
    """Yields the start and the end of each line that holds one of the signs."""
    start = 0
    for line in text.split("\n"):
        if any(map(line.lower().__contains__, signs)):
            yield start, start + len(line)
        start += len(line) + 1
