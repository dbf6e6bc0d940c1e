"""`mnemule demo`: three temporary nodes, one stick, a correction and an erasure. It never uses the network."""

import tempfile
from pathlib import Path

import click

from mnemule.node.base.wording import counted
from mnemule.node.cli.output import show
from mnemule.node.memory.memory import Memory

USER = "ops"


@click.command()
def demo() -> None:
    """Watch three temporary nodes share notes over one stick."""
    with (
        tempfile.TemporaryDirectory(prefix="mnemule-demo-") as folder,
        Memory(Path(folder, "ridge"), name="ridge", offline=True) as ridge,
        Memory(Path(folder, "delta"), name="delta", key=ridge.fleet_key(), offline=True) as delta,
        Memory(Path(folder, "clinic"), name="clinic", key=ridge.fleet_key(), offline=True, clock=lambda: 0.0) as clinic,
    ):
        _story(ridge, delta, clinic, Path(folder))


def _story(ridge: Memory, delta: Memory, clinic: Memory, folder: Path) -> None:
    stick = folder / "stick"
    _chapter("Three sites, no network. The clinic's clock has no battery and says 1970.")
    impellers = _add(ridge, "Spare impellers for the main pump are in the blue crate.")
    _add(ridge, "Inverter 1 shows fault E042 on hot afternoons.")
    patient = _add(ridge, "Patient Quillfeather is allergic to penicillin.")

    _chapter("The stick goes from ridge to delta to the clinic. One trip is enough.")
    _carry(stick, ridge, delta, clinic)
    _ask(clinic, "where are the spare impelers?")
    show(f"  Can a finder read the stick? {_answer(_holds(stick, 'impellers'))}: it is encrypted.")

    _chapter("The clinic corrects a note. The correction wins, whatever its clock says.")
    clinic.update(impellers, "Spare impellers for the main pump are on the top shelf.")
    _carry(stick, clinic, ridge)
    _ask(ridge, "spare impellers")

    _by_meaning(stick, ridge, delta, clinic)

    _chapter("A patient asks to be forgotten. Delta erases the note, and the stick spreads that.")
    delta.erase(patient)
    _carry(stick, delta, clinic, ridge)
    found = ridge.search("Quillfeather", user_id=USER)["results"]
    show(f"  Does a search at ridge find the note? {_answer(any(note['id'] == patient for note in found))}.")
    show(f"  Is the name in any file of any node? {_answer(_holds(folder, 'Quillfeather'))}.")

    _chapter("All three hold the same state.")
    for memory in (ridge, delta, clinic):
        show(f"  {_name(memory):7} digest {memory.digest()[:16]}, {counted(memory.status()['notes'], 'note')}")
    show("\nNext: mnemule init --name NAME, then mnemule add TEXT and mnemule sync FOLDER.")


def _by_meaning(stick: Path, ridge: Memory, delta: Memory, clinic: Memory) -> None:
    index = ridge.status()["index"]
    if index["encoder"] == "hologram" or index["problem"]:
        _chapter("With the model, a question finds its note in other words too. `mnemule model fetch` gets it.")
        return
    _chapter("A question needs none of the note's words.")
    _ask(ridge, "Which antibiotic is unsafe here?")

    _chapter("Plans change. What holds now comes first, though the old note has the question's words.")
    _add(ridge, "The supply truck comes on Tuesdays.")
    _carry(stick, ridge, delta)
    _add(delta, "Bridge is closed, so deliveries moved from Tuesdays to Fridays.")
    _carry(stick, delta, clinic, ridge)
    _ask(ridge, "When does the supply truck come?")


def _chapter(title: str) -> None:
    click.secho(f"\n{title}", bold=True)


def _name(memory: Memory) -> str:
    return memory.status()["name"]


def _add(memory: Memory, text: str) -> str:
    show(f"  {_name(memory):7} remembers: {text}")
    return memory.add(text, user_id=USER)["results"][0]["id"]


def _carry(stick: Path, *stops: Memory) -> None:
    for memory in stops:
        report = memory.sync(stick)
        show(f"  {_name(memory):7} syncs: received {counted(report['received'], 'change')}, sent {report['sent']}")


def _ask(memory: Memory, query: str) -> None:
    show(f"  {_name(memory):7} searches: {query}")
    found = memory.search(query, user_id=USER, limit=1)["results"]
    show(
        f"          -> {found[0]['memory']} (from {found[0]['provenance']['node']})"
        if found
        else "          -> nothing"
    )


def _holds(folder: Path, word: str) -> bool:
    # Reading LMDB's lock file would drop this process's locks on it.
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != "lock.mdb")
    return any(word.lower().encode() in path.read_bytes().lower() for path in files)


def _answer(yes: bool) -> str:
    return "Yes" if yes else "No"
