"""Tables in Markdown, and figures as PNG."""

from contextlib import contextmanager

import numpy as np
from benchmark_tools import markdown

from rsv_stream.evaluation.measures import Ratio, difference


def table(title, header, rows):
    return f"### {title}\n\n{markdown(header, rows)}"


def percent(scores, measure):
    return "–" if not scores or scores[measure] is None else f"{100 * scores[measure]:.1f}"


def correlation(scores, measure):
    return "–" if not scores or scores[measure] is None else f"{scores[measure]:.3f}"


def gap(scores, baseline, measure):
    """The difference in points, with its 95% interval from a paired bootstrap over sentences."""
    if not scores:
        return "–"
    items = (each["items"][measure] for each in (scores, baseline))
    found = difference(*(Ratio(np.array(each["hits"]), np.array(each["chances"])) for each in items))
    return f"{100 * found.value:+.1f} [{100 * found.low:+.1f}, {100 * found.high:+.1f}]" if found else "–"


@contextmanager
def panels(path, count=1):
    """A row of axes, saved at the end. Those with labelled lines get a legend."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(1 + 5 * count, 4), layout="constrained")
    row = figure.subplots(1, count, squeeze=False)[0]
    yield row
    for axes in row:
        if axes.get_legend_handles_labels()[0]:
            axes.legend(fontsize="small")
    figure.savefig(path, dpi=110)
