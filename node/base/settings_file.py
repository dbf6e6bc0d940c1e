"""A small JSON file of settings in a store's folder. Backups carry it, and it is never replicated."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mnemule.crdt.errors import DamagedError, StorageError
from mnemule.node.base.home import Home, Host
from mnemule.spool.files import publish
from mnemule.trace.db.environment import plain_errors


class SettingsFile:
    """The file `NAME.json`, which holds one object. `remedy` says what to do once a damaged one has been removed."""

    def __init__(self, home: Home, host: Host, name: str, remedy: str) -> None:
        self.path = home.folder / f"{name}.json"
        self._home = home
        self._host = host
        self._name = name
        self._remedy = remedy

    def read(self) -> dict[str, Any]:
        """Returns the settings, which are empty if there is no file."""
        try:
            settings = json.loads(self.path.read_bytes())
        except FileNotFoundError:
            return {}
        except OSError as error:
            raise StorageError(f"can't read {self.path}: {error.strerror}") from error
        except (ValueError, RecursionError) as error:
            raise self.damaged() from error
        if not isinstance(settings, dict):
            raise self.damaged()
        return settings

    @contextmanager
    def editing(self) -> Iterator[dict[str, Any]]:
        """Gives the settings to change under a lock. A power cut leaves either the old file or the new."""
        with self._home.lock(self._name):
            settings = self.read()
            yield settings
            with plain_errors(self._home.folder):
                publish(self._host.files, self.path, [json.dumps(settings, indent=2).encode()])

    def damaged(self) -> DamagedError:
        """Returns the error for a file whose contents make no sense."""
        return DamagedError(f"{self.path} is damaged; remove it, and {self._remedy}")
