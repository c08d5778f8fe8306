"""The servers' flags. Each has a HUBBUB_* variable of the same name."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass
from ipaddress import ip_network
from typing import TYPE_CHECKING, Any

import click
from yarl import URL

from hubbub.core.periods import DAY
from hubbub_cli._options import store_option
from hubbub_cli._pairings import pairing_option, verifiers_option
from hubbub_collector import Limits, Network
from hubbub_store import Store, opened

if TYPE_CHECKING:
    from hubbub.exchange.pairing import Pairing

_Decorator = Callable[[Callable[..., None]], Callable[..., None]]
_PORT = click.IntRange(0, 65535)


@dataclass(frozen=True, repr=False)  # no repr: the store's URL and the token are secrets
class Settings:
    """A field for each flag. A port of 0 means any that is free."""

    store_url: str
    wait_replicas: int = 0
    wait_store: int = 60
    host: str = "127.0.0.1"
    port: int = 8470
    workers: int = 1
    max_age: int = 35
    rate_limit: int = 0
    trusted_proxies: tuple[Network, ...] = ()
    allow_origin: tuple[str, ...] = ()
    pairings: "tuple[Pairing, ...]" = ()
    verifiers: int | None = None
    dashboard_host: str = "127.0.0.1"
    dashboard_port: int = 8471
    token: str | None = None
    base_path: str = ""
    collector_url: str | None = None
    metrics_host: str = "127.0.0.1"
    metrics_port: int | None = None

    @property
    def limits(self) -> Limits:
        """Return the limits that the collector puts on uploads."""
        return Limits(self.max_age * DAY, self.rate_limit, self.trusted_proxies, self.allow_origin)

    def open_store(self, create: bool = True) -> AbstractAsyncContextManager[Store]:
        """Return a context that opens the store, waiting for it as long as --wait-store allows."""
        return opened(
            self.store_url,
            create=create,
            wait_replicas=self.wait_replicas,
            patience=self.wait_store,
        )


def _flag(name: str, metavar: str, text: str, **more: Any) -> _Decorator:
    field = name.replace("-", "_")
    return click.option(
        f"--{name}",
        metavar=metavar,
        help=text,
        envvar=f"HUBBUB_{field.upper()}",
        show_envvar=True,
        **{"default": getattr(Settings, field), "show_default": True, **more},
    )


def _together(*flags: _Decorator) -> _Decorator:
    def decorate(function: Callable[..., None]) -> Callable[..., None]:
        for flag in reversed(flags):
            function = flag(function)
        return function

    return decorate


def _networks(context: click.Context, flag: click.Parameter, text: str) -> tuple[Network, ...]:
    try:
        return tuple(ip_network(part, strict=False) for part in text.replace(",", " ").split())
    except ValueError as error:
        raise click.BadParameter(f"{error}. Write them like 127.0.0.1,10.0.0.0/8.") from None


def _origins(
    context: click.Context, flag: click.Parameter, given: tuple[str, ...]
) -> tuple[str, ...]:
    return tuple(map(_origin, " ".join(given).replace(",", " ").split()))


def _origin(text: str) -> str:
    """Return a web origin as a browser writes it in the Origin header, or "*"."""
    with suppress(ValueError):
        url = URL(text)
        if url.scheme and url.host and "*" not in text and url.raw_path_qs == "/":
            return str(url.origin())
    if text != "*":
        raise click.BadParameter(f"{text!r} is no origin. Write https://app.example.com, or *.")
    return text


wait_flag = _flag(
    "wait-store",
    "SECONDS",
    "At start, wait this long for a store that is down or still loading.",
    type=click.IntRange(0, 86400),
)
aggregator_flags = _together(pairing_option, verifiers_option)
store_flags = _together(
    store_option,
    _flag(
        "wait-replicas",
        "N",
        "Count a write as done only once this many Redis replicas have it.",
        type=click.IntRange(min=0),
    ),
)
collector_flags = _together(
    _flag("host", "HOST", "The collector's address; 0.0.0.0 or :: for every interface."),
    _flag("port", "PORT", "The collector's port; 0 picks a free one.", type=_PORT),
    _flag("workers", "N", "Collector processes that share the port.", type=click.IntRange(1, 256)),
    _flag(
        "max-age",
        "DAYS",
        "Refuse an upload this long after its period, or its month if the plan counts months.",
        type=click.IntRange(0, 36500),
    ),
    _flag(
        "rate-limit",
        "N",
        "Uploads a minute from one address, in each worker; 0 is off.",
        type=click.IntRange(0, 10**12),
    ),
    _flag(
        "allow-origin",
        "ORIGIN",
        "A web origin whose pages may send uploads, or * for any. Repeat it, or use commas.",
        multiple=True,
        callback=_origins,
    ),
)
proxies_flag = _flag(
    "trusted-proxies",
    "NETWORKS",
    "Addresses or networks, with commas between, whose X-Forwarded-For is believed.",
    default="",
    callback=_networks,
)
dashboard_flags = _together(
    _flag("dashboard-host", "HOST", "The dashboard's address. Beyond loopback it needs --token."),
    _flag("dashboard-port", "PORT", "The dashboard's port; 0 picks a free one.", type=_PORT),
    _flag("token", "TOKEN", "The secret that the dashboard and the query API ask for."),
    _flag("base-path", "PATH", "Where a proxy mounts the dashboard, such as /hubbub."),
    _flag("collector-url", "URL", "The collector's public URL, for the dashboard's set-up help."),
)
metrics_flags = _together(
    _flag("metrics-host", "HOST", "The address for Prometheus metrics."),
    _flag("metrics-port", "PORT", "Serve /metrics on this port. Off by default.", type=_PORT),
)
