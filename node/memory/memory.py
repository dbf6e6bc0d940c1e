"""`Memory`: the one interface that every front goes through."""

import copy
import time
from collections.abc import Callable, Sequence
from typing import Any, Literal, Self

from mnemule.crdt.errors import UsageError, quoted
from mnemule.node import history
from mnemule.node.base.arguments import scope_id
from mnemule.node.base.home import Host, PathLike
from mnemule.node.core import circles, remembered_guards, remembered_site
from mnemule.node.core.device import Device
from mnemule.node.core.index_settings import EncoderChoice, IndexChoices
from mnemule.node.core.node import Node
from mnemule.node.core.policy import check_guards
from mnemule.node.memory.answer_calls import AnswerCalls
from mnemule.node.memory.experience_calls import ExperienceCalls, resolved_project
from mnemule.node.memory.fact_calls import FactCalls
from mnemule.node.memory.file_calls import FileCalls
from mnemule.node.memory.fleet_calls import FleetCalls
from mnemule.node.memory.guard_calls import GuardCalls
from mnemule.node.memory.history_calls import HistoryCalls
from mnemule.node.memory.mem0_config import Config, checked_config, is_config, read_config
from mnemule.node.memory.note_calls import NoteCalls
from mnemule.node.memory.trust_calls import TrustCalls
from mnemule.transport.reports import Progress, no_progress


class Memory(
    NoteCalls, AnswerCalls, FileCalls, FactCalls, FleetCalls, GuardCalls, ExperienceCalls, HistoryCalls, TrustCalls
):
    """One node's memory, kept in a folder. Threads and processes may share it, and see each other's writes at once.

    A scope is a `user_id`, an `agent_id`, a `run_id`, or several of them. A time is ISO 8601 text, a date, a
    `datetime` or seconds since 1970, in UTC unless it has an offset. As an upper bound, a date includes its whole day.

    Results are plain dicts and lists, ready for JSON, with times in ISO 8601. A listing that a limit cut short says
    so: a dict has `"has_more": True`, and a `Page`, which is a list, has a true attribute `has_more`.

    Besides the errors that it names, any call raises UsageError for a malformed argument or a write to a read-only
    store, and StorageError if the store can't be read or written.

    In the examples, `memory` is the node "ridge". It holds one note, `note_id`, in which "ines" says "I live in Ghent."
    """

    def __init__(
        self,
        path: PathLike | Config | None = None,
        *,
        name: str | None = None,
        site: str | None = None,
        key: str | None = None,
        encoder: EncoderChoice = None,
        offline: bool = False,
        codec: str | None = None,
        durability: Literal["full", "normal"] = "full",
        read_only: bool = False,
        sandbox: bool | None = None,
        pii: str | None = None,
        clock: Callable[[], float] = time.time,
        project: str | None = None,
        circle: str | None = None,
        plugins: Sequence[str] | None = None,
        redundancy: bool | None = None,
        progress: Progress = no_progress,
        host: Host | None = None,
        config: Config | None = None,
    ) -> None:
        """Opens a store, and makes it on first use. Close it with `close` or a `with` block.

        Args:
            path: The store's folder, or a Mem0 configuration. Default: `$MNEMULE_HOME`, else the user's data folder.
            name: The node's name, which the store remembers. Another name renames it.
            site: Where the node stands, which the store remembers and puts in new notes' metadata. "" removes it.
            key: The fleet key, for a new store. Without it the node starts a fleet of its own.
            encoder: "hologram" (no model), "minilm", "hf:OWNER/MODEL", "plugin:NAME", a model's folder or a function.
                A new store uses "minilm", which is downloaded once if the model hub answers within three seconds.
            offline: Doesn't download "minilm". Search goes by keywords until it is fetched or comes by stick.
            codec: How an encoder's vectors are compressed.
            redundancy: Keeps three copies of each index file. The store remembers this, the codec and the encoder.
            durability: With "normal", writes are faster, but a power cut can lose the last one.
            read_only: Changes nothing in the store's folder, and makes none.
            sandbox: Whether notes with an `agent_id` are seen by that agent alone until they are promoted.
            pii: "keep", "redact" or "block" personal data. The store remembers the strictest `sandbox` and `pii` given.
            clock: Returns seconds since 1970.
            project: The only project to work in. "auto" detects it from the working folder.
            circle: In a managed fleet, the only circle to work in.
            plugins: The names of the plugins to enable.
            progress: Called with `(task, done, total)` during long work.
            host: Internal: the simulator's randomness and file access.
            config: A Mem0 configuration, whose keys override these arguments.
        Raises: UsageError if the store has another fleet key; DamagedError if it was only partly copied.

        >>> with Memory("delta", name="delta", key=memory.fleet_key()) as delta:
        ...     delta.status()["name"]
        'delta'
        """
        # The arguments that a Mem0 configuration may override.
        given: dict[str, Any] = {"path": path, "name": name, "key": key, "encoder": encoder, "codec": codec}
        given |= {"durability": durability, "redundancy": redundancy, "plugins": plugins}
        given |= {"sandbox": sandbox, "pii": pii, "project": project, "site": site}
        application = None
        if config is not None or is_config(path):
            options, application = read_config(path) if is_config(path) else read_config(config, path)
            given |= options
        if given["durability"] not in ("full", "normal"):
            raise UsageError(f"durability can be 'full' or 'normal', not {quoted(given['durability'])}")
        check_guards(given["sandbox"], given["pii"])
        project = scope_id(given["project"], "the project")
        site = remembered_site.checked_site(given["site"])
        durable = given["durability"] == "full"
        device = Device(
            given["path"],
            clock=clock,
            host=host or Host(),
            progress=progress,
            plugin_names=given["plugins"],
            read_only=read_only,
        )
        index = IndexChoices(given["encoder"], given["codec"], given["redundancy"], not device.home.exists(), offline)
        self._node = Node(device, name=given["name"], key=given["key"], durable=durable, index=index)
        try:
            self._node.policy = remembered_guards.policy_for_opener(self._node, given["sandbox"], given["pii"])
            site = remembered_site.site_for_opener(device, site)
            self._node.policy = self._node.policy._replace(project=resolved_project(self._node, project), site=site)
            self._node.store = circles.named(self._node, circle).store
            if application:
                application.move_in(self._node)
        except BaseException:
            self.close()
            raise

    @classmethod
    def from_config(cls, config_dict: Config) -> Self:
        """Returns the open store that a Mem0 configuration leads to, and warns of the keys that have no effect.

        Args:
            config_dict: A dict or a `MemoryConfig`. A local Mem0 store that it names is imported at the first open.
        Raises: ValidationError if the configuration is malformed, or doesn't say which store it means.

        >>> with Memory.from_config({"path": "clinic", "name": "clinic"}) as clinic:
        ...     clinic.status()["name"]
        'clinic'
        """
        return cls(config=checked_config(config_dict))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes the store, also for the objects that `in_project` gave. Closing it again does nothing.

        Raises: StorageError if the store can't be used.

        >>> memory.close()
        """
        self._node.close()

    def in_project(self, name: str | None) -> Self:
        """Returns this open store, narrowed to one project for both reads and writes. It needs no closing.

        Args:
            name: The project. "auto" detects it from the working folder, and None widens the store to all again.
        Raises: UsageError if the name is blank.

        >>> memory.in_project("winch").get_all(user_id="ines")
        {'results': []}
        """
        return self._with_policy(project=resolved_project(self._node, name), home_project=None)

    def _with_policy(self, **changes: Any) -> Self:
        """Returns this open store under another policy. It shares every part with this one, and is open for as long."""
        view = copy.copy(self)
        view._node = self._node.with_policy(**changes)
        return view

    def branch(self, name: str) -> "Memory":
        """Returns an open scratch copy of the whole store. It never syncs: `merge` it or `drop_branch` it.

        Args:
            name: The branch, which is made if it is new. Names are as for `checkpoint`.
        Raises: UsageError if this is a branch itself.

        >>> with memory.branch("plan-b") as scratch:
        ...     _ = scratch.delete(note_id)
        >>> memory.get(note_id)["memory"]
        'I live in Ghent.'
        """
        node = self._node
        return Memory(
            history.branches.ensure(node, name),
            encoder=node.log.index_choices.encoder,
            offline=True,
            clock=node.device.clock,
            progress=node.device.progress,
            host=node.device.host,
            plugins=node.device.plugin_names,
            sandbox=node.policy.sandbox,
            pii=node.policy.pii,
            project=node.policy.project,
            circle=circles.name_of(node),
        )
