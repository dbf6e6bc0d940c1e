"""Ops made by hand, as another release or a faulty peer might write them."""

from mnemule.crdt.edits import TEXT, Edit, Origin
from mnemule.crdt.ops import NO_PREVIOUS, NOTE_STREAM, Chain, Claims, Kind, link, user_tag
from mnemule.crdt.runs import Run, Signer
from mnemule.node.core.items import id_text
from mnemule.node.core.screen import screened

FLEET = b"fleet-id"
SALT = bytes(range(16))


class Pen:
    """Writes one chain. `copy.copy` of a pen is a cloned card."""

    def __init__(self, name, stream=NOTE_STREAM, fleet=FLEET):
        self.signer = Signer(name.encode().ljust(32, b"."), name)
        self.chain = Chain(self.signer.author.node, stream)
        self.fleet = fleet
        self.seq, self.tip = 0, NO_PREVIOUS

    def raw(self, claims, body):
        op = link(self.chain, self.seq + 1, self.tip, claims, body)
        self.seq, self.tip = op.seq, op.hash
        return op

    def write(self, kind, edit, stamp=1, notes=(), user="u"):
        return self.raw(Claims(stamp, kind, self.fleet, user_tag(self.fleet, user), notes).pack(), edit.pack(SALT))

    def add(self, text, stamp=1, **registers):
        return self.write(Kind.ADD, Edit({TEXT: text, **registers}, origin=Origin("u")), stamp)

    def run(self, *ops):
        return Run(self.signer.author, list(ops), self.signer.sign(ops[-1]))


def store_of(memory):
    return memory._node.store


def all_runs(memory):
    store = store_of(memory)
    chains = store.chains()
    return [run for stretch in chains.pills_first(chains.everything()) for run in store.runs(stretch, lambda: None)]


def damage(folder, text):
    """Changes one letter of this text wherever the store's file has it."""
    (path,) = folder.glob("trace-*/data.mdb")
    data = path.read_bytes()
    assert text.encode() in data
    path.write_bytes(data.replace(text.encode(), b"#" + text.encode()[1:]))


def episode(memory, text, user_id="u", topics=(), **registers):
    """A note on a monthly stream, as `record_event` writes it."""
    node = memory._node
    edit = Edit({TEXT: text, **registers}, origin=Origin(user_id, topics=topics))
    (edit,) = screened(node, [edit])
    return id_text(node.write(lambda writer: writer.add(node.fleet(), edit, episodic=True)).id)
