"""A wrong argument to the library is a KgexplainError, like any other mistake."""

from collections.abc import Callable
from functools import cache, wraps
from inspect import signature
from typing import Any, TypeVar, cast

from pydantic import ValidationError, validate_call

from kgexplain.errors import KgexplainError

F = TypeVar("F", bound=Callable[..., Any])


def checked(function: F) -> F:
    """Check each call's arguments against the function's annotations."""
    validated = cache(lambda: validate_call(config={"arbitrary_types_allowed": True})(function))

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        try:
            return validated()(*arguments, **keywords)
        except ValidationError as error:
            problem, names = error.errors()[0], list(signature(function).parameters)
            place = problem["loc"][0]
            name = names[place] if isinstance(place, int) and place < len(names) else place
            takes = ", ".join(name for name in names if name != "self")
            given = "" if problem["type"].startswith("missing") else f"={problem['input']!r:.80}"
            raise KgexplainError(f"{function.__name__}({takes}), {name}{given}: {problem['msg']}.") from None

    return cast(F, call)
