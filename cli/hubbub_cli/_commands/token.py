"""`hubbub token`."""

import time
from collections.abc import Awaitable, Callable
from typing import TypeVar, get_args

import click

from hubbub_analysis.query import iso_day, plans_of
from hubbub_cli._asking import ask
from hubbub_cli._columns import columns
from hubbub_cli._options import store_option
from hubbub_store import Store, tokens

T = TypeVar("T")


@click.group("token")
def command() -> None:
    """Manage the named tokens that read the dashboard or publish to it.

    Servers may keep running, and obey a change at once.
    """


@command.command()
@click.argument("name")
@click.option(
    "--scope",
    type=click.Choice(get_args(tokens.Scope)),
    required=True,
    help="Whether it reads the pages and the API, or runs `hubbub publish --url`.",
)
@click.option("--app", metavar="APP", help="Only for this app. [default: every app]")
@store_option
def create(name: str, scope: tokens.Scope, app: str | None, store_url: str) -> None:
    """Make a token, and print it once. The store keeps only its hash."""

    async def run(store: Store) -> str:
        published = await store.plans()
        if app and scope == "read":
            plans_of(published, app)  # raises for a mistyped name
        secret = await tokens.create(store, name, scope, app, time.time())
        if app and all(plan.app != app for plan in published):
            click.echo(f"Note: {app} has no plan yet. Check that its name is right.", err=True)
        return secret

    click.echo(_on_store(store_url, run))
    click.echo(f"This token may {scope} {app or 'every app'}. It can't be shown again.", err=True)


@command.command("list")
@store_option
def list_tokens(store_url: str) -> None:
    """List the tokens that are valid, without their secrets."""
    rows = [
        [token.name, token.scope, token.app or "(every app)", iso_day(int(token.created))]
        for token in _on_store(store_url, tokens.all_tokens)
    ]
    table = columns([["Name", "Scope", "App", "Created"], *rows], left=4)
    click.echo("\n".join(table) if rows else "There are no named tokens.")


@command.command()
@click.argument("name")
@store_option
def revoke(name: str, store_url: str) -> None:
    """End a token, and every session that was signed in with it."""
    _on_store(store_url, lambda store: tokens.revoke(store, name))
    click.echo(f"Revoked {name}.")


def _on_store(store_url: str, step: Callable[[Store], Awaitable[T]]) -> T:
    try:
        return ask(store_url, step)
    except tokens.TokenError as error:
        raise click.ClickException(str(error)) from None
