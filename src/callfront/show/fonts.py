"""Fonts for names in any script."""

from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

FAMILY = "DejaVu Sans"  # Matplotlib brings it, so a figure is the same on every machine.


def families(text: str) -> list[str]:
    """Our family, and installed ones for the characters that it lacks."""
    others = {_family_with(character) for character in text if not character.isascii()}
    return [FAMILY, *sorted(family for family in others if family not in (None, FAMILY))]


def drawable(text: str) -> str:
    """`text` with escapes for the characters that no installed font has, which would all be the same box."""
    return "".join(c if c.isascii() or _family_with(c) else c.encode("unicode_escape").decode() for c in text)


@cache
def width(text: str) -> float:
    """The width of one line at a size of one point."""
    font = FontProperties(family=families(text), size=10)
    return text_to_path.get_text_width_height_descent(drawable(text).replace(r"\$", "$"), font, False)[0] / 10


@cache
def _family_with(character: str) -> str | None:
    if ord(character) in _characters(font_manager.findfont(FontProperties(family=[FAMILY]))):
        return FAMILY
    return next((family for family, path in _installed() if ord(character) in _characters(path)), None)


@cache
def _installed() -> list[tuple[str, str]]:
    """An upright file of each family, the sans-serif ones first. A last-resort font has only boxes."""
    manager = font_manager.fontManager
    # Matplotlib lists the fonts once, on its first run, and so misses the one that a user installs for these names.
    for path in sorted(set(font_manager.findSystemFonts()) - {font.fname for font in manager.ttflist}):
        with suppress(OSError, RuntimeError):
            manager.addfont(path)
    upright = [font for font in manager.ttflist if font.style == "normal" and font.weight == 400]
    files = {f.name: f.fname for f in upright if not f.name.replace(" ", "").startswith(("LastResort", "."))}
    return sorted(files.items(), key=lambda item: ("Sans" not in item[0], item[0]))


@cache
def _characters(path: str) -> frozenset[int]:
    try:
        return frozenset(font_manager.get_font(path).get_charmap())
    except (OSError, RuntimeError):  # Matplotlib's list of fonts is a cache, and outlives the files.
        return frozenset()
