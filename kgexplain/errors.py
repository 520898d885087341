"""Errors whose message is written for the user, with ways out that each front end words for itself."""

from collections.abc import Callable
from typing import NamedTuple


class Hint(NamedTuple):
    """A way out: set a keyword of the library call. Without `choices`, the value is the user's to find."""

    purpose: str  # completes "To …", as in "overwrite it"
    option: str
    choices: tuple[object, ...] = ()  # a dict stands for a flag that is repeated with KEY=VALUE

    def as_keyword(self) -> str:
        values = " or ".join(f"{self.option}={choice!r}" for choice in self.choices)
        return f"To {self.purpose}, pass {values or self.option + '='}."

    def as_flag(self) -> str:
        repeated = self.option in ("columns", "event_weights")  # one flag for each entry
        flag = "--" + self.option.removesuffix("s" * repeated).replace("_", "-")

        def spelled(choice: object) -> str:
            if isinstance(choice, dict):
                return " ".join(f"{flag} {key}={value}" for key, value in choice.items())
            return flag if choice is True else f"{flag} {choice}"

        values = " or ".join(map(spelled, self.choices))
        return f"To {self.purpose}, pass {values or flag}."


class KgexplainError(Exception):
    """A problem the user can mend. The command line and the dashboard show it without a traceback.

    `message` names no flag, keyword or widget; the `hints` stand for those.
    """

    def __init__(self, message: str, *hints: Hint) -> None:
        super().__init__(message, *hints)
        self.message, self.hints = message, hints

    def __str__(self) -> str:
        return self.worded(Hint.as_keyword)

    def worded(self, say: Callable[[Hint], str]) -> str:
        """The message, then what `say` makes of each hint."""
        return " ".join(filter(None, [self.message, *map(say, self.hints)]))


class NotFoundError(KgexplainError, LookupError):
    """An unknown dataset, run, user or item."""


class UnsupportedError(KgexplainError):
    """A question that this model cannot answer, such as what-if for MKR."""


class TrainingError(KgexplainError):
    """Training diverged, learned nothing, or would not fit in memory."""
