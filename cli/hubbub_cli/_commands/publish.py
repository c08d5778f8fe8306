"""`hubbub publish`."""

import asyncio
import os
from pathlib import Path

import click
import msgspec
from click.core import ParameterSource
from yarl import URL

from hubbub import Plan
from hubbub.core.terminal import printable
from hubbub_aggregator import publish_all
from hubbub_cli._posting import PostReply, post_json, read_url
from hubbub_cli._settings import store_flags
from hubbub_dashboards.app import Published
from hubbub_store import is_url, opened, tokens


@click.command("publish")
@click.argument("locks", metavar="LOCK...", nargs=-1, required=True)
@click.option(
    "--url",
    metavar="URL",
    envvar="HUBBUB_URL",
    show_envvar=True,
    callback=read_url,
    help="Publish through the dashboard at this address, with the token in HUBBUB_TOKEN.",
)
@store_flags
def command(locks: tuple[str, ...], url: URL | None, store_url: str, wait_replicas: int) -> None:
    """Add plans to the store, so that their uploads are taken.

    Running collectors pick them up at once. Publishing a plan again changes nothing.
    """
    sources = map(click.get_current_context().get_parameter_source, ("store_url", "wait_replicas"))
    if url and ParameterSource.COMMANDLINE in sources:
        raise click.UsageError("--url goes with neither --store nor --wait-replicas.")
    plans = [Plan.load(lock) for lock in locks]
    published = _send(plans, url) if url else _store(plans, store_url, wait_replicas)
    for plan, new in zip(plans, published, strict=True):
        verb = "Published" if new else "Already published:"
        click.echo(f"{verb} plan {plan.release} of {plan.app}.")


def _store(plans: list[Plan], store_url: str, wait_replicas: int) -> list[bool]:
    async def run() -> tuple[bool, list[bool]]:
        async with opened(store_url, wait_replicas=wait_replicas) as store:
            return not await store.plans(), await publish_all(store, plans)

    was_empty, published = asyncio.run(run())
    if was_empty:
        where = "This Redis" if is_url(store_url) else str(Path(store_url).resolve())
        click.echo(
            f"Note: {where} had no plans before. If your servers use another store, name it "
            "with --store.",
            err=True,
        )
    return published


def _send(plans: list[Plan], url: URL) -> list[bool]:
    token = os.environ.get("HUBBUB_TOKEN", "").strip()
    if not tokens.is_named_token(token):
        raise click.ClickException(
            f"HUBBUB_TOKEN {'is not a named token' if token else 'is not set'}. On the server, run "
            f"`hubbub token create ci --scope publish --app {plans[0].app}`, and put what it "
            "prints there. The dashboard's own --token can't publish."
        )
    body = {"locks": [bytes(plan).decode() for plan in plans]}
    reply = post_json(url / "v1/plans", body, {"Authorization": f"Bearer {token}"})
    try:
        published = msgspec.json.decode(reply.text, type=Published).plans
    except msgspec.DecodeError:
        published = []
    if reply.status != 200 or [it.digest for it in published] != [it.digest.hex() for it in plans]:
        raise click.ClickException(_why_not(reply, url))
    return [each.new for each in published]


def _why_not(reply: PostReply, url: URL) -> str:
    try:
        error = msgspec.json.decode(reply.text, type=dict[str, str])["error"]
    except (msgspec.DecodeError, KeyError):
        error = ""
    if error and reply.status not in (404, 405):
        return printable(error)
    advice = "--url must be the dashboard's address with its base path, and not the collector's."
    if reply.status == 413:
        advice = "Let the proxy take larger requests, as with nginx's client_max_body_size."
    elif reply.status >= 500:
        advice = "Check that the dashboard is running, and try again."
    return f"{url} did not confirm the plans. {advice} It replied {reply.describe()}"
