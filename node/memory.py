"""`Memory`: the one interface that every front goes through."""

import copy
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, Self

from mnemule.crdt.errors import UsageError, quoted
from mnemule.node.experience.calls import ExperienceCalls
from mnemule.node.fleet.calls import FleetCalls
from mnemule.node.guards.calls import GuardCalls
from mnemule.node.guards.policy import checked_policy, project_name
from mnemule.node.home import Host, PathLike
from mnemule.node.knowledge.calls import FactCalls
from mnemule.node.mem0.config import MemoryConfig, is_config, options_from
from mnemule.node.notes.calls import NoteCalls
from mnemule.node.parts import Node
from mnemule.node.recall.settings import EncoderChoice, IndexChoices
from mnemule.node.versions import branches
from mnemule.node.versions.calls import VersionCalls
from mnemule.transport.endpoint import Progress, no_progress

Config = Mapping[str, Any] | MemoryConfig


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
        sandbox: bool = False,
        pii: str = "keep",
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
        if config is not None or is_config(path):
            given |= options_from(path if config is None else config)
        if given["durability"] not in ("full", "normal"):
            raise UsageError(f"durability can be 'full' or 'normal', not {quoted(given['durability'])}")
        policy = checked_policy(given["sandbox"], given["pii"], given["project"])
        index = IndexChoices(given["encoder"], given["codec"], given["redundancy"])
        durable = given["durability"] == "full"
        self._node = Node(
            given["path"],
            given["name"],
            given["key"],
            durable,
            clock,
            host or Host(),
            progress,
            index,
            policy,
            given["plugins"],
            read_only=read_only,
        )

    @classmethod
    def from_config(cls, config_dict: Config) -> Self:
        """Takes a Mem0 configuration, and warns of the keys that have no effect."""
        return cls(**options_from(config_dict))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._node.close()

    def in_project(self, name: str | None) -> Self:
        """This open store, narrowed to one project: "auto" detects it, and None widens it to all again."""
        narrowed = copy.copy(self)
        narrowed._node = self._node.in_project(project_name(name))
        return narrowed

    def branch(self, name: str) -> "Memory":
        """Opens a scratch copy of this memory, new or not. It never syncs: `merge` it or `drop_branch` it."""
        node = self._node
        encoder, folder = node.index_choices.encoder, branches.ensure(node, name)
        return Memory(
            folder,
            encoder=encoder,
            clock=node.clock,
            progress=node.progress,
            host=node.host,
            plugins=node.plugin_names,
            **node.policy._asdict(),
        )
