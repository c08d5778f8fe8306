"""`hubbub digest`."""

import time

import click
from yarl import URL

from hubbub_cli._asking import ask
from hubbub_cli._options import store_option
from hubbub_cli._posting import post_json, read_url
from hubbub_dashboards.digest import as_chat_message, as_markdown, digest_of


@click.command("digest")
@click.argument("app")
@click.option(
    "--webhook",
    metavar="URL",
    envvar="HUBBUB_WEBHOOK",
    show_envvar=True,
    callback=read_url,
    help="Also post it to this incoming webhook of Slack or Mattermost.",
)
@store_option
def command(app: str, webhook: URL | None, store_url: str) -> None:
    """Print the latest period in a few lines of Markdown.

    It gives the devices, the releases in use, what changed, and anything wrong with Health.
    """
    digest = ask(store_url, lambda store: digest_of(store, app, time.time()))
    click.echo(as_markdown(digest))
    if webhook:
        reply = post_json(webhook, as_chat_message(digest))
        if not 200 <= reply.status < 300:
            # The path of a webhook is a secret, and an error page may repeat it.
            said = reply._replace(text=reply.text.replace(webhook.name or "\0", "…")).describe()
            raise click.ClickException(f"The digest was not posted. {webhook.host} replied {said}")
        click.echo(f"Posted to {webhook.host}.", err=True)
