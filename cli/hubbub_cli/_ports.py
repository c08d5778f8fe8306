"""Opening a server's port, with an error that names the flag to change."""

import errno
import os
import socket
from ipaddress import ip_address

import click

from hubbub_collector import bind


def open_port(host: str, port: int, flag_prefix: str = "") -> socket.socket:
    """Return a listening socket. An error tells the user to change `--{flag_prefix}host` or
    `--{flag_prefix}port`.
    """
    try:
        return bind(host, port)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            trouble = f"Port {port} is in use. Stop what uses it, or choose another"
        elif error.errno == errno.EACCES:
            trouble = f"Port {port} is refused ({os.strerror(error.errno)}). Choose one above 1023"
        else:
            raise _bad_host(host, flag_prefix) from None
        raise click.ClickException(f"{trouble} with --{flag_prefix}port.") from None
    except (TypeError, ValueError):  # a name that can't be encoded
        raise _bad_host(host, flag_prefix) from None


def _bad_host(host: str, flag_prefix: str) -> click.ClickException:
    return click.ClickException(
        f"Can't listen on {host!r}. Give --{flag_prefix}host an address of this machine, such as "
        "127.0.0.1, or 0.0.0.0 for all of them."
    )


def is_public(listener: socket.socket) -> bool:
    """Return whether the socket listens on more than loopback."""
    return not ip_address(listener.getsockname()[0]).is_loopback


def url_of(listener: socket.socket) -> str:
    """Return a URL by which this machine can reach the socket."""
    host, port = listener.getsockname()[:2]
    if ip_address(host).is_unspecified:
        host = "127.0.0.1"
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
