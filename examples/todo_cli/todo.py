"""A Click CLI that counts its devices and which commands and flags they use, never their values.

Run `hubbub serve hubbub.lock` in this folder, then `python todo.py --help`.
"""

from pathlib import Path

import click

import hubbub

LOCK = Path(__file__).with_name("hubbub.lock")
telemetry = hubbub.Client(LOCK, "http://127.0.0.1:8470", consent="opt-out", detach=True)


@click.group()
def todo() -> None:
    """A pretend to-do list."""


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


@todo.command("telemetry", params=[click.Argument(["word"], default="status")])
def switch(word: str) -> None:
    click.echo(telemetry.command(word))


def main() -> None:
    telemetry.ask("todo telemetry off")
    telemetry.record_usage(todo)
    telemetry.record_crashes()
    todo()


if __name__ == "__main__":
    main()
