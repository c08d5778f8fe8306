"""Templates, in which all text is escaped and its invisible characters are spelled out."""

import jinja2
from aiohttp import web
from markupsafe import Markup

from hubbub_analysis import explaining
from hubbub_analysis.kinds import kind_of
from hubbub_analysis.words import counted
from hubbub_dashboards import digits, readings, wording
from hubbub_dashboards._assets import asset, plotly_style_ids
from hubbub_dashboards._pages import charts, precision, rows
from hubbub_dashboards._site import SITE
from hubbub_dashboards._visible import visible


def _finalize(value: object) -> object:
    """Spell out the invisible characters in any text that a template prints.

    A form's value has to come back unchanged, so templates exempt it by passing it through `|e`.
    """
    return visible(value) if isinstance(value, str) and not isinstance(value, Markup) else value


# Line breaks around tags are kept, as one may be all that separates two sentences.
TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("hubbub_dashboards"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    finalize=_finalize,
    auto_reload=False,
)
TEMPLATES.globals.update(asset=asset, plotly_style_ids=plotly_style_ids, kind_of=kind_of)
TEMPLATES.globals.update(
    {
        module.__name__.rpartition(".")[2]: module
        for module in (charts, digits, explaining, precision, readings, rows, wording)
    }
)
TEMPLATES.filters.update(
    count="{:,.0f}".format,
    counted=counted,
    day=wording.day,
    duration=wording.duration,
    dates=wording.dates,
    exact=digits.exact,
    percent=lambda share: f"{100 * share:g}%",
    shape=lambda answer: answer.__struct_config__.tag,
    sentence=lambda text: text[:1].upper() + text[1:],
)


def render(
    request: web.Request, template: str, status: int = 200, /, **context: object
) -> web.Response:
    """Fill in a template with `context`, and return it as an HTML response."""
    text = TEMPLATES.get_template(template).render(
        {"site": request.app[SITE], "view": None, "apps": (), "problem": None, **context}
    )
    return web.Response(text=text, status=status, content_type="text/html")


def redirect(location: str) -> web.Response:
    """Return a response that sends the browser to `location` with a GET."""
    return web.Response(status=303, headers={"Location": location})
