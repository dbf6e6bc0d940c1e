"""API keys. They stay on this node, as hashes, in a file that only its owner can read."""

import hashlib
import json
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from filelock import FileLock

from mnemule import DamagedError, NotFoundError, StorageError, UsageError
from mnemule.node.access.rights import ROLES, Role
from mnemule.spool.files import LocalFiles, publish

FILE_NAME = "api-keys.json"
NAME_MAX_CHARS = 64
SECRET_BYTES = 32


@dataclass(frozen=True)
class ApiKey:
    name: str
    role: Role
    user_id: str | None
    sha256: str
    created_at: str
    revoked_at: str | None = None
    sandboxes: Sequence[str] = ()  # The agents to whose sandboxes it was the first to write.

    def __post_init__(self) -> None:
        if self.role not in ROLES or not (self.user_id is None or (self.user_id and isinstance(self.user_id, str))):
            raise UsageError(f"the key {self.name!r} has no valid role or user")
        if not isinstance(self.sandboxes, list | tuple) or not all(isinstance(name, str) for name in self.sandboxes):
            raise UsageError(f"the key {self.name!r} has no valid list of sandboxes")

    @property
    def agent_id(self) -> str:
        """The agent whose sandbox is this key's from the start, and as whom it writes over MCP."""
        return self.name.strip()

    def overlaps(self, user_id: str | None) -> bool:
        """Whether it can reach some of the same notes as a key with that tie."""
        return None in (self.user_id, user_id) or self.user_id == user_id

    def with_sandbox(self, agent_id: str) -> Self:
        return replace(self, sandboxes=[*self.sandboxes, agent_id])


class KeyFile:
    def __init__(self, store: Path) -> None:
        self.path = store / FILE_NAME

    def read(self) -> list[ApiKey]:
        try:
            return [ApiKey(**fields) for fields in json.loads(self.path.read_bytes())["keys"]]
        except FileNotFoundError:
            return []
        except OSError as error:
            raise StorageError(f"can't read {self.path}: {error.strerror}") from error
        except (ValueError, TypeError, KeyError) as error:
            raise DamagedError(f"{self.path} is damaged; remove it and create the keys again") from error

    def find(self, secret: str) -> ApiKey | None:
        """Returns the key in use with this secret. The file is read each time, so a revocation holds at once."""
        wanted = _hashed(secret)
        return next((key for key in self.read() if key.sha256 == wanted and not key.revoked_at), None)

    def find_revoked(self, secret: str) -> ApiKey | None:
        wanted = _hashed(secret)
        return next((key for key in self.read() if key.sha256 == wanted and key.revoked_at), None)

    def create(self, name: str, role: Role, user_id: str | None = None) -> str:
        """Makes a key and returns its secret, which is kept nowhere."""
        if not name.strip() or not name.isprintable() or len(name) > NAME_MAX_CHARS:
            raise UsageError(f"a key's name must be printable text within the limit of {NAME_MAX_CHARS} characters")
        secret = f"mnk_{secrets.token_urlsafe(SECRET_BYTES)}"
        with self.editing() as keys:
            if any(key.name == name and not key.revoked_at for key in keys):
                raise UsageError(f"there is a key called {name!r} already; revoke it or choose another name")
            keys.append(ApiKey(name, role, user_id, _hashed(secret), _now(), sandboxes=_inherited(keys, name, user_id)))
        return secret

    def revoke(self, name: str) -> None:
        with self.editing() as keys:
            if not any(key.name == name for key in keys):
                raise NotFoundError(f"no key is called {name!r}; see `mnemule api-key list`")
            keys[:] = (replace(key, revoked_at=key.revoked_at or _now()) if key.name == name else key for key in keys)

    @contextmanager
    def editing(self) -> Iterator[list[ApiKey]]:
        """Gives the keys to change under a lock, and saves them unless an error is raised."""
        with FileLock(self.path.with_suffix(".lock"), mode=0o600):
            keys = self.read()
            yield keys
            publish(LocalFiles(), self.path, [json.dumps({"keys": list(map(asdict, keys))}, indent=2).encode()])


def _inherited(keys: list[ApiKey], name: str, user_id: str | None) -> list[str]:
    """Returns the sandboxes of the revoked key that a new one of its name replaces, but for those taken since."""
    replaced = next((key for key in reversed(keys) if (key.name, key.user_id) == (name, user_id)), None)
    in_use = (key for key in keys if not key.revoked_at and key.overlaps(user_id))
    taken = {agent_id for key in in_use for agent_id in (key.agent_id, *key.sandboxes)}
    return [agent_id for agent_id in replaced.sandboxes if agent_id not in taken] if replaced else []


def _hashed(secret: str) -> str:
    """Returns a secret's hash. It is 256 random bits, so neither a salt nor a slow hash would add anything."""
    return hashlib.sha256(secret.encode()).hexdigest()


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
