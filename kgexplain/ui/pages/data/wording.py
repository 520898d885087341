"""The import's terms and messages, for someone who has a page in front of them and no command line."""

import re

KINDS = {
    "interactions": "Purchases, ratings or views",
    "items": "Product or item sheet",
    "triples": "Facts (thing, relation, value)",
    "entities": "Names of the things in the facts",
    "links": "Links from items to the facts",
    "users": "Customer or user sheet",
}
ROLES = {
    "user": "User (who)",
    "item": "Item id (what)",
    "rating": "Rating",
    "timestamp": "Date or time",
    "split": "Train/test column",
    "event": "Event type",
    "quantity": "Quantity",
    "status": "Order status",
    "name": "Name to show",
    "head": "Thing (head)",
    "relation": "Relation",
    "tail": "Value (tail)",
    "entity": "Entity id",
}
SPLITS = {
    None: "As in the files, else by time if they have one",
    "cutoff": "Everything from one date on",
    "latest": "Each user's latest few rows",
    "time": "Each user's latest tenth",
    "random": "At random",
    "leave-last-out": "Each user's last row",
}
# The option that an AmbiguousError names -> its choices, as buttons.
ANSWERS: dict[str, dict[object, str]] = {
    "date_order": {"day-first": "Day first (31/01/2024)", "month-first": "Month first (01/31/2024)"},
    "decimal": {".": "Decimal point (1,234.50)", ",": "Decimal comma (1.234,50)"},
    "numeric_tails": {"values": "They are plain numbers", "items": "They are items"},
    "allow_unlinked": {True: "Import it as it is"},
    "split": {"random": "Split at random instead"},
}

_FLAGS = {
    r"with --encoding": "under “Text encoding” when importing",
    r" \(--min-rating\)": "",
    r"Add triples, or an item table (.*?) \(--items;.*": r"Import it again with a product sheet \1.",
    r"Name it with --column \w+=COLUMN": "Choose that column below",
    r"Choose with --column \S+": "Say what each file is, and choose its columns.",
    r", or give their numbers, as in --column.*": ", or choose the columns yourself.",
    r" (Choose --|Name the decimal mark: --|To import the data as it is, use --).*": "",
    r" with --split random": "",
}


def for_page(message: object) -> str:
    """A message of the library without its command-line flags."""
    text = str(message)
    for flags, words in _FLAGS.items():
        text = re.sub(flags, words, text)
    return text
