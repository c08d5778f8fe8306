"""Options that several commands take."""

import click

store_option = click.option(
    "--store",
    "store_url",
    metavar="STORE",
    default="hubbub.db",
    envvar="HUBBUB_STORE",
    show_default=True,
    show_envvar=True,
    help="A SQLite file, or a redis://, rediss:// or redis+cluster:// URL.",
)
