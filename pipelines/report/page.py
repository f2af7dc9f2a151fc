"""Templates into pages. Everything put into one is escaped."""

import base64
import hashlib
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from pipelines.report import wording


def render(template: str, **context: Any) -> str:
    style, script = (_asset(name) for name in ("report.css", "report.js"))
    # The page's security policy lets this script run, and no other.
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    page = _environment().get_template(template)
    return page.render(style=style, script=script, script_hash=script_hash, **context)


def _asset(name: str) -> Markup:
    return Markup(files("pipelines.report").joinpath("templates", name).read_text("utf-8"))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("pipelines.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "number": "{:,}".format,
        "many": wording.many,
        "score": wording.score,
        "chance": wording.chance,
        "signed": wording.signed,
        "change": wording.change,
        "setting": wording.setting,
        "metric_name": wording.metric_name,
        "meaning": wording.meaning,
    }
    return environment
