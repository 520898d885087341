"""Colours that are colour-blind safe (Okabe–Ito, then Paul Tol's) and read on light and dark pages."""

BLUE, ORANGE, GREEN, PINK = "#2B87C8", "#E69F00", "#009E73", "#CC79A7"
SKY, RED, OLIVE, VIOLET = "#56B4E9", "#D55E00", "#999933", "#8877DD"
GREY = "#8C939D"
FAINT = "rgba(140, 147, 157, 0.35)"  # guide lines and connectors

SERIES = (BLUE, ORANGE, GREEN, PINK, SKY, RED, OLIVE, VIOLET)
RAISES, LOWERS = BLUE, RED

# By kind of part or path. What no path carries is grey.
KIND_COLOURS = {
    "graph": BLUE,
    "fact": BLUE,
    "together": ORANGE,
    "followed": VIOLET,
    "again": PINK,
    "taste": SKY,
    "new": SKY,
    "dislike": RED,
    "popularity": OLIVE,
    "lately": OLIVE,
    "favoured": OLIVE,
    "intent": OLIVE,  # there can be dozens, so their names tell them apart
    "history": GREEN,
    "entity": VIOLET,
}


def series_colour(position: int) -> str:
    """The colour of the n-th run, line or group."""
    return SERIES[position % len(SERIES)]


def kind_colour(kind: str) -> str:
    return KIND_COLOURS.get(kind, GREY)


def translucent(colour: str, opacity: float) -> str:
    """A `#rrggbb` colour as `rgba(…)`, for interval bands."""
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red}, {green}, {blue}, {opacity})"
