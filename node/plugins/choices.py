"""Which plugins a store has enabled, and their grants. They are kept in a file, and never replicated."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from mnemule.crdt.errors import DamagedError, StorageError
from mnemule.node.base.home import Home, Host
from mnemule.node.plugins.grants import Grant
from mnemule.spool.files import publish
from mnemule.trace.db.environment import plain_errors

FILE_NAME = "plugins.json"
_FORMAT = 1


class Choice(NamedTuple):
    package: str  # Another package that takes the plugin's name inherits nothing.
    enabled: bool = False
    grants: tuple[Grant, ...] = ()


class ChoicesFile:
    def __init__(self, folder: Path) -> None:
        # A branch goes by its store's choices, so that a revocation reaches it.
        is_branch = folder.parent.name == "branches" and (folder.parents[1] / "format").is_file()
        self.store = folder.parents[1] if is_branch else folder
        self.path = self.store / FILE_NAME

    def read(self) -> dict[str, Choice]:
        try:
            fields = json.loads(self.path.read_bytes())
            if fields["format"] > _FORMAT:
                raise StorageError(f"{self.path} was written by a newer release; upgrade mnemule")
            return {name: _choice(**entry) for name, entry in fields["plugins"].items()}
        except FileNotFoundError:
            return {}
        except OSError as error:
            raise StorageError(f"can't read {self.path}: {error.strerror}") from error
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
            raise DamagedError(f"{self.path} is damaged; remove it and enable the plugins again") from error

    @contextmanager
    def editing(self) -> Iterator[dict[str, Choice]]:
        host = Host()
        with Home(self.store, host).lock("plugins"):
            yield (choices := self.read())
            kept = {name: fields_of(choice) for name, choice in choices.items() if choice.enabled or choice.grants}
            with plain_errors(self.store):
                publish(host.files, self.path, [json.dumps({"format": _FORMAT, "plugins": kept}, indent=2).encode()])


def fields_of(choice: Choice) -> dict[str, Any]:
    return choice._asdict() | {"grants": [grant._asdict() for grant in choice.grants]}


def _choice(package: str, enabled: bool, grants: list[Any]) -> Choice:
    parsed = tuple(Grant(grant["action"], grant["path"], tuple(grant["words"])) for grant in grants)
    texts = [package, *(text for grant in parsed for text in (grant.path, *grant.words))]
    # A relative path, an empty one above all, must never pass for a folder that holds everything.
    if type(enabled) is not bool or set(map(type, texts)) != {str} or not all(g.path.startswith("/") for g in parsed):
        raise ValueError("a field is of the wrong type")
    return Choice(package, enabled, parsed)
