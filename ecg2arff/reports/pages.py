"""Self-contained HTML pages: no script, and no file or address to fetch."""

import base64
import platform
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from ..files import write_text


def write_page(path: Path, template: str, **values: object) -> None:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    page = environment.get_template(template).render(python=platform.python_version(), **values)
    write_text(path, page)
