"""Table 1, Figure 1 and Table 2, from the curves by (relation, φ), method and split."""

from statistics import mean, median_low, stdev

from bilexical_study.curves import LEARNERS, TABLE_2_WORDS
from common import markdown

from rsv_stream.bilexical.options import NAMED

TABLE_1 = ("frequency", "unsupervised", *LEARNERS)
FIGURE_1 = {"nuclear": "o-", "ℓ2": "s--", "ℓ1": "^-.", "projected": ".:", "unsupervised": "*"}
TABLE_2_RELATIONS = ("noun-adjective", "object-verb")


def table_1(curves):
    """Mean test accuracy in percent; the nuclear norm's median rank; rank 10's gain and its deviation."""
    rows = []
    for relation in (*NAMED, "mean"):
        for name in _names(curves):
            covered = [curves[one, name] for one in NAMED if relation in (one, "mean")]
            cells = {method: _by_split([one[method] for one in covered]) for method in TABLE_1}
            gains = [a - b for a, b in zip(cells["rank 10"], cells["unsupervised"], strict=True)]
            texts = {method: f"{mean(values):.1f}" for method, values in cells.items()}
            if relation != "mean":
                rank = median_low(_chosen(curve)["rank"] for curve in curves[relation, name]["nuclear"])
                texts["nuclear"] += f" ({rank})"
            spread = f" ± {stdev(gains):.1f}" if len(gains) > 1 else ""
            rows.append([relation, name, *texts.values(), f"{mean(gains):+.1f}{spread}"])
    return markdown(["relation", "φ", *TABLE_1, "rank 10 − unsupervised"], rows)


def table_2(curves):
    """Each word's nearest queries under the nuclear norm, on the first split."""
    rows = []
    for name in _names(curves):
        found = [_chosen(curves[one, name]["nuclear"][0])["neighbours"] for one in TABLE_2_RELATIONS]
        for word in TABLE_2_WORDS:
            rows.append([name, word, *(", ".join(near.get(word, ["(not a query)"])) for near in found)])
    return markdown(["φ", "query", *TABLE_2_RELATIONS], rows)


def figure_1(figure, curves):
    """A point is the mean over the splits of one place on the path, as far as all their paths go."""
    names = _names(curves)
    for axes, relation in zip(figure.subplots(2, 3).T.flat, NAMED, strict=True):
        for colour, name in enumerate(names):
            for method, style in FIGURE_1.items():
                places = list(zip(*curves[relation, name][method], strict=False))
                costs = [mean(point["operations"] for point in place) for place in places]
                scores = [100 * mean(point["accuracy"] for point in place) for place in places]
                label = f"{name}: {method}".replace("$", r"\$")
                axes.plot(costs, scores, style, color=f"C{colour}", markersize=4, linewidth=1, label=label)
        axes.set(title=relation, xscale="log", xlabel="operations a query", ylabel="pairwise accuracy (%)")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=len(names))
    return figure


def _names(curves):
    return list(dict.fromkeys(name for _, name in curves))


def _chosen(curve):
    """The point that does best on the development queries. A baseline has only one."""
    return max(curve, key=lambda point: point.get("development", 0))


def _by_split(relations):
    """For each split, the chosen points' accuracy in percent, averaged over the relations."""
    splits = zip(*relations, strict=True)
    return [100 * mean(_chosen(curve)["accuracy"] for curve in curves) for curves in splits]
