"""A tree policy as a figure. It grows from left to right, so each leaf has a row and no name is turned."""

from collections.abc import Sequence
from functools import cache
from statistics import median
from typing import TYPE_CHECKING, Any

from callfront.policies.tree import TreePolicy
from callfront.show.boxes import Box, boxes_of
from callfront.show.marks import BLUE, GREEN, GREY, INK, ORANGE, PURPLE, label
from callfront.show.view import Figure, Size

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Lengths are in points.
_FONT, _REPLY_FONT, _LINE_HEIGHT = 9, 8, 12
_PAD, _GAP, _STEM, _MARGIN = 6, 6, 9, 3  # Inside a box, between boxes, from a box to its fork, and around the figure.
_MOST_CENTRED = 40  # In a tree of more boxes, a parent is level with its first child.
_COLOURS = {"call": BLUE, "verify": ORANGE, "toss": PURPLE, "list": GREEN, "link": GREY, "more": GREY}


def tree_figure(policy: TreePolicy, worlds: Sequence[Any] | None = None, what: str = "The plan") -> Figure:
    layout = cache(lambda: Layout(boxes_of(policy, worlds)))
    caption = f"{what}, from left to right. Each branch is labelled with the reply or verdict that leads to it."
    return Figure("tree", caption, lambda ax: layout().draw(ax), lambda: layout().inches, diagram=True)


class Layout:
    """Each box starts just after its own parent, so one long name widens only its own branch."""

    def __init__(self, boxes: list[Box]) -> None:
        self._boxes = boxes
        self._places: dict[int, tuple[float, float, float, float]] = {}  # Left, middle, width and height.
        self._height = self._place(boxes[0], _MARGIN, _MARGIN) + _MARGIN
        self._width = max(left + width for left, _, width, _ in self._places.values()) + _MARGIN
        self.inches: Size = self._width / 72, self._height / 72

    def _place(self, box: Box, left: float, top: float) -> float:
        """Lay out a subtree below `top`, and return its bottom."""
        width = max(_width(line, _FONT) for line in box.lines) + 2 * _PAD
        height = len(box.lines) * _LINE_HEIGHT + _PAD
        bottom, middle = top + height, top + height / 2
        if box.children:
            start = left + width + 2 * _STEM + max(_width(child.reply, _REPLY_FONT) for child in box.children) + _PAD
            below = top + max(0, height / 2 - _LINE_HEIGHT)
            for child in box.children:
                below = self._place(child, start, below + 2) + _GAP - 2
            # A tall tree is read from the top, where its root must be. In a small one a fork is level with its middle.
            levels = [self._places[id(child)][1] for child in box.children]
            middle = max(middle, levels[0] if len(self._boxes) > _MOST_CENTRED else median(levels))
            bottom = max(below - _GAP + 2, middle + height / 2)
        self._places[id(box)] = left, middle, width, height
        return bottom

    def draw(self, ax: "Axes") -> str | None:
        from matplotlib.collections import LineCollection, PatchCollection
        from matplotlib.colors import to_rgba
        from matplotlib.patches import FancyBboxPatch

        room = ax.get_window_extent()  # A caller's axes have a size of their own.
        scale = min(min(room.width / self._width, room.height / self._height) * 72 / ax.figure.dpi, 1.3)
        ax.set(xlim=(0, self._width), ylim=(self._height, 0), aspect="equal")
        ax.set_axis_off()
        outlines, edges = [], []
        for box in self._boxes:
            left, middle, width, height = self._places[id(box)]
            outlines.append(FancyBboxPatch((left, middle - height / 2), width, height, "round,pad=0,rounding_size=4"))
            for row, line in enumerate(box.lines):
                base = middle + (row - (len(box.lines) - 1) / 2) * _LINE_HEIGHT + _FONT / 3
                ax.text(left + _PAD, base, label(line, 200), size=_FONT * scale, color=INK, in_layout=False)
            stem = left + width + _STEM
            for child in box.children:
                end, level = self._places[id(child)][:2]
                edges.append([(left + width, middle), (stem, middle), (stem, level), (end, level)])
                ax.text(
                    stem + 5, level - 3, label(child.reply, 200), size=_REPLY_FONT * scale, color=GREY, in_layout=False
                )
        colours = [_COLOURS[box.kind] for box in self._boxes]
        ax.add_collection(LineCollection(edges, colors=GREY, linewidths=0.7 * scale, clip_on=False), autolim=False)
        fills = [to_rgba(colour, 0.1) for colour in colours]
        shapes = PatchCollection(outlines, edgecolors=colours, facecolors=fills, linewidths=0.9 * scale, clip_on=False)
        ax.add_collection(shapes, autolim=False)
        if any(box.kind == "more" for box in self._boxes):
            return "The plan goes on past the grey boxes that end in “…”; its CSV and its saved file are whole."
        return None


def _width(text: str, size: float) -> float:
    from callfront.show.fonts import width

    return size * width(label(text, 200))
