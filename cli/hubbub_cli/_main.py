"""The `hubbub` group: finds each command, and turns expected errors into messages."""

import importlib

import click

from hubbub import PlanError
from hubbub_store import StoreError

# Each is `command` in the module of that name, imported only when it runs.
_COMMANDS = (
    "init",
    "sync",
    "plan",
    "describe",
    "simulate",
    "audit",
    "synthesize",
    "demo",
    "serve",
    "publish",
    "token",
    "replay",
    "query",
    "devices",
    "digest",
    "snapshot",
    "collector",
    "aggregator",
    "dashboard",
    "partner",
    "reveal",
    "backup",
    "restore",
    "promote",
    "delete",
    "clock",
)


class _Group(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"hubbub_cli._commands.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except (PlanError, StoreError) as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="hubbub")
def hubbub() -> None:
    """Learn which features people use, without learning what any one person did.

    New here? Run `hubbub demo` to see it work, then `hubbub init` in your app.
    """
