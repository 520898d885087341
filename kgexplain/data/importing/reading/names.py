"""The tables of an import, the roles of their columns, and what people call those columns."""

import re
import unicodedata

# kind -> (required roles, optional roles)
KINDS = {
    "interactions": (("user", "item"), ("rating", "timestamp", "split", "event", "quantity", "status")),
    "triples": (("head", "relation", "tail"), ()),
    "links": (("item", "entity"), ()),
    "entities": (("entity", "name"), ()),
    "items": (("item",), ("name",)),
    "relations": (("relation", "name"), ()),
    "users": (("user",), ()),
}

_PEOPLE = (
    "customer|cust|client|member|visitor|reviewer|buyer|shopper|reader|viewer|listener|subscriber|player"
    "|student|learner|guest"
)
_GOODS = (
    "product|prod|movie|film|book|article|song|track|game|video|course|business|recipe|anime|show|content"
    "|listing|news|restaurant|hotel|stock|sku|asin|isbn"
)
_EVENTS = (
    "order|ordered|purchase|purchased|bought|sale|sold|event|created|rating|rated|review|unixreview|invoice"
    "|transaction|interaction|visit|viewed|watched|played|clicked|unix|view|watch|play|click|listen|listened"
    "|loan|borrow|borrowed|checkout|booking|booked|download|downloaded|rental|read|payment"
)
_CODE = "(no|nr|num|number|code|key|idx|index|uuid)"

# role -> patterns for a column's name, from the surest to the least sure
_SPELLINGS = {
    "user": [
        "userid",
        f"user{_CODE}?|uid",
        f"({_PEOPLE})id",
        f"({_PEOPLE}){_CODE}",
        _PEOPLE,
        f"(account|person|session)(id|{_CODE})?",
        f"(user|{_PEOPLE})(name|email)|email",
        "id",  # of a user table only
    ],
    "item": [
        "itemid",
        f"item{_CODE}|iid",
        "item",
        f"({_GOODS})id",
        f"({_GOODS}){_CODE}|sku|asin|isbn",
        "id",  # of an item table only
        _GOODS.replace("|stock", ""),
        "(artist|album)id",
        f"(item|{_GOODS})(name|title)|title",
        "artist|album",
    ],
    "name": [
        "name|title",
        f"(item|entity|relation|display|{_GOODS})(name|title)",
        "label|primarytitle|originaltitle",
        f"item|{_GOODS.partition('|stock')[0]}",  # beside an id column, a bare "product" is the name
    ],
    "rating": [
        "rating",
        f"(user|{_GOODS})?(ratings?|score|stars)|overall",
        "thumbs?|vote|votedup|liked|(is)?recommended",
        "weight|plays|playcount|label",
    ],
    "timestamp": [
        "timestamp|ts",
        "datetime",
        "date",
        f"({_EVENTS})(timestamp|datetime|date|time|at|on)",
        "time",
    ],
    "split": ["(data)?split"],
    "event": [
        "(event|action|behaviou?r|interaction|activity|transaction)(type|name|kind)",
        "event|action|behaviou?r|interaction|activity",
        "type",
    ],
    "quantity": ["(lineitem|item|order|product)?(quantity|qty)(ordered|sold|purchased)?|units(sold)?"],
    "status": [
        "(order|financial|booking|transaction|return|refund)status",
        "(payment|line|item)?status|orderstate",
        "(is|was)?(cancell?ed|returned|refunded)|is(return|refund)|cancell?edat",
    ],
    "head": ["head(id|entity)?", "subject(id)?|source(id)?|from|h|s"],
    "relation": ["relation(id|type)?", "relationship|predicate(id)?|rel|property|edge(type)?|r|p", "type"],
    "tail": ["tail(id|entity)?", "object(id)?|target(id)?|to|t|o|value"],
    "entity": ["entity(id)?", "(node|kg|freebase|wikidata|dbpedia)(id|uri)?|uri|eid", "id"],
}


def roles_of(kind: str) -> tuple[str, ...]:
    return KINDS[kind][0] + KINDS[kind][1]


def untyped(name: str) -> str:
    """A column's name without RecBole's type, as in `genre:token_seq`."""
    return re.sub(r":(token|float)(_seq)?$", "", name)


def plain(name: str) -> str:
    """`User_ID`, `userId` and `user_id:token` all become `userid`."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", untyped(name)).casefold())


def candidates(kind: str, role: str, names: list[str]) -> list[int]:
    """The positions of the names that fit `role` best."""
    spelled = [plain(name) for name in names]
    for pattern in _SPELLINGS[role]:
        if pattern == "id" and kind not in (("users",) if role == "user" else ("items", "entities")):
            continue
        if found := [position for position, name in enumerate(spelled) if re.fullmatch(pattern, name)]:
            return found
    return []
