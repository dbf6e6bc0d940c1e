"""The `sandbox` and `pii` that a store remembers.

An opener that gives a stricter value makes the store remember it. One that gives a looser value gets it for itself
alone, so that a stray argument or variable can't take the guards off for everyone. Only `change` loosens them for good.
"""

import logging

from mnemule.crdt.errors import DamagedError, DiskFullError, UsageError
from mnemule.node.base.settings_file import SettingsFile
from mnemule.node.core.device import Device
from mnemule.node.core.node import Node
from mnemule.node.core.policy import PII_CHOICES, Policy, check_guards
from mnemule.node.results.notes import Guards

logger = logging.getLogger("mnemule")


def policy_for_opener(node: Node, sandbox: bool | None, pii: str | None) -> Policy:
    """Returns the node's policy with the values that were given, and the store's for those that were not."""
    try:
        kept = read(node)
    except DamagedError as error:
        # The store has to open, if only to be repaired. To guess at anything looser could let personal data in.
        logger.warning("The strictest guards apply for now: %s", error)
        kept = Guards(sandbox=True, pii=PII_CHOICES[-1])
    if _stricter(kept, sandbox, pii) != kept and not node.home.read_only:
        try:
            with _file(node.device).editing() as settings:
                # Another opener may have changed them since they were read.
                settings.update(_stricter(read(node), sandbox, pii))
        except DiskFullError as error:
            # The store has to open on a full disk, if only so that something can be erased.
            logger.warning("These guards hold for this program, but the store can't remember them: %s", error)
    return node.policy._replace(sandbox=kept["sandbox"] if sandbox is None else sandbox, pii=pii or kept["pii"])


def read(node: Node) -> Guards:
    """Returns what the store remembers."""
    file = _file(node.device)
    settings = file.read()
    sandbox = settings.get("sandbox", False)
    pii = settings.get("pii", "keep")
    if not isinstance(sandbox, bool) or pii not in PII_CHOICES:
        raise file.damaged()
    return Guards(sandbox=sandbox, pii=pii)


def change(node: Node, sandbox: bool | None, pii: str | None) -> Guards:
    """Makes the store remember the values that are given, and applies them to this opener at once."""
    check_guards(sandbox, pii)
    node.home.require_writable()
    if node.home.trunk() is not node.home:
        raise UsageError("a branch has its store's guards; change them there")
    with _file(node.device).editing() as settings:
        if sandbox is not None:
            settings["sandbox"] = sandbox
        if pii is not None:
            settings["pii"] = pii
    node.policy = policy_for_opener(
        node, node.policy.sandbox if sandbox is None else sandbox, node.policy.pii if pii is None else pii
    )
    return read(node)


def _stricter(kept: Guards, sandbox: bool | None, pii: str | None) -> Guards:
    strictest_pii = max(kept["pii"], pii or "keep", key=PII_CHOICES.index)
    return Guards(sandbox=kept["sandbox"] or bool(sandbox), pii=strictest_pii)


def _file(device: Device) -> SettingsFile:
    """Returns the store's file. A branch goes by that too, since its notes are merged without being screened again."""
    return SettingsFile(device.home.trunk(), device.host, "guards", "set them again with `mnemule guards`")
