"""The plot of quality against time."""

from pathlib import Path

from matplotlib.figure import Figure

_PANELS = (("tagging", 50), ("similarity", 100), ("analogy", 100))


def plot(results: list[dict], path: Path) -> None:
    """Each result has a `program`, a `dim`, `seconds`, and the scores of the panels."""
    figure = Figure((13, 4.2), layout="constrained")
    programs, points = list(dict.fromkeys(result["program"] for result in results)), {}
    for axes, (name, dim) in zip(figure.subplots(1, len(_PANELS)), _PANELS, strict=True):
        for result in results:
            if result["dim"] == dim:
                program = result["program"]
                marker, size = ("*", 240) if program.startswith("rsv") else ("o", 60)
                colour = f"C{programs.index(program)}"
                points[program] = axes.scatter(result["seconds"], result[name], size, colour, marker=marker)
        axes.set(xscale="log", xlabel="seconds on two cores", title=f"{name}, {dim} dimensions")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.tick_params("x", which="minor", labelbottom=False)
        axes.margins(0.1)
        axes.grid(alpha=0.3)
    figure.legend(
        points.values(), points.keys(), loc="outside lower center", ncols=len(points), frameon=False
    )
    figure.savefig(path, dpi=100)
