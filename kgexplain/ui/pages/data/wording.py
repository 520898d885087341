"""The import's terms, for someone who has a page in front of them and no command line."""

KINDS = {
    "interactions": "Purchases, ratings or views",
    "items": "Product or item sheet",
    "triples": "Facts (thing, relation, value)",
    "entities": "Names of the things in the facts",
    "links": "Links from items to the facts",
    "users": "Customer or user sheet",
}
ABOUT = {
    "items": "Its other columns, such as a brand or a category, become the facts that explanations cite.",
    "users": "Its other columns serve for segments and filters, and never become facts.",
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
