"""The choices and limits of an import."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from math import isfinite
from typing import Any

from kgexplain.errors import KgexplainError

Progress = Callable[[float, str], None]  # the fraction done, and what is happening

SPLIT_METHODS = ("given", "random", "time", "leave-last-out")
DATE_ORDERS = ("day-first", "month-first")
DECIMAL_MARKS = (".", ",")


class AmbiguousError(KgexplainError):
    """The input can be read in several ways. Import again with `option` set to one of `choices`."""

    def __init__(self, message: str, option: str = "", choices: Sequence[Any] = ()) -> None:
        super().__init__(message)
        self.option = option
        self.choices = tuple(choices)


@dataclass(frozen=True)
class Options:
    """See `import_dataset` for the meaning of each field."""

    columns: Mapping[str, Any] = field(default_factory=dict)
    min_rating: float | None = None
    min_user_count: int = 1
    min_item_count: int = 1
    split: str | None = None
    seed: int = 0
    numeric_tails: str | Sequence[str] | None = None
    date_order: str | None = None
    decimal: str | None = None
    allow_unlinked: bool = False

    def __post_init__(self) -> None:
        for name, choices in {
            "split": SPLIT_METHODS,
            "date_order": DATE_ORDERS,
            "decimal": DECIMAL_MARKS,
        }.items():
            if (value := getattr(self, name)) not in (None, *choices):
                raise KgexplainError(
                    f"{name} cannot be {value!r}. Choose from {', '.join(map(repr, choices))}."
                )
        for name in ("min_user_count", "min_item_count"):
            if not getattr(self, name) >= 1:
                raise KgexplainError(f"{name} must be 1 or more, not {getattr(self, name)!r}.")
        if self.min_rating is not None and not isfinite(self.min_rating):
            raise KgexplainError(f"min_rating must be a number, not {self.min_rating!r}.")
