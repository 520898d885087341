"""The choices and limits of an import."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from numbers import Real
from typing import Any

from kgexplain.errors import Hint, KgexplainError

Progress = Callable[[float, str], None]  # the fraction done, and what is happening

SPLIT_METHODS = ("given", "random", "cutoff", "latest", "time", "leave-last-out")
DATE_ORDERS = ("day-first", "month-first")
DECIMAL_MARKS = (".", ",")


class AmbiguousError(KgexplainError):
    """The input can be read in several ways. Import again with `option` set to one of `choices`.

    Both are those of the first hint, unless they are given.
    """

    def __init__(self, message: str, *hints: Hint, option: str = "", choices: Sequence[Any] = ()) -> None:
        super().__init__(message, *hints)
        self.option = option or (hints[0].option if hints else "")
        self.choices = tuple(choices or (hints[0].choices if hints else ()))


@dataclass(frozen=True)
class Options:
    """See `import_dataset` for the meaning of each field."""

    columns: Mapping[str, Any] = field(default_factory=dict)
    min_rating: float | None = None
    min_user_count: int = 1
    min_item_count: int = 1
    split: str | None = None
    cutoff: str | float | date | None = None
    seed: int = 0
    repeats: bool | None = None
    dislike_below: float | None = None
    event_weights: Mapping[str, float] = field(default_factory=dict)
    numeric_tails: str | Sequence[str] | None = None
    date_order: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    allow_unlinked: bool = False

    def __post_init__(self) -> None:
        for name, choices in {
            "split": SPLIT_METHODS,
            "date_order": DATE_ORDERS,
            "decimal": DECIMAL_MARKS,
            "repeats": (True, False),
        }.items():
            if (value := getattr(self, name)) not in (None, *choices):
                raise KgexplainError(
                    f"{name} cannot be {value!r}. Choose from {', '.join(map(repr, choices))}."
                )
        for name in ("min_user_count", "min_item_count"):
            if not getattr(self, name) >= 1:
                raise KgexplainError(f"{name} must be 1 or more, not {getattr(self, name)!r}.")
        numbers = {"min_rating": self.min_rating, "dislike_below": self.dislike_below}
        numbers |= {f"The weight of {name!r}": weight for name, weight in self.event_weights.items()}
        for name, number in numbers.items():
            if number is not None and not (isinstance(number, Real) and abs(float(number)) < 1e30):
                raise KgexplainError(f"{name} must be a number, not {number!r}.")
        if self.cutoff_time is not None and self.split not in (None, "cutoff"):
            raise KgexplainError(f"A cutoff date does not go with the {self.split} split.")

    def to_dict(self) -> dict[str, Any]:
        """The options that are set, as JSON holds them."""

        def plain(value: Any) -> Any:
            if isinstance(value, Mapping):
                return dict(value)
            return value.item() if hasattr(value, "item") else str(value)

        chosen = {name: value for name, value in vars(self).items() if value != getattr(Options(), name)}
        return json.loads(json.dumps(chosen, default=plain))

    @property
    def cutoff_time(self) -> float | None:
        """The cutoff in seconds since 1970. A date without a zone is UTC, and a number stays as it is."""
        if self.cutoff is None:
            return None
        if re.fullmatch(r"[0-9]{9,}([.][0-9]*)?", str(self.cutoff)):
            return float(str(self.cutoff))
        with suppress(ValueError):
            moment = datetime.fromisoformat(str(self.cutoff))
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        with suppress(ValueError):
            return float(str(self.cutoff))
        raise KgexplainError(f"The cutoff must be a date such as 2024-01-31, not {self.cutoff!r}.")
