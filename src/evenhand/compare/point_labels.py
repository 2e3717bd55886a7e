"""Text beside the points of a plot, where it covers no point and no other text."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.path import Path
from matplotlib.transforms import Affine2D, Bbox

FONT_SIZE = 7.5
LETTER = np.array([0.6, 1.2]) * FONT_SIZE  # An estimate, since measuring text is slow.
SIDES = np.array([(1, 1), (-1, 1), (1, -1), (-1, -1), (1, 0), (-1, 0), (0, 1), (0, -1)])
DISTANCES = (4, 14, 28)
CROSSING = 12  # A label goes this much farther to keep off a line.


def label_points(axes: Axes, points: np.ndarray, labels: list[tuple[Any, str, Any]]) -> None:
    """Each label is a point, a text and a colour. One that finds no room is left out."""
    to_points = Affine2D().scale(72 / axes.figure.dpi)
    axes.autoscale_view()
    locate = (axes.transData + to_points).transform
    spots = locate(points)
    frame = axes.bbox.transformed(to_points)
    paths = [Path(locate(line.get_xydata())) for line in axes.lines if line.get_linestyle() == "-"]
    taken: list[Bbox] = []

    def is_free(box: Bbox) -> bool:
        return (
            frame.count_contains(box.corners()) == 4
            and not box.count_overlaps(taken)
            and not box.padded(3).count_contains(spots)
        )

    def cost(place: tuple[Bbox, int]) -> int:
        box, distance = place
        return distance + CROSSING * any(path.intersects_bbox(box, filled=False) for path in paths)

    for point, text, colour in labels:
        lines = text.split("\n")
        size = LETTER * (max(map(len, lines)), len(lines))
        if places := [place for place in _places(locate(point), size) if is_free(place[0])]:
            box, distance = min(places, key=cost)
            taken.append(box.padded(2))
            line = {"arrowstyle": "-", "color": colour, "lw": 0.4, "shrinkA": 0, "shrinkB": 3}
            axes.annotate(
                text,
                point,
                tuple(box.get_points().mean(0) - locate(point)),
                textcoords="offset points",
                ha="center",
                va="center",
                size=FONT_SIZE,
                color=colour,
                arrowprops=line if distance > DISTANCES[0] else None,
            )


def _places(spot: np.ndarray, size: np.ndarray) -> Iterator[tuple[Bbox, int]]:
    for distance in DISTANCES:
        for side in SIDES:
            centre = spot + side * (distance + size / 2)
            yield Bbox([centre - size / 2, centre + size / 2]), distance
