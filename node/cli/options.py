"""What the commands share: opening the store, common options, and reading what the user hands in."""

import functools
import io
import json
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar, cast

import click

from mnemule.crdt.errors import StorageError, UsageError
from mnemule.node import history
from mnemule.node.base.arguments import DEFAULT_USER
from mnemule.node.base.home import Home, Host, store_folder
from mnemule.node.cli.output import ProgressBars
from mnemule.node.importers.encoding import encoding_of
from mnemule.node.memory.memory import Memory

F = TypeVar("F", bound=Callable[..., Any])

INPUT_MAX_BYTES = 32 * 1024 * 1024

json_option = click.option("--json", "as_json", is_flag=True, help="Print the Python call's result as JSON.")
user_option = click.option("--user", "user_id", default=DEFAULT_USER, show_default=True, help="Whose notes.")
any_user_option = click.option("--user", "user_id", help="Only this user's. Default: everyone's.")
version_option = click.option("--if-version", metavar="VERSION", help="Refuse if the note no longer has this version.")
order_option = click.option("--order", type=click.Choice(["newest", "oldest"]), help="Sort by when they were said.")
sandbox_option = click.option("--agent", "agent_id", help="The agent in whose sandbox it is.")


def scope_options(command: F) -> F:
    agent = click.option("--agent", "agent_id", help="Only this agent's.")
    run = click.option("--run", "run_id", help="Only this run or conversation.")
    return user_option(agent(run(command)))


def window_options(command: F) -> F:
    since = click.option("--since", metavar="TIME", help="Only what was said at this time or later.")
    until = click.option("--until", metavar="TIME", help="Only what was said by this time, or by the end of this date.")
    return since(until(command))


def store_path() -> Path:
    given = click.get_current_context().find_root().params
    home = Home(store_folder(given.get("store")), Host())
    return home.folder if given.get("branch") is None else history.branches.branch_folder(home, given["branch"])


def policy_options() -> dict[str, Any]:
    """Returns the arguments for `Memory` that were given before the command."""
    given = click.get_current_context().find_root().params
    # A flag that was left out is False, which would set aside a sandbox that the store remembers.
    names = ("sandbox", "pii", "project", "circle")
    return {name: given[name] for name in names if given.get(name) not in (None, False)}


def store_exists() -> bool:
    return Home(store_path(), Host()).exists()


def existing(store: Path) -> Path:
    """Returns the folder, or raises StorageError if it holds no store."""
    if not Home(store, Host()).exists():
        raise StorageError(f"there is no store in {store}; make one with `mnemule init`")
    return store


@contextmanager
def opened(create: bool = False, **options: Any) -> Iterator[Memory]:
    """Opens the store. Most commands refuse a missing one, since a mistyped path would get a fleet of its own."""
    if not create:
        existing(store_path())
    with (
        closing(ProgressBars()) as progress,
        Memory(store_path(), progress=progress, **policy_options() | options) as memory,
    ):
        yield memory


def read_input(name: str) -> str:
    """Returns the text of a file, or of standard input if the name is `-`."""
    what = "standard input" if name == "-" else name
    try:
        with click.open_file(name, "rb") as file:
            data: bytes = file.read(INPUT_MAX_BYTES + 1)
    except OSError as error:
        raise StorageError(f"can't read {what}: {error.strerror}") from error
    if len(data) > INPUT_MAX_BYTES:
        raise UsageError(f"{what} is over the limit of {INPUT_MAX_BYTES:,} bytes")
    try:
        return data.decode(encoding_of(io.BytesIO(data)) or "utf-8")
    except UnicodeDecodeError as error:
        raise UsageError(f"{what} can't be read as text (see byte {error.start}); save it as UTF-8") from None


def text_argument(text: str) -> str:
    return read_input(text).rstrip("\r\n") if text == "-" else text


def pairs(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, Any] | None:
    """Parses KEY=VALUE options. A value that is JSON as it stands, such as 3 or true, is that; 1.10 is text."""
    parsed = {}
    for pair in given:
        key, equals, text = pair.partition("=")
        if not key or not equals:
            raise click.BadParameter(f"{pair!r} is not KEY=VALUE")
        try:
            value = json.loads(text)
            parsed[key] = value if text[0] in '[{"' or json.dumps(value, allow_nan=False) == text else text
        except (ValueError, RecursionError):
            parsed[key] = text
    return parsed or None


id_argument = click.argument("prefix", metavar="ID")


def where_option(command: F) -> F:
    """Gives the command its `filters`. It also turns `--user '*'` into the filter that spans all users."""

    @click.option("--where", multiple=True, callback=pairs, metavar="KEY=VALUE", help="Only notes with this metadata.")
    @click.option("--kind", help="Only notes of this kind.")
    @click.option("--tag", "tags", multiple=True, help="Only notes with this tag. It can be repeated.")
    @click.option("--source", help="Only notes from this source.")
    @click.option("--min-importance", type=click.IntRange(1, 5), help="Only notes marked as at least this important.")
    @functools.wraps(command)
    def filtered(where: dict[str, Any] | None, tags: tuple[str, ...], min_importance: int | None, **given: Any) -> Any:
        wanted = [{key: value} for key in ("kind", "source") if (value := given.pop(key)) is not None]
        wanted += [{"tags": {"eq": tag}} for tag in tags]
        wanted += [] if min_importance is None else [{"importance": {"gte": min_importance}}]
        if given.get("user_id") == "*":
            wanted.append({"user_id": given["user_id"]})
            given["user_id"] = None
        return command(filters={"AND": [where or {}, *wanted]} if wanted else where, **given)

    return cast(F, filtered)
