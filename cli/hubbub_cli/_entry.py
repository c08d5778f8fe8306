"""The command's entry point, which has to work without the server's dependencies."""

import sys


def main() -> None:
    """Run the `hubbub` command, or say which Python or package it lacks."""
    if sys.version_info < (3, 11):  # noqa: UP036  # the SDK installs on older ones
        sys.exit("The hubbub command needs Python 3.11 or later. Only the SDK runs on older ones.")
    try:
        from hubbub_cli._main import hubbub

        hubbub()
    except ModuleNotFoundError as error:
        sys.exit(
            f"The hubbub command needs the server extra ({error.name} is not installed).\n"
            'In a clone of Hubbub, run: pip install ".[server]"'
        )
