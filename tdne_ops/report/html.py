"""Render the HTML templates. Every value is escaped."""

from datetime import datetime

from jinja2 import Environment, PackageLoader, StrictUndefined

MAX_TEXT_LENGTH = 120


def render_template(template_name: str, **values: object) -> str:
    """Render a file of the `templates` directory. A value that it lacks is an error."""
    return _environment.get_template(template_name).render(values)


def _truncate_text(text: str) -> str:
    return text if len(text) <= MAX_TEXT_LENGTH else text[:MAX_TEXT_LENGTH] + "…"


def _format_start_time(run_id: str) -> str:
    return f"{datetime.strptime(run_id[:15], '%Y%m%dT%H%M%S')} UTC"


_environment = Environment(
    loader=PackageLoader("tdne_ops.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_environment.filters |= {
    "format_count": "{:,}".format,
    "format_percent": "{:.1%}".format,
    "format_start_time": _format_start_time,
    "truncate_text": _truncate_text,
}
