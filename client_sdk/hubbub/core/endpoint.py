"""Where uploads go."""

_ROUTE = "/v1/reports"


def endpoint(url: str) -> str:
    scheme, _, rest = url.partition("://") if isinstance(url, str) else ("", "", "")
    if scheme.lower() not in ("http", "https") or not rest.partition("/")[0]:
        raise ValueError('url must be the collector\'s, like "https://telemetry.example.com"')
    return url.rstrip("/").removesuffix(_ROUTE) + _ROUTE
