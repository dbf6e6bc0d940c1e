"""What the `vector_store` of a Mem0 configuration names: a folder on this machine, or a database on a server."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

from blake3 import blake3

from mnemule.crdt.errors import ValidationError
from mnemule.node.base.home import as_path
from mnemule.node.memory.mem0_config import CONFIG_ERROR

DEFAULT_PROVIDER = "qdrant"
DEFAULT_COLLECTION = "mem0"
# These providers keep their files in a folder unless a server is named. With no `path`, that folder is /tmp/PROVIDER.
LOCAL_PROVIDERS = ("qdrant", "chroma", "faiss")
_QDRANT_FILES = "collection/*/storage.sqlite"
_CHROMA_FILE = "chroma.sqlite3"

# The settings of Mem0 2.2's providers that say which server is meant, and which data on it. The rest are
# credentials and tuning, which may change while the memories stay the same.
_SERVER_KEYS = (
    *("host", "url", "endpoint", "connection_string", "connection_params", "contact_points", "secure_connect_bundle"),
    *("cloud_id", "cluster_url", "mongo_uri", "redis_url", "valkey_url", "workspace_url", "service_name", "tenant"),
    *("vector_bucket_name", "project_id", "project_number", "endpoint_id", "endpoint_name"),
)
_DATABASE_KEYS = (
    *("port", "database", "database_name", "dbname", "db_name", "keyspace", "catalog", "schema", "namespace"),
    *("table_name", "index_id", "index_name", "deployment_index_id", "environment", "region", "region_name"),
)
_CLIENT_KEYS = ("client", "connection_pool")
_URL_LOGIN = re.compile(r"://(?P<user>[^:/@]*)(?::.*)?@")
# On this host, which many projects share, the user's name is all that tells two of them apart.
_SHARED_POOLER = "pooler.supabase."
_LOGIN_SETTING = re.compile(r"(?i)[?&; ]*\b(?:user|password|pwd|token|api[_-]?key)=(?:'[^']*'|[^&; ]*)")


class VectorStore(NamedTuple):
    """The place where one Mem0 configuration kept its memories."""

    provider: str
    collection: str
    path: Path | None  # As it was given, even if a server is named too.
    server: Mapping[str, str]  # The settings that name its server and database, without credentials.
    has_client: bool  # Whether it holds a connection that the application made itself.

    @classmethod
    def of(cls, provider: object, settings: Mapping[str, Any]) -> Self:
        name = str(provider or DEFAULT_PROVIDER).lower()
        server = {key: _address(settings[key]) for key in (*_SERVER_KEYS, *_DATABASE_KEYS) if settings.get(key)}
        if "host" in server:
            server["host"] = server["host"].lower()
        if _SHARED_POOLER in server.get("host", ""):
            server["user"] = str(settings.get("user"))
        is_addressed = any(key in server for key in _SERVER_KEYS)
        if not is_addressed and name not in LOCAL_PROVIDERS and settings.get("api_key"):
            # With a service such as Pinecone, only the key says whose account is meant.
            server["account"] = blake3(json.dumps(str(settings["api_key"])).encode()).hexdigest(16)
        return cls(
            provider=name,
            collection=str(settings.get("collection_name", DEFAULT_COLLECTION)),
            path=as_path(settings["path"], "vector_store.config.path") if settings.get("path") else None,
            server=server,
            has_client=not is_addressed and any(key in settings for key in _CLIENT_KEYS),
        )

    @property
    def is_local(self) -> bool:
        """Whether Mem0 kept its memories in a folder."""
        has_folder = self.provider in LOCAL_PROVIDERS or self.path is not None
        return has_folder and not any(key in self.server for key in _SERVER_KEYS)

    @property
    def chosen_path(self) -> Path | None:
        """Its path, unless that is one that Mem0 fills in. Many systems empty /tmp as they start."""
        return None if self.path in [_default_path(provider) for provider in LOCAL_PROVIDERS] else self.path

    @property
    def label(self) -> str:
        """A name for a folder, which is the same for two configurations only if they shared their memories."""
        if self.has_client:
            raise ValidationError(
                "a client object in vector_store.config doesn't say which database it is; "
                "say where to keep the notes with a `path` key",
                CONFIG_ERROR,
            )
        place = str(self.path or _default_path(self.provider)) if self.is_local else self.server
        identity = json.dumps([self.provider, place, self.collection], sort_keys=True)
        readable = re.sub(r"[^a-z0-9]+", "-", f"{self.provider} {self.collection}".lower())[:40].strip("-")
        return f"{readable}-{blake3(identity.encode()).hexdigest(8)}"

    def memories_file(self) -> Path | None:
        """Returns the file in which Mem0 has this collection's memories, if there is one on this machine."""
        if not self.is_local or "/" in self.collection or "\0" in self.collection:
            return None
        folder = self.path or _default_path(self.provider)
        names = {
            "qdrant": [f"collection/{self.collection}/storage.sqlite"],
            "chroma": [_CHROMA_FILE],
            "faiss": [f"{self.collection}.json", f"{self.collection}.pkl"],
        }
        files = (folder / name for name in names.get(self.provider, ()))
        found = next(filter(os.path.isfile, files), None)
        # Anyone can make a folder in /tmp, so one there counts only if it is this user's.
        must_be_ours = not self.chosen_path and hasattr(os, "getuid")
        if found and must_be_ours and found.stat().st_uid != os.getuid():
            return None
        return found


def qdrant_above(path: Path) -> Path | None:
    """Returns the folder of the Qdrant store that this path lies in, if it does."""
    return next((parent for parent in path.parents if any(parent.glob(_QDRANT_FILES))), None)


def store_around(folder: Path) -> Path | None:
    """Returns the folder if it holds a vector store's files, or Qdrant's above it.

    Chroma's and FAISS's files may lie loose in a project's folder, so those above it don't count.
    """
    holds_store = any(any(folder.glob(pattern)) for pattern in (_QDRANT_FILES, _CHROMA_FILE, "*.faiss"))
    return qdrant_above(folder) or (folder if holds_store else None)


def _default_path(provider: str) -> Path:
    return Path("/tmp", provider).resolve()


def _address(value: object) -> str:
    """Returns a setting as text without its credentials, so that a new password doesn't make it another server."""
    if isinstance(value, Mapping):
        return json.dumps(
            {str(key): _address(item) for key, item in value.items() if _is_address_part(key)}, sort_keys=True
        )
    if isinstance(value, list | tuple):
        return ",".join(sorted(map(_address, value)))
    login = r"://\g<user>@" if _SHARED_POOLER in str(value) else "://"
    return _LOGIN_SETTING.sub("", _URL_LOGIN.sub(login, str(value))).strip().rstrip("/")


def _is_address_part(key: object) -> bool:
    return key in (*_SERVER_KEYS, *_DATABASE_KEYS, "dsn")
