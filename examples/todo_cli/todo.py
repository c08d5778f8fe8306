"""A Click CLI that records which commands and options are used, and never their values.

Run `hubbub serve hubbub.lock` in this folder, then `python todo.py --help`.
"""

import os
import sys
from pathlib import Path

import click
from click.core import ParameterSource

import hubbub

telemetry = hubbub.Client(
    Path(__file__).with_name("hubbub.lock"),
    url=os.environ.get("TODO_TELEMETRY_URL", "http://127.0.0.1:8470"),
    consent="opt-out",
    segments={"os": sys.platform},
)


class RecordedCommand(click.Command):
    def invoke(self, ctx: click.Context) -> object:
        telemetry.record("used", self.name)
        for option in self.params:
            given = ctx.get_parameter_source(option.name) is ParameterSource.COMMANDLINE
            if given and isinstance(option, click.Option):
                telemetry.record("used", f"{self.name} {option.opts[0]}")
        return super().invoke(ctx)


class RecordedGroup(click.Group):
    command_class = RecordedCommand

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        command = super().get_command(ctx, name)
        if command is None and not ctx.resilient_parsing:  # not for shell completion
            telemetry.record("missing_command", name)
        return command


@click.group(cls=RecordedGroup)
def todo() -> None:
    """A pretend to-do list. It sends randomized usage statistics: see `todo telemetry`."""


@todo.command()
@click.argument("task")
@click.option("--urgent", is_flag=True)
def add(task: str, urgent: bool) -> None:
    """Add a task."""
    click.echo(f"Added {task}{'!' * urgent}")


@todo.command("list")
@click.option("--all", "everything", is_flag=True)
@click.option("--sort", default="date")
def list_tasks(everything: bool, sort: str) -> None:
    """List the tasks."""
    click.echo(f"No {'' if everything else 'open '}tasks, by {sort}.")


@todo.command("telemetry", cls=click.Command)
@click.argument("switch", type=click.Choice(["on", "off"]), required=False)
def show_or_switch(switch: str | None) -> None:
    """Show what is recorded, or turn telemetry on or off."""
    if switch == "on":
        telemetry.opt_in()
    elif switch == "off":
        telemetry.opt_out()
    click.echo(telemetry.status())


if __name__ == "__main__":
    todo()
