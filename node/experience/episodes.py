"""Episodes: what an agent did and met, as short-lived notes that are counted by signature."""

import re

from mnemule.crdt.edits import METADATA_PREFIX, TEXT, Edit, Origin
from mnemule.crdt.errors import UsageError
from mnemule.node.base.arguments import LABEL_MAX_BYTES, filled_text
from mnemule.node.core.experience_notes import EVENT_TOPIC, without_secrets
from mnemule.node.core.items import id_text
from mnemule.node.core.node import Node
from mnemule.node.core.screen import screened
from mnemule.node.detect.signatures import ERROR, digest, signature
from mnemule.node.experience import advice
from mnemule.node.results.experience import Recorded
from mnemule.palace.source import Scope

SUCCESS = "success"
OBSERVATION = "observation"
ACTIONS = ("tool_call", "diff", "action")
ROLE = "tool"
KIND = METADATA_PREFIX + "kind"
_KIND_NAME = re.compile(r"\w{1,40}")


def record(node: Node, kind: object, text: object, scope: Scope) -> Recorded:
    name = _kind_name(kind)
    said = without_secrets(text, "the text")
    signed = signature(name, said)
    project = node.policy.writes_to
    # A reader with no project counts those of every project.
    everywhere = EVENT_TOPIC + signed
    here = everywhere if project is None else f"{everywhere}:{digest(project)}"
    in_run = None if scope.run is None else f"{everywhere}:{digest(project or '', scope.run)}"
    topics = tuple(dict.fromkeys(filter(None, (everywhere, here, in_run))))
    (edit,) = screened(node, [Edit({TEXT: said, KIND: name}, origin=Origin(*scope, ROLE, topics=topics))])
    op = node.write(lambda writer: writer.add(node.fleet(), edit, episodic=True))
    with node.store.read() as views:
        count = views.count_topic(scope.user, here)
        recorded = Recorded(
            id=id_text(op.id),
            signature=signed,
            count=count,
            run_count=views.count_topic(scope.user, in_run) if in_run else None,
            loop=count > 1 and name != SUCCESS,
            fix=advice.known_fix(node, views, scope, signed) if name == ERROR else None,
        )
    if edit.flags:
        recorded["quarantined"] = next(iter(edit.flags.values()))
    return recorded


def _kind_name(kind: object) -> str:
    """Returns a kind's standard name, so that `Tool call`, `tool-call` and `tool_call` are one."""
    name = "_".join(filled_text(kind, "the kind", LABEL_MAX_BYTES).lower().replace("-", " ").split())
    if not _KIND_NAME.fullmatch(name):
        raise UsageError(f"the kind is a short name such as error or tool_call, not {kind!r:.60}")
    return name
