"""The categorical palette of the figures and of the interactive page."""

from collections.abc import Iterable, Iterator, Mapping
from colorsys import hls_to_rgb
from itertools import count

from matplotlib.colors import to_hex

Colours = Mapping[str, str]  # name to matplotlib colour

# The first six are from the palettes of Okabe and Ito, and of Paul Tol. Each later one is the
# farthest in CIELAB from all before it, for normal vision, deuteranopia and protanopia (Glasbey et
# al. 2007). Any two can be adjacent in a stacked bar, as the signatures between them may be absent.
PALETTE = [
    *("#0072B2", "#E69F00", "#009E73", "#882255", "#56B4E9", "#F0E442", "#112288", "#992200"),
    *("#8888FF", "#99AA55", "#997799", "#99DDAA", "#553322", "#FFCC88", "#CC4455", "#552266"),
    *("#997711", "#FFAADD", "#446622", "#77BBBB", "#0055BB", "#333333", "#993399", "#AAAA99"),
    *("#BB2277", "#7788DD", "#666644", "#EEAA88", "#006677", "#CCAA44", "#7788BB", "#662200"),
]
PRIMARY_COLOUR = PALETTE[0]  # blue
HIGHLIGHT_COLOUR = "#D55E00"  # orange
SKY_COLOUR = PALETTE[4]
CLOUD_COLOUR = HIGHLIGHT_COLOUR
GREY = "#8A8F98"
MERGED_COLOUR = "#E4E4E4"  # of the minor signatures that a stacked bar shows as one
_GOLDEN_RATIO_FRACTION = 0.618034


def assign_colours(names: Iterable[str], preassigned: Colours | None = None) -> dict[str, str]:
    """Return a colour for each of `names`: its `preassigned` one, or else the next unused one."""
    names = list(names)
    preassigned = {} if preassigned is None else preassigned
    fixed_colours = {name: preassigned[name] for name in names if name in preassigned}
    unassigned_names = [name for name in names if name not in fixed_colours]
    unused_colours = (colour for colour in _iter_colours() if colour not in fixed_colours.values())
    return dict(zip(unassigned_names, unused_colours, strict=False)) | fixed_colours


def _iter_colours() -> Iterator[str]:
    """Yield `PALETTE`, then endless hues spaced by the golden angle, so that none repeats."""
    yield from PALETTE
    for index in count():
        hue = index * _GOLDEN_RATIO_FRACTION % 1
        lightness = (0.35, 0.55, 0.72)[index % 3]
        yield to_hex(hls_to_rgb(hue, lightness, s=0.65))
