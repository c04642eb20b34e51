"""Pictures of an evaluation's tables."""

import io
import math
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from owod_ros.storage import check_picture_destination, write_picture
from second_look_training.policy.scoreboard import Rows

COLUMNS = 8
BY_STEP = "accuracy_by_step.png"
BY_VIEWPOINT = "accuracy_by_viewpoint.png"


def prepare_plots(folder: Path) -> None:
    """Find out before a long evaluation if its plots could not be saved."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in (BY_STEP, BY_VIEWPOINT):
        check_picture_destination(folder / name)


@rc_context({"text.parse_math": False})  # category names are users' text
def save_plots(tables: Mapping[str, Rows], folder: Path) -> None:
    _save(_by_step(tables["steps"]), folder / BY_STEP, dpi=110)
    if "viewpoints" in tables:
        _save(_by_viewpoint(tables["viewpoints"]), folder / BY_VIEWPOINT, dpi=90)


def _save(figure: Figure, path: Path, dpi: int) -> None:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=dpi)
    write_picture(path, buffer.getvalue())


def _by_step(rows: Rows) -> Figure:
    figure = Figure((5.5, 3.6), layout="constrained")
    axes, views = figure.subplots(), [row["views"] for row in rows]
    for method in reversed(list(rows[0])[1:]):
        axes.plot(views, [row[method] for row in rows], marker="o", label=method)
    axes.set(xlabel="views", ylabel="top-1, %", xticks=views)
    axes.grid(alpha=0.3)
    axes.legend()
    return figure


def _by_viewpoint(rows: Rows) -> Figure:
    maps: dict[str, np.ndarray] = defaultdict(lambda: np.full((12, 12), np.nan))
    for row in rows:  # with the horizon and the object's front near the middle
        maps[row["category"]][(row["elevation"] // 30 + 6) % 12, (row["azimuth"] // 30 + 6) % 12] = row["top-1"]
    columns, lines = min(COLUMNS, len(maps)), math.ceil(len(maps) / COLUMNS)
    figure = Figure((1.6 * columns + 1.6, 1.7 * lines + 0.8), layout="constrained")
    for number, (category, accuracy) in enumerate(maps.items()):
        axes = figure.add_subplot(lines, columns, number + 1)
        image = axes.imshow(accuracy, vmin=0, vmax=100, origin="lower", extent=(-195, 165, -195, 165))
        axes.set(title=category, xticks=(-90, 0, 90), yticks=(-90, 0, 90))
        axes.tick_params(labelsize=7)
    figure.colorbar(image, ax=figure.axes, label="top-1 of one view, %", shrink=0.7)
    figure.supxlabel("azimuth from the front, degrees")
    figure.supylabel("elevation, degrees")
    return figure
