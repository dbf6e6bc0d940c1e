"""`Memory`: the one interface that every front goes through."""

import copy
import time
from collections.abc import Callable, Sequence
from typing import Any, Literal, Self

from mnemule.crdt.errors import UsageError, quoted
from mnemule.node.base.arguments import scope_id
from mnemule.node.base.home import Host, PathLike
from mnemule.node.core import remembered_guards
from mnemule.node.core.device import Device
from mnemule.node.core.index_settings import EncoderChoice, IndexChoices
from mnemule.node.core.node import Node
from mnemule.node.core.policy import check_guards
from mnemule.node.history import branches
from mnemule.node.memory.experience_calls import ExperienceCalls, resolved_project
from mnemule.node.memory.fact_calls import FactCalls
from mnemule.node.memory.fleet_calls import FleetCalls
from mnemule.node.memory.guard_calls import GuardCalls
from mnemule.node.memory.history_calls import VersionCalls
from mnemule.node.memory.mem0_config import Config, checked_config, is_config, read_config
from mnemule.node.memory.note_calls import NoteCalls
from mnemule.transport.endpoint import Progress, no_progress


class Memory(NoteCalls, FactCalls, FleetCalls, GuardCalls, ExperienceCalls, VersionCalls):
    """One node's memory, in a folder that is made on first use. Threads and processes may share it."""

    def __init__(
        self,
        path: PathLike | Config | None = None,
        *,
        name: str | None = None,
        key: str | None = None,
        encoder: EncoderChoice = None,
        codec: str | None = None,
        durability: Literal["full", "normal"] = "full",
        read_only: bool = False,
        sandbox: bool | None = None,
        pii: str | None = None,
        clock: Callable[[], float] = time.time,
        project: str | None = None,
        plugins: Sequence[str] | None = None,
        redundancy: bool | None = None,
        progress: Progress = no_progress,
        host: Host | None = None,
        config: Config | None = None,
    ) -> None:
        given: dict[str, Any] = {"path": path, "name": name, "key": key, "encoder": encoder, "codec": codec}
        given |= {"durability": durability, "redundancy": redundancy, "plugins": plugins}
        given |= {"sandbox": sandbox, "pii": pii, "project": project}
        application = None
        if config is not None or is_config(path):
            options, application = read_config(path) if is_config(path) else read_config(config, path)
            given |= options
        if given["durability"] not in ("full", "normal"):
            raise UsageError(f"durability can be 'full' or 'normal', not {quoted(given['durability'])}")
        check_guards(given["sandbox"], given["pii"])
        project = scope_id(given["project"], "the project")
        index = IndexChoices(given["encoder"], given["codec"], given["redundancy"])
        durable = given["durability"] == "full"
        device = Device(
            given["path"],
            clock=clock,
            host=host or Host(),
            progress=progress,
            plugin_names=given["plugins"],
            read_only=read_only,
        )
        self._node = Node(device, name=given["name"], key=given["key"], durable=durable, index=index)
        try:
            self._node.policy = remembered_guards.policy_for_opener(self._node, given["sandbox"], given["pii"])
            self._node.policy = self._node.policy._replace(project=resolved_project(self._node, project))
            if application:
                application.move_in(self._node)
        except BaseException:
            self.close()
            raise

    @classmethod
    def from_config(cls, config_dict: Config) -> Self:
        """Opens the store that a Mem0 configuration leads to, and warns of the keys that have no effect."""
        return cls(config=checked_config(config_dict))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._node.close()

    def in_project(self, name: str | None) -> Self:
        """This open store, narrowed to one project: "auto" detects it, and None widens it to all again."""
        return self._with_policy(project=resolved_project(self._node, name), home_project=None)

    def _with_policy(self, **changes: Any) -> Self:
        """Returns this open store under other terms. It shares every part with this one, and is open for as long."""
        view = copy.copy(self)
        view._node = self._node.with_policy(**changes)
        return view

    def branch(self, name: str) -> "Memory":
        """Opens a scratch copy of this memory, new or not. It never syncs: `merge` it or `drop_branch` it."""
        node = self._node
        encoder, folder = node.log.index_choices.encoder, branches.ensure(node, name)
        return Memory(
            folder,
            encoder=encoder,
            clock=node.device.clock,
            progress=node.device.progress,
            host=node.device.host,
            plugins=node.device.plugin_names,
            sandbox=node.policy.sandbox,
            pii=node.policy.pii,
            project=node.policy.project,
        )
