"""A real distribution, installed by hand into a folder of its own."""

SOURCE = """
import os
from pathlib import Path

Path(__file__).with_name("imported").touch()
GATES = []


def packs(gate):
    GATES.append(gate)
    return [Path(__file__).with_name("trades.toml")]


def encoder(gate):
    groups = [line.split() for line in gate.read(os.environ["TOPICS"]).decode().splitlines()]
    return lambda texts: [
        [9.0 * any(word in text.lower() for word in group) for group in groups]
        + [float(at == sum(text.encode()) % 64) for at in range(64)]
        for text in texts
    ]


def importer(gate, name, file):
    if file.readline() != b"LOGBOOK\\n":
        return None
    return map(entry, file)


def entry(line):
    day, text = line.decode().rstrip().split("|")
    return {"date": day, "text": text, "book": 1} if day else text
"""
PACK = """
language = "en"
[relations]
certified_for = { single = false }
[frames]
states = ["WHO be certified for {certified_for}"]
"""
POINTS = {"packs": "packs", "encoders": "encoder", "importers": "importer"}


def install(site, package="depot-plugin", name="depot", source=SOURCE):
    module = package.replace("-", "_")
    (info := site / f"{module}-1.2.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.2\n")
    groups = (f"[mnemule.{kind}]\n{name} = {module}:{function}\n" for kind, function in POINTS.items())
    (info / "entry_points.txt").write_text("".join(groups))
    (site / f"{module}.py").write_text(source)
    (site / "trades.toml").write_text(PACK)
    return info
