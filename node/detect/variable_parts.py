"""Taking out of a line what differs each time a fault occurs. A number stays unless something marks it as such."""

import re

_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}"
_CLOCK = r"\d\d?:\d\d:\d\d(?:[.,]\d+)?(?: ?[AP]M)?(?: ?(?:Z|UTC|GMT|[A-Z]{1,2}[SD]T|CET)\b)?(?: ?[+-]\d\d:?\d\d)?"
_FILE_CLOCK = r"\d\d[_-]\d\d[_-]\d\d(?:[_.-]\d+)?Z?"
_DATE = rf"\d{{4}}[-/]\d\d[-/]\d\d|\d\d?[./]\d\d?[./]\d{{4}}|\d\d?[ /-]{_MONTH}[ /-]\d{{4}}|{_MONTH} +\d\d?,? \d{{4}}"
_TIME = re.compile(
    rf"(?<![\w.])(?<!\w:)(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]{{0,6}},? )?"
    rf"(?:(?:{_DATE})(?:[T :_](?:{_CLOCK}|{_FILE_CLOCK}|\d\d:\d\dZ?))?"
    rf"|{_MONTH} +\d\d? {_CLOCK}(?: \d{{4}})?|{_CLOCK}(?!:\w\w\b))"
)
_UUID = re.compile(r"(?<![0-9a-f])[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_PATH = re.compile(r"(?<![\w/\\:.~-])(?:file://|[A-Za-z]:|~|[\w.@-]*)(?:[/\\]+[\w.@+~$%-]+)+")
_SLASHES = re.compile(r"[/\\]+")
_TEMPORARY = re.compile(r"(?:/private)?(?:(?:/var)?/tmp|/var/folders/[^/]+/[^/]+/T|/dev/shm|/run/user/\d+)/|.*/Temp/")
_HOME = re.compile(r"(?:[A-Za-z]:|/var)?/(?:home|Users)/[^/]+|/root\b|~")
_SOURCE = re.compile(r"\.(?:py|[cm]?[jt]sx?|c|h|cc|[ch]pp|rs|go|java|kt|rb|php|cs|swift|sh|o)$")
_MADE_UP = re.compile(r"\.?te?mp.|.*\d|.*[a-z][A-Z]{2}")

# A number after one of these is a code, whatever its size.
_CODE = r"(?P<code>(?i:\b(?:code|errno|error|status|signal|hresult|sqlstate))\W{0,3}(?:0x[0-9a-fA-F]{1,8}|\d{1,10})\b)"
_COUNTED = (
    "line|lineno|ln|col|column|char|position|pos|offset|index|len|length|size|row|record|attempts?|retry|try|"
    "p?pid|tid|process|thread|goroutine|worker|fd|handle|inode|job|task|run|build|request|session|connection|"
    "transaction|txn|seq|user|order"
)
_UNIT = "[nuµm]?s|secs?|(?:milli)?seconds?|min(?:ute)?s?|h|hours?|[kKMGT]i?B|B|bytes?|times|attempts|retries|tries"
_PASSING = re.compile(
    "|".join(
        (
            _CODE,
            r"(?P<version>(?<![\w.])v?\d+\.\d+\.\d+(?![\w.])|(?:[=<>]=|(?i:version|python|http)[ /]?)\d+(?:\.\d+)+)",
            r"(?P<place>(?:\.[A-Za-z]{1,5}|[>\]]))(?::\d+(?::\d+)?\b|\(\d+(?:, ?\d+)?\))",
            rf"(?P<label>(?i:\b(?:{_COUNTED}))(?: is)?[ :=#_-]{{1,3}})\d+(?:(?:[-/]| of )\d+)?\b",
            r"(?P<id>(?:(?<![A-Za-z])(?:id|ID|Id)|[a-z]I[dD])[\"']?(?:[:=] ?[\"']?(?=\w)| [\"'#]?(?=[\w-]*\d)))[\w-]+",
            r"(?P<process>\w\[|\(node:|' \(|==(?=\d+==)|#)\d+\b",
            r"(?<=: )\d+(?= +(?:Segmentation fault|Killed|Aborted|Bus error|Terminated))",
            r"(?<=\bat )\d\d?:\d\d\b",
            r"(?<![\w.])\d{1,3}(?:\.\d{1,3}){3}(?![\w.]\d)",
            r"\b(?:[0-9a-fA-F]{2}:){5}[0-9a-fA-F]{2}\b",
            r"\b0x[0-9a-fA-F]{3,}\b|(?<=\+)0x[0-9a-fA-F]+\b|(?<=\w@)[0-9a-f]{5,8}\b",
            rf"(?<![\w.])(?:\d+[hm])*\d+(?:[.,]\d+)* ?(?:(?:{_UNIT})\b|%)",
            r"(?<![\w.])\d+\.\d+\b",
            r"(?<![A-Za-z0-9])(?<![A-Z]-)(?:\d{5,}|(?=[a-f]*\d)[0-9a-f]{7,}|(?=[A-F]*\d)[0-9A-F]{8,})(?![A-Za-z0-9])",
            r"(?<![A-Za-z0-9])(?=[A-Za-z0-9]{8})[A-Za-z]*+(?:\d++[A-Za-z]++){2,}+\d[A-Za-z0-9]*",
            r"(?<=[a-z]_)(?=[A-Za-z]*\d)(?=[a-z\d]*[A-Z])[A-Za-z0-9]{14,}",
        )
    )
)
_ADDRESS = re.compile(r"(?<= at )0x[0-9a-fA-F]{6,}\b")
_KEPT_BEFORE = ("label", "id", "process")
_HOST_ENDINGS = (".com", ".org", ".net", ".io", ".local", ".lan")


def scrub(line: str) -> str:
    """Masks the times, ids, paths and passing numbers in a line of an error."""
    line = _PATH.sub(_portable_path, _TIME.sub("#", _UUID.sub("#", line)))
    return " ".join(_PASSING.sub(_masked, line).split())


def scrub_lightly(text: str) -> str:
    """Masks only times, ids and temporary paths. In a command or a diff, a number or a folder is there on purpose."""
    text = _ADDRESS.sub("#", _TIME.sub("#", _UUID.sub("#", text)))
    return " ".join(_PATH.sub(_outside_temporary, text).split())


def _masked(found: re.Match[str]) -> str:
    if found.lastgroup in ("code", "version") or found["place"] in _HOST_ENDINGS:
        return found[0]
    if found["place"]:
        return found["place"]
    return f"{found[found.lastgroup] if found.lastgroup in _KEPT_BEFORE else ''}#"


def _portable_path(found: re.Match[str]) -> str:
    """Returns a path without the folders of code and homes, which differ by site. `/etc/hosts` stays whole."""
    path = _SLASHES.sub("/", found[0].removeprefix("file://"))
    if temporary := _TEMPORARY.match(path):
        return _temporary_name(path[temporary.end() :])
    if _HOME.fullmatch(path):
        return "~"
    return path.rpartition("/")[2] if _HOME.match(path) or _SOURCE.search(path) else path


def _outside_temporary(found: re.Match[str]) -> str:
    path = _SLASHES.sub("/", found[0])
    temporary = _TEMPORARY.match(path)
    return _temporary_name(path[temporary.end() :]) if temporary else found[0]


def _temporary_name(path: str) -> str:
    """Returns the name of a temporary file if someone seems to have chosen it, and else a placeholder."""
    folder, _, name = path.rpartition("/")
    stem, dot, ending = name.partition(".")
    if folder and dot and not _MADE_UP.match(stem or name):
        return name
    return f"<tmp>.{ending}" if stem and ending.isalpha() and len(ending) < 5 else "<tmp>"
