"""A small table that looks right in a notebook, on the site and in a terminal."""

from dataclasses import dataclass
from html import escape

# The metrics that are fractions, and are shown and compared in points out of 100.
SCORES = {
    "knn": "kNN %",
    "linear": "linear probe %",
    "few_label": "few labels %",
    "voice": "voice probe %",
    "content": "content probe %",
    "spearman": "Spearman × 100",
    "at_floor": "at the floor %",
    "transfer": "transfer %",
    "purity": "purity %",
    "pretext": "pretext accuracy %",
    "auroc": "AUROC × 100",
    "matching": "views matched %",
    "clean": "clean %",
    "robust": "under attack %",
}


def format_value(metric: str, value: float, sign: str = "") -> str:
    """Scores as points with one decimal, and everything else with two."""
    return f"{100 * value:{sign}.1f}" if metric in SCORES else f"{value:{sign}.2f}"


@dataclass(frozen=True)
class Table:
    """A header and rows of text."""

    header: list[str]
    rows: list[list[str]]

    @classmethod
    def of_metrics(cls, corner: str, metrics: list[str], rows: list[list[str]]) -> "Table":
        """A table with one column for each metric."""
        return cls([corner, *(SCORES.get(m, m.replace("_", " ")) for m in metrics)], rows)

    def __repr__(self) -> str:
        lines = [self.header, *self.rows]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)

    def _repr_html_(self) -> str:
        def row(cells: list[str], tag: str) -> str:
            return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

        body = "".join(row(cells, "td") for cells in self.rows)
        head = row(self.header, "th")
        return f'<table class="cl-table"><thead>{head}</thead><tbody>{body}</tbody></table>'
