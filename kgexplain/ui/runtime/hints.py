"""An error's ways out, worded for a page."""

from kgexplain.errors import KgexplainError

# A hint's option -> what to do about it here. A hint that no page can act on is left out.
_WAYS = {
    "replace": "delete it first",
    "encoding": "choose it under “Text encoding” when importing",
    "event_weights": "set “Weights of event types” when importing",
    "columns": "set the columns beside each file when importing",
}


def for_page(error: KgexplainError) -> str:
    """Plain text, which still has to pass `md`."""
    return error.worded(lambda hint: f"To {hint.purpose}, {way}." if (way := _WAYS.get(hint.option)) else "")
