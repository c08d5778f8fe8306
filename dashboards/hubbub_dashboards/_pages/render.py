"""Templates, in which all text is escaped and its invisible characters are spelled out."""

import jinja2
from aiohttp import web
from markupsafe import Markup

from hubbub_analysis.words import counted
from hubbub_dashboards import digits
from hubbub_dashboards._assets import asset, plotly_style_ids
from hubbub_dashboards._pages import rows, wording
from hubbub_dashboards._pages.precision import is_wide
from hubbub_dashboards._site import SITE
from hubbub_dashboards._visible import visible


def _finalize(value: object) -> object:
    """A form's value has to come back unchanged, so templates pass it through `|e` first."""
    return visible(value) if isinstance(value, str) and not isinstance(value, Markup) else value


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("hubbub_dashboards"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    finalize=_finalize,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.globals.update(
    asset=asset, plotly_style_ids=plotly_style_ids, rows=rows, wording=wording, digits=digits
)
_TEMPLATES.filters.update(
    count="{:,.0f}".format,
    counted=counted,
    day=wording.day,
    duration=wording.duration,
    figure=rows.figure_of,
    dates=wording.dates,
    percent=lambda share: f"{100 * share:g}%",
    share=lambda figure: digits.share(figure["value"], figure["low"], figure["high"]),
)
_TEMPLATES.tests.update(seen=rows.is_seen, wide=is_wide)


def render(
    request: web.Request, template: str, status: int = 200, /, **context: object
) -> web.Response:
    text = _TEMPLATES.get_template(template).render(
        {"site": request.app[SITE], "view": None, "apps": (), **context}
    )
    return web.Response(text=text, status=status, content_type="text/html")


def redirect(location: str) -> web.Response:
    return web.Response(status=303, headers={"Location": location})
