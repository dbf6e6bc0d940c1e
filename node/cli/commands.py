"""Where each command is defined, and the group that imports only the command that is run."""

import importlib
from collections.abc import Iterable

import click

# Each name leads to a module of this package, and to the command in it. `--help` lists them in this order.
GENERAL = {
    "init": "fleet:init",
    "join": "fleet:join",
    "key": "fleet:key",
    "sync": "fleet:sync",
    "add": "notes:add",
    "search": "notes:search",
    "list": "notes:list_notes",
    "show": "notes:show",
    "update": "notes:update",
    "delete": "notes:delete",
    "deleted": "notes:deleted",
    "restore": "notes:restore",
    "history": "notes:history",
    "conflicts": "notes:conflicts",
    "ask": "answers:ask",
    "count": "answers:count",
    "faults": "answers:faults",
    "erase": "erasure:erase",
    "facts": "facts:facts",
    "context": "facts:context",
    "about": "facts:about",
    "timeline": "facts:timeline",
    "assert": "facts:assert_fact",
    "retract": "facts:retract",
    "settle": "facts:settle",
    "audit": "facts:audit",
    "rule": "facts:rule",
    "enrich": "facts:enrich",
    "log": "history:log",
    "changes": "history:changes",
    "diff": "history:diff",
    "blame": "history:blame",
    "checkpoint": "history:checkpoint",
    "branch": "history:branch",
    "merge": "history:merge",
    "root": "history:root",
    "prove": "history:prove",
    "check-proof": "history:check_proof",
    "record": "experience:record",
    "learn": "experience:learn",
    "feedback": "experience:feedback",
    "advise": "experience:advise",
    "scratchpad": "experience:scratchpad",
    "project": "experience:project",
    "consolidate": "experience:consolidate",
    "guards": "guards:show_guards",
    "quarantine": "guards:quarantine",
    "sandboxed": "guards:sandboxed",
    "promote": "guards:promote",
    "trail": "guards:trail",
    "status": "admin:status",
    "verify": "admin:verify",
    "backup": "admin:backup",
    "retain": "admin:retain",
    "reindex": "admin:reindex",
    "export": "export:export",
    "model": "model:model",
    "run": "daemon:run",
    "import": "imports:import_command",
    "mcp": "agents:mcp",
    "setup": "agents:setup",
    "hook": "hook:hook",
    "serve": "server:serve",
    "plugin": "plugins:plugin",
    "api-key": "server:api_key",
}
MANAGED = {
    "manage": "membership:manage",
    "fingerprint": "membership:fingerprint",
    "create-circle": "membership:create_circle",
    "circles": "membership:circles",
    "request-to-join": "membership:request_to_join",
    "admit": "membership:admit",
    "accept-welcome": "membership:accept_welcome",
    "members": "membership:members",
    "grant": "membership:grant",
    "make-admin": "membership:make_admin",
    "revoke": "membership:revoke",
    "held-changes": "held_changes:held_changes",
    "accept-changes": "held_changes:accept_changes",
    "erasure-requests": "erasure:erasure_requests",
    "approve-erasure": "erasure:approve_erasure",
    "decline-erasure": "erasure:decline_erasure",
    "erasure-certificate": "erasure:erasure_certificate",
    "verify-certificate": "erasure:verify_certificate",
}
OWN = GENERAL | MANAGED


class LazyGroup(click.Group):
    """A group of all the commands, which imports each when it is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*OWN, *_commands_of_the_simulator()]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in OWN:
            return _command_at(f"{__package__}.{OWN[cmd_name]}")
        target = _commands_of_the_simulator().get(cmd_name)
        return _command_at(target) if target else None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """Finds the command that the arguments name. Click suggests a name only among the commands that it holds."""
        if args[0] not in OWN and self.get_command(ctx, args[0]) is None:
            self.commands = {name: click.Command(name) for name in self.list_commands(ctx)}
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Wraps each command's first sentence, which Click would cut."""
        with formatter.section("Commands"):
            formatter.write_dl(self._summaries(ctx, [*GENERAL, *_commands_of_the_simulator()]))
        with formatter.section("Commands of a managed fleet"):
            formatter.write_dl(self._summaries(ctx, MANAGED))

    def _summaries(self, ctx: click.Context, names: Iterable[str]) -> list[tuple[str, str]]:
        return [(name, command.get_short_help_str(200)) for name in names if (command := self.get_command(ctx, name))]


def _command_at(target: str) -> click.Command:
    module, _, name = target.partition(":")
    command: click.Command = getattr(importlib.import_module(module), name)
    return command


def _commands_of_the_simulator() -> dict[str, str]:
    """Returns the commands of the layer above this one, which come in through the package's entry points."""
    from importlib.metadata import entry_points  # It is slow to import, and slower to read.

    points = entry_points(group="mnemule.commands")
    return {point.name: point.value for point in points if point.module.startswith("mnemule.")}
