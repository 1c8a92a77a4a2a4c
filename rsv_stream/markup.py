"""What the HTML pages share: escaping, charts and the page's frame. Users' text is never read as markup."""

import base64
import hashlib
import html
import io
import json
import re
import warnings
from collections.abc import Callable
from importlib import resources
from typing import Any

# Controls, lone surrogates (from a file name) and the marks that would reorder the text around them.
_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")

BLUE, ORANGE, GREY = "#1f5fa8", "#d9640a", "#b4b9c0"
_CHART_STYLE = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "svg.fonttype": "none",  # the browser draws the text, since it has fonts for every script
    "svg.hashsalt": "rsv",  # the same run gives the same bytes
    "text.parse_math": False,
}


def visible(value: str) -> str:
    return _INVISIBLE.sub(lambda match: ascii(match[0])[1:-1], value)


def text(value: str) -> str:
    return html.escape(visible(value))


def chart(draw: Callable[[Any], None], about: str, inches: tuple[float, float] = (5.2, 3.4)) -> str:
    """An image element with what `draw` puts on Matplotlib's axes."""
    from matplotlib import style
    from matplotlib.figure import Figure

    content = io.BytesIO()
    with style.context(["default", _CHART_STYLE]), warnings.catch_warnings():  # not the user's matplotlibrc
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(figsize=inches, layout="constrained")
        draw(figure.subplots())
        figure.savefig(content, format="svg", dpi=170, metadata={"Date": None, "Creator": None})
    source = "data:image/svg+xml;base64," + base64.b64encode(content.getvalue()).decode()
    return f'<img alt="{text(about)}" src="{source}">'


def script_data(value: Any) -> str:
    """JSON for a script element. Without `<`, nothing in it can end the element or open a comment."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("<", r"\u003c")


def asset(name: str) -> str:
    """The text of a file that is installed with a package."""
    return resources.files("rsv_stream").joinpath("assets", name).read_text("utf-8")


def document(title: str, style: str, body: str, script: str = "") -> str:
    """A whole page. Its policy lets it make no request, and run no script but this one."""
    policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
    if script:
        digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
        policy += f"; script-src 'sha256-{digest}'"
        body += f"<script>{script}</script>\n"
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<title>{text(title)}</title>
<style>{style}</style>
</head>
<body>
{body}</body>
</html>
"""
