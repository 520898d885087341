"""Finding the scale of a rating column, and so which ratings are dislikes."""

import re
from dataclasses import dataclass
from math import ceil

import numpy as np

from kgexplain.data.importing.reading.names import plain
from kgexplain.data.importing.reading.values import Cells
from kgexplain.data.importing.stage import Stage
from kgexplain.data.report import spell_rows

_THUMBS = {
    1: "(thumbs?.?)?up|liked?|positive|good|yes|true|👍",
    -1: "(thumbs?.?)?down|disliked?|negative|bad|no|false|👎",
}
_OUT_OF = "[0-9]{1,3}([.,][0-9]+)? ?(/|(out )?of) ?[0-9]+([.,]0)?( stars)?"
_AMOUNT_NAME = re.compile("play|count|weight|amount|quantity|qty|price|spen[dt]|total|minutes|hours|duration")
_USUAL_TOPS = (5, 10, 20, 100)
_MANY = 100  # among this many ratings, the top of the scale occurs
_STRAY = 0.002  # a smaller share of ratings above a scale are slips or codes, such as 99


@dataclass(frozen=True)
class Scale:
    """Values outside it mean "no rating"."""

    lowest: float
    highest: float
    dislike_below: float


def read_rating(cells: Cells) -> str:
    """SQL for a column of numbers, of marks such as `4/5` or `★★★★☆`, or of thumbs as 1 and -1."""
    text = f"lower({cells.cell})"
    spellings = {str(number): word for number, word in _THUMBS.items()} | {
        f"replace(regexp_extract({text}, '^[0-9.,]+'), ',', '.')::DOUBLE": _OUT_OF,
        f"length(regexp_replace({text}, '[^★⭐]', '', 'g'))": "[★⭐][★⭐☆\\x{fe0f}]*",
    }
    cases = " ".join(f"WHEN regexp_full_match({text}, '{form}') THEN {n}" for n, form in spellings.items())
    number = f"try_cast({cells.cell} AS DOUBLE)"
    if not cells.first(f"CASE WHEN {number} IS NULL THEN CASE {cases} END END IS NOT NULL"):
        return cells.number()
    return f"(CASE WHEN isfinite({number}) THEN {number} {cases} END)"


def settle_ratings(stage: Stage) -> str:
    """Store the scale, report it, and return SQL for whether a row is a dislike."""
    options, found = stage.options, stage.report.findings
    tally = "SELECT rating, count(*) AS n FROM in_interactions WHERE rating IS NOT NULL GROUP BY 1 ORDER BY 1"
    values, counts = stage.con.execute(tally).fetchnumpy().values()
    if not len(values):
        return "false"
    name = next(file.columns["rating"] for file in stage.report.files if "rating" in file.columns)
    scale = find_scale(np.asarray(values), np.asarray(counts), bool(_AMOUNT_NAME.search(plain(name))))
    if options.dislike_below is not None:
        ends = (scale.lowest, scale.highest) if scale else (float(values[0]), float(values[-1]))
        scale = Scale(*ends, float(options.dislike_below))
    if scale is None:
        if options.min_rating is None:
            found.append(
                f"The column {name!r} ({values[0]:g} to {values[-1]:g}) is no rating scale, so it makes no "
                "row a dislike."
            )
        return "false"
    stage.con.execute(f"UPDATE traits SET lowest_rating = {scale.lowest}, highest_rating = {scale.highest}")
    if options.min_rating is not None and options.dislike_below is None:
        return "false"
    rated = (values >= scale.lowest) & (values <= scale.highest)
    disliked, unrated = counts[rated & (values < scale.dislike_below)].sum(), counts[~rated].sum()
    others = " or ".join(f"{value:g}" for value in values[~rated][:5])
    found.append(
        f"Ratings run from {scale.lowest:g} to {scale.highest:g}, and those below {scale.dislike_below:g} "
        f"are dislikes ({spell_rows(disliked)})."
        + (f" A value of {others} means no rating ({spell_rows(unrated)})." if unrated else "")
    )
    return f"rating BETWEEN {scale.lowest} AND {scale.highest} AND rating < {scale.dislike_below}"


def find_scale(values: np.ndarray, counts: np.ndarray, named_as_amount: bool = False) -> Scale | None:
    """The scale of these distinct, ascending values. None for amounts, such as plays or prices."""
    if len(values) == 1:
        return None
    if set(values) <= {-1, 0, 1} and not (named_as_amount and values[0] == 0):
        return Scale(float(values[0]), 1, 1 if values[0] == 0 else 0)
    if named_as_amount:
        return None
    highest = float(values[np.searchsorted(np.cumsum(counts), (1 - _STRAY) * counts.sum())])
    negative = values[values < 0]
    if len(negative) and -negative[0] >= highest / 2 and (len(negative) > 1 or -negative[0] == highest):
        return Scale(float(values[0]), float(values[-1]), 0)
    if values[-1] == 1 and values[0] >= 0 and len(values) <= 11:  # stars as fractions of 1
        return Scale(float(values[0]), 1, 0.5)
    top = next((top for top in _USUAL_TOPS if highest <= top), None)
    if top is None or highest <= 1:
        return None
    if counts.sum() >= _MANY and values[-1] < min(top, 8):
        top = ceil(values[-1])
    # On a real scale few rate at the very bottom, so more zeros than ones stand for "not rated".
    zeros, ones = counts[values == 0].sum(), counts[(values > 0) & (values <= max(1, top / 10))].sum()
    rated = (values <= top) & (values > 0 if zeros > ones else values >= 0)
    values, shares, middle = values[rated], counts[rated] / counts[rated].sum(), ceil(top / 2)
    # Counts pile up at their low end, and ratings do not.
    low = shares[values < middle].sum()
    piled_up = (low > 0.5 and top > 10) or (low > 0.6 and shares[0] > 0.4 and shares[-1] < 0.1)
    if not len(values) or values[-1] < middle or piled_up:
        return None
    return Scale(min(float(values[0]), 1), top, middle)
