"""The files of a site, and putting them in a folder that may hold others."""

import base64
import hashlib
from pathlib import Path

import msgspec
from markupsafe import Markup

from hubbub_dashboards._assets import asset
from hubbub_dashboards._pages.render import TEMPLATES
from hubbub_dashboards.snapshot import _badges, _charts
from hubbub_dashboards.snapshot._choices import Choices, SnapshotError
from hubbub_dashboards.snapshot._content import GENERATOR, Badge, Snapshot
from hubbub_store.files import replace_durably

_PAGE, _DATA = "index.html", "data.json"


class _Earlier(msgspec.Struct):
    generator: str
    badges: list[Badge]


def check_folder(folder: Path) -> list[str]:
    """Return the file names of the badges that an earlier snapshot left in `folder`.

    Raises `SnapshotError` if the folder holds a site that is not a snapshot.
    """
    if not (folder / _DATA).exists() and not (folder / _PAGE).exists():
        return []
    try:
        earlier = msgspec.json.decode((folder / _DATA).read_bytes(), type=_Earlier)
    except (FileNotFoundError, msgspec.DecodeError):
        earlier = None
    if not earlier or earlier.generator != GENERATOR:
        raise SnapshotError(
            f"{folder} has an {_PAGE} or a {_DATA} that is not a snapshot's. Choose another folder."
        )
    return [each.file for each in earlier.badges if _badges.FILE.fullmatch(each.file)]


def write_site(folder: Path, snapshot: Snapshot, choices: Choices) -> list[str]:
    """Write the page, the data and the badges into `folder`, and return the files' names.

    Only an earlier snapshot's files are replaced or deleted.
    """
    snapshot = msgspec.structs.replace(snapshot, badges=list(_badges.badges_of(snapshot, choices)))
    data = msgspec.json.encode(snapshot).decode()
    # Still the same JSON, but with no markup for a careless page or server to run.
    data = data.replace("<", r"\u003c").replace(">", r"\u003e").replace("&", r"\u0026")
    files = {_DATA: data + "\n", _PAGE: _page(snapshot)}
    files |= {badge.file: _badges.drawn(badge) for badge in snapshot.badges}
    folder.mkdir(parents=True, exist_ok=True)
    for name in set(check_folder(folder)) - files.keys():
        (folder / name).unlink(missing_ok=True)
    for name, text in files.items():
        draft = folder / f".{name}.part"
        draft.write_bytes(text.encode())
        replace_durably(draft, folder / name)
    return list(files)


def _page(snapshot: Snapshot) -> str:
    """Render the page as one file. Its policy allows only its own style, script and images."""
    stylesheets = [
        asset(name).body.decode() for name in ("base.css", "controls.css", "figures.css")
    ]
    style = "".join([*stylesheets, TEMPLATES.get_template("snapshot/page.css").render()])
    script, logo = asset("theme.js").body.decode(), base64.b64encode(asset("logo.svg").body)
    return TEMPLATES.get_template("snapshot/page.html").render(
        snapshot=snapshot,
        style=Markup(style),
        script=Markup(script),
        logo=f"data:image/svg+xml;base64,{logo.decode()}",
        policy=f"default-src 'none'; base-uri 'none'; form-action 'none'; img-src 'self' data:; "
        f"style-src {_hash(style)}; script-src {_hash(script)}",
        plots=_charts,
        often=_badges.OFTEN,
    )


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
