"""The map of an envelope: a tile for each cell and mode, coloured by its class."""

import re
from pathlib import Path

from matplotlib.collections import PatchCollection
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.patches import Patch, Rectangle

from wirevet.studies import plotting
from wirevet.studies.envelope import wording
from wirevet.studies.envelope.grading import GradedRow
from wirevet.studies.envelope.verdict import Envelope
from wirevet.text.quoting import excerpt

_MAX_CELLS = 120
_LINE_INCHES, _MODE_INCHES, _LETTER_INCHES = 0.24, 1.75, 0.065

# Fill and text colours. Only the two classes that make the verdict are strong.
_STYLES = {
    "failure_regime": (plotting.VERMILION, "white"),
    "candidate_positive": (plotting.BLUE, "white"),
    "static_boundary": ("#555555", "white"),
    "watch_boundary": ("#FBF0C8", "black"),
    "neutral": ("#E9E9E9", "black"),
    "not shown": ("white", "#555555"),
}


def draw_map(envelope: Envelope, path: Path) -> None:
    labels = {id_: excerpt(label, 60) for id_, label in envelope.trials.labels.items()}
    every_cell = {row["cell_id"] for row in envelope.rows}
    cells = sorted(_cells_to_draw(envelope), key=lambda id_: (_natural(labels[id_]), id_))
    planned = (*envelope.plan.graded, *envelope.plan.ungraded)
    modes = [mode for mode in planned if mode in envelope.trials.modes]

    margin = _LETTER_INCHES * max(len(labels[cell]) for cell in cells)
    width = max(7.5, 0.5 + margin + _MODE_INCHES * len(modes))
    figure = plotting.new_figure(width, 1.5 + _LINE_INCHES * len(cells))
    axes = figure.add_subplot()
    rows = [row for row in envelope.rows if row["cell_id"] in cells]
    places = [(modes.index(row["mode"]), cells.index(row["cell_id"])) for row in rows]
    styles, texts = zip(*(_tile(envelope, row) for row in rows), strict=True)
    boxes = [Rectangle((x - 0.49, y - 0.45), 0.98, 0.9) for x, y in places]
    axes.add_collection(PatchCollection(boxes, facecolors=[_STYLES[each][0] for each in styles]))
    headings = [
        excerpt(mode, 24) + ("" if mode in envelope.plan.graded else "\n(not graded)")
        for mode in modes
    ]
    axes.set(xlim=(-0.5, len(modes) - 0.5), ylim=(len(cells) - 0.5, -0.5), frame_on=False)
    axes.set_xticks(range(len(modes)), headings, fontsize=9)
    axes.set_yticks(range(len(cells)), [labels[cell] for cell in cells], fontsize=8)
    axes.tick_params(length=0, labeltop=True, labelbottom=False)

    title = f"{envelope.verdict}: {excerpt(wording.measure(envelope), 70)}"
    subtitle = f"mean delta on matched seeds [{wording.confidence(envelope)} interval]"
    if len(cells) < len(every_cell):
        subtitle += f"; the {len(cells)} most extreme of {len(every_cell):,} cells"
    figure.suptitle(f"{title}\n{subtitle}", fontsize=10)
    legend = [
        Patch(facecolor=fill, edgecolor=plotting.GREY, linewidth=0.5, label=name)
        for name, (fill, _) in _STYLES.items()
        if name in styles
    ]
    figure.legend(handles=legend, loc="outside lower center", ncols=len(legend), fontsize=7.5)
    # Laid out once and before the tiles' texts, which are slow to measure and change nothing.
    ConstrainedLayoutEngine().execute(figure)
    figure.set_layout_engine(None)
    for (x, y), style, text in zip(places, styles, texts, strict=True):
        axes.text(x, y, text, color=_STYLES[style][1], fontsize=7.5, ha="center", va="center")
    plotting.save(figure, path)


def _tile(envelope: Envelope, row: GradedRow) -> tuple[str, str]:
    """Its style and its text."""
    if not row.deltas:
        return "not shown", "no pairs"
    if row.uncitable:
        return "not shown", "cannot be cited"
    if row["candidate"] and not envelope.published:
        return "not shown", "withheld"
    return row["cell_class"], f"{wording.signed(row.delta)}  {wording.interval(row)}"


def _cells_to_draw(envelope: Envelope) -> list[str]:
    """The cells to draw. The worst and the best are always among them."""
    by_size = sorted(envelope.rows, key=lambda row: -abs(row.delta) if row.deltas else 0)
    rows = [*envelope.failures[:1], *envelope.candidates[:1], *by_size]
    return list(dict.fromkeys(row["cell_id"] for row in rows))[:_MAX_CELLS]


def _natural(label: str) -> list[float | str]:
    """Puts 8 before 13, and 0.1 before 0.16."""
    parts = re.split(r"([0-9]+(?:\.[0-9]+)?)", label)
    return [float(part) if index % 2 else part for index, part in enumerate(parts)]
