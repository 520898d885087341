"""The tables of an import, the roles of their columns, and what people call those columns."""

import re
import unicodedata
from functools import lru_cache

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

# What exports write for "no value". `NA` is not among them: it is also a country and a surname.
PLACEHOLDERS = (
    *("NULL", "null", "(null)", "[NULL]", "<null>", "\\N", "None", "undefined", "(not set)", "(blank)"),
    *("NaN", "nan", "NaT", "<NA>", "N/A", "n/a", "-", "--", '""'),
    *("#N/A", "#NV", "#NULL!", "#NAME?", "#NUM!", "#REF!", "#VALUE!", "#DIV/0!"),
)

PEOPLE = (
    "customer|cust|client|member|visitor|reviewer|buyer|shopper|reader|viewer|listener|subscriber|player"
    "|student|learner|guest|household|patron|borrower|purchaser|consumer|rater|kunden?|cliente|usuario"
    "|utilisateur|klant"
)
_WARES = (
    "product|prod|movie|film|book|article|song|track|game|video|course|business|recipe|anime|show|content"
    "|listing|news|restaurant|hotel|artikel|produkt|produit|producto|produto|articulo|artículo"
)
GOODS = f"{_WARES}|stock|sku|asin|isbn"
_EVENTS = (
    "order|ordered|purchase|purchased|bought|sale|sold|event|created|rating|rated|review|unixreview|invoice"
    "|transaction|interaction|visit|viewed|watched|played|clicked|unix|view|watch|play|click|listen|listened"
    "|loan|borrow|borrowed|checkout|booking|booked|download|downloaded|rental|read|payment"
)
_CODE = "(no|nr|num|number|nummer|code|key|idx|index|uuid|guid|hash|ref|uri)"
_CODE_FIRST = "id|c[oó]d(e|igo|ice)?|n[uú]m([eé]ro)?|nr|r[eé]f([eé]rence|erencia)?"

# The name of a column of yes and no -> the event types that they stand for.
OUTCOMES = {
    "(is|was|has)?click(ed)?": ("click", "impression"),
    "(is|was|has)?(purchased?|bought)": ("purchase", "impression"),
    "(is|has)read": ("read", "wish list"),
}

# role -> patterns for a column's name, from the surest to the least sure. `*` allows words before it.
_SPELLINGS = {
    "user": [
        f"(user|{PEOPLE})uniqueid",
        "users?ids?",
        f"users?{_CODE}?|uid",
        f"({PEOPLE})s?ids?",
        f"({PEOPLE})s?({_CODE}|barcode|card{_CODE})",
        f"*(user|{PEOPLE})s?(pseudo|external|anonymous)?(ids?|{_CODE})",
        f"({PEOPLE})s?",
        f"(account|person|profile|contact|distinct|anonymous)(id|{_CODE})|account|person",
        "*steamid",
        f"*(user|{PEOPLE})(email|login)(address)?|(contact|billing)?email(address)?",
        f"*(user|{PEOPLE})name",
        f"session(id|{_CODE})?",
        "id",  # of a user table only
    ],
    "item": [
        "items?ids?",
        f"items?{_CODE}s?|iid",
        "items?",
        f"({GOODS})s?ids?",
        f"({GOODS})s?{_CODE}s?|(sku|asin|isbn)s?",
        f"*(item|{GOODS})s?(ids?|{_CODE})|(lineitem|item|product|variant)?sku|asin",
        "id",  # of an item table only
        f"({_WARES})s?",
        "*variantid|barcode|ean(13)?|upc|gtin|isbn1[03]|parentasin",
        "(artist|album|app)id",
        f"(lineitems?|item|{GOODS})(name|title)|title",
        f"artist|album|(item|{_WARES})description",
    ],
    "name": [
        "name|title",
        f"(lineitems?|item|entity|relation|display|{GOODS})(name|title)",
        f"(item|entity|node|property|relation|pref|rdfs|{GOODS})label|prod(uct)?displayname",
        "label|primarytitle|originaltitle|titel|titre|t[ií]tulo|nombre|nome?|naam|(artikel)?bezeichnung",
        f"item|{_WARES}",  # beside an id column, a bare "product" is the name
        f"(lineitems?|item|short|{GOODS})?(description|desc)|d[eé]signation|libell[eé]",
    ],
    "rating": [
        "rating",
        f"(user|reviews?|{GOODS})?(ratings?|score|stars)|overall",
        "bewertung|sterne|valoraci[oó]n|puntuaci[oó]n|calificaci[oó]n|avalia[cç][aã]o|valutazione|beoordeling",
        "thumbs?|vote|votedup|liked|(is)?recommended",
        "weight|plays|playcount|label",
    ],
    "timestamp": [
        "timestamp|ts",
        f"datetime|({_EVENTS})(timestamp|datetime)",
        "date",
        f"({_EVENTS})(date|time|at|on)",
        "time|(bestell|kauf|rechnungs)?datum|fecha",
        ".*(timestamp|unixtime|epoch).*",
    ],
    "split": ["(data)?split"],
    "event": [
        "(event|action|behaviou?r|interaction|activity|transaction)(type|name|kind)",
        "event|action|behaviou?r|interaction|activity",
        "type",
        "|".join(OUTCOMES),
    ],
    "quantity": [
        "((line)?items?|order|product)?(quantity|qty)(ordered|sold|purchased)?|units(sold)?",
        "menge|anzahl|st[uü]ck(zahl)?|quantit[eéaà]|qt[eé]|cantidad|unidades|quantidade|aantal|antal",
    ],
    "status": [
        "(order|financial|booking|transaction|return|refund)status",
        "(payment|line|item)?status|orderstate|bestellstatus|statut|estado(del)?pedido",
        "(is|was)?(cancell?ed|returned|refunded)|is(return|refund)|cancell?edat",
    ],
    "head": ["head(id|entity)?", "(subject|source|from|start|src)(id|node)?|h|s", "item"],
    "relation": [
        "relation(id|type)?",
        "relationship|predicate(id)?|rel|prop(erty)?|edge(type)?|r|p",
        "type",
        "label",
    ],
    "tail": ["tail(id|entity)?", "(object|target|to|end|dst)(id|node)?|t|o|value"],
    "entity": ["entity(id)?", "(node|kg|freebase|wikidata|dbpedia)(id|uri)?|uri|eid|qid", "id", "item"],
}
# Before an id, these words make it the id of something else.
_NOT_OURS = re.compile(
    r"\b(parent|seller|vendor|supplier|manufacturer|store|shop|category|brand|related|similar|recommended"
    r"|referr\w+|previous|next|agent|staff|employee|by)\b|\b(order|line|cart) ?items? (id|no|number)$"
)

_ATTRIBUTES = "categor(y|ies)|brand|vendor|manufacturer|supplier|genre|author|director|artist|publisher"
_PARTICULARS = (
    "(first|last|full|user|sur)?name|address.*|street.*|city|town|zip.*|post(al)?code|(tele)?phone.*|email.*"
    "|company|province.*|state|country.*|id"
)
_PARTIES = (
    "billing|shipping|delivery|shipto|billto|recipient|cardholder|user|customer|cust|client|buyer|purchaser"
)
# Further things that a column's name can suggest. The values decide.
_MEANINGS = {
    "personal anywhere": f"({_PARTIES}|reviewer|member|kunden)(address)?({_PARTICULARS})",
    "personal": f"({_PARTIES}|payment|kunden)(?!tags?$).*|(ship|bill|contact|{PEOPLE})({_PARTICULARS})"
    "|(first|last|full|sur|given|family)name|.*email(address)?|(tele)?phone(no|number)?|address.*|street.*",
    "contact": "(.*(first|last|full|sur|given|family)|user|customer)?name|.*(email|phone|mobile|fax)"
    "(address|no|number)?|(.*address|street)(line)?[0-9]?|ssn|iban|passw(or)?d.*",
    "place": ".*(city|town|village|parish|district|county|province|region|area|neighbou?rhood|suburb|country"
    "|location|zip(code)?|post(al)?code|school|employer|company|street|address|destination)(name)?"
    "|state|ort|stadt|plz|land|ville|pays|ciudad|pa[ií]s",
    "customised": ".*(propert|option|note|message|comment|custom|personali|engrav|gift|meta|recipient).*",
    "stand-in": ".*email(address)?|(user)?(pseudo|anonymous)id",
    "web address": "(?!.*(image|photo|page|referr|avatar|profile|user)).*ur[il]",
    "taken back": "(qty|quantity)(refunded|returned|cancell?ed)"
    "|(refund(ed)?|return(ed)?|cancell?ed)(qty|quantity)",
    "no attribute": "(variant)?(isbn|ean|gtin|upc|barcode)[0-9]*|(image|video|photo)s?(position|alttext)?"
    "|attribute[0-9]+(visible|global|default)|contact(name|title)|phone|fax",
    "money": "(net|gross|line|total)*(amount|sales|total|revenue)(usd|eur|gbp)?|betrag|umsatz|montant",
    "fate": "state|(date)?(return|refund|cancell?(ation)?)(ed)?(date|at|on)?",
    "changed": "timestamp|(last)?(updated|modified|changed)(at|on|date|time)?",
    "whole": "(artist|album)(id)?|parentasin",  # what a track or a variant belongs to
    "own id": "(entity)?id",
    "order": f"(sales)?(order|invoice|transaction|basket|receipt|cart|purchase|booking)(id|name|{_CODE})?"
    "|bestell(nummer|nr)|rechnungs(nummer|nr)|(no?|num[eé]ro|id)?(de)?(commande|facture|pedido|factura)",
    "other id": ".*(order|store|shop|seller|vendor|category|brand|row|line|event|review|campaign|type"
    "|status|country|zip|post|currency|region|branch|payment|channel|promo|coupon|staff|employee|device|group"
    "|department).*",
    "other time": ".*(birth|dob|signup|regist|joined|since|release|publish|cancel|refund|return|expir).*",
    "measure": ".*(stock|inventory|qty|quantity|price|cost|amount|total|weight|rank|year|rating|votes"
    "|position|(?<!ac)count|sales|sold|units|pages|minutes).*",
    "price": "(lineitems?|item|product|variant|unit|list|sales?|retail|regular|selling|net|gross|einzel)*"
    "(price|cost|preis|prix|precio)(each|perunit|usd|eur|gbp)?",
    "title": ".*(name|title)",
    "tag": "(user)?(tag|keyword|genre|topic|shelf|mood|theme|label)s?(id|name|value)?",
    "of goods": f"(lineitem|item|variant|{_WARES})(?!ing|ed|letter).*|description"
    f"|(sub|main)?({_ATTRIBUTES}|maker|type|collection|material|colou?r|style|flavou?r|aisle|kategorie|marke"
    "|hersteller|farbe|cat[eé]gor[ií][ea]|marque|marca)s?(name|id|code|[0-9])?",
    "attribute": f".*({_ATTRIBUTES}|cast|actor|star|writer|creator|owner|seller|studio"
    "|address|city|location).*",
    "id": "id|sku|(item|product)(id|sku)",
    "parent": "parent(id|sku|asin|code|item|product)*|itemgroupid|variantof|master(sku|id)",
    "product group": "(url)?handle|slug|parent.*|(product|style|group|model)(id|code)",
}
_ID_WORDS = {"id", "ids", "no", "nr", "number", "code", "key", "uuid", "sku", "asin", "isbn", "ean", "upc"}


def roles_of(kind: str) -> tuple[str, ...]:
    return KINDS[kind][0] + KINDS[kind][1]


def untyped(name: str) -> str:
    """A column's name without RecBole's type, as in `genre:token_seq`."""
    return re.sub(r":(token|float)(_seq)?$", "", name)


def plain(name: str) -> str:
    """`User_ID`, `userId` and `user_id:token` all become `userid`."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", untyped(name)).casefold())


def is_called(meaning: str, name: str) -> bool:
    return any(re.fullmatch(_MEANINGS[meaning], each) for each in _readings(name))


def outcomes(name: str) -> tuple[str, str] | None:
    """The event types for yes and for no in a column such as `clicked`."""
    return next((types for word, types in OUTCOMES.items() if re.fullmatch(word, plain(name))), None)


def is_id(name: str) -> bool:
    """`wine_id`, `StockCode` and `itemid`, but not `paid`."""
    ends_so = bool(_ID_WORDS.intersection(_words(name)[-1:]))
    return ends_so or bool(re.fullmatch(f"(user|item|app|{PEOPLE}|{GOODS})(id|{_CODE})", plain(name)))


def is_index(name: str) -> bool:
    """Whether the name is none, or one that pandas gives its index."""
    return bool(re.fullmatch(r"|column1|unnamed\d+|index(level\d+)?|level\d+", plain(name)))


def date_parts(names: list[str]) -> list[int]:
    """The positions of the year, the month and the day, if all three are there."""
    spelled, parts = [plain(name) for name in names], ("year", "month", "day")
    return [spelled.index(part) for part in parts] if set(parts) <= set(spelled) else []


def name_value_pairs(names: list[str]) -> dict[int, int]:
    """The position of each column such as `Option1 Name` or `attribute` -> that of its `… Value`."""
    spelled, pairs = [plain(name) for name in names], dict[int, int]()
    for value, name in enumerate(spelled):
        if found := re.fullmatch(r"(.*?)values?(\d*)", name):
            stem, number = found.groups()
            bare = ["attribute", "attributename", "attr", "property", "feature", "field", "spec", "key"]
            keys = [f"{stem}name{number}", f"{stem}key{number}"] if stem else []
            keys += [stem] if stem in bare else [] if stem else bare + ["name"] * (len(names) == 3)
            pairs |= {spelled.index(key): value for key in [key for key in keys if key in spelled][:1]}
    return pairs


@lru_cache(maxsize=50_000)
def _rank(role: str, name: str, bare_id: bool) -> int | None:
    words = _words(name)
    if words[1:] and re.fullmatch(_CODE_FIRST, words[0]):  # id_cliente, Código de producto
        words = [*(word for word in words[1:] if word not in ("de", "du", "del", "do")), "id"]
    whole = {*_readings(name), "".join(words)}
    ours = not _NOT_OURS.search(" ".join(words))
    if role == "item" and words[1:] and re.fullmatch(f"user|{PEOPLE}", words[0]):  # Patron Barcode
        ours = ours and not re.fullmatch("barcode|ean|upc", words[1])
    endings = {"".join(words[n:]) for n in range(len(words))} if ours else set()
    for number, pattern in enumerate(_SPELLINGS[role]):
        spellings = endings | whole if pattern[0] == "*" else whole
        if (bare_id or pattern != "id") and any(
            re.fullmatch(pattern.lstrip("*"), each) for each in spellings
        ):
            return number
    return None


def rank(kind: str, role: str, name: str) -> int | None:
    """How surely the name suggests the role, from 0; None if it does not."""
    bare_id = kind in (("users",) if role == "user" else ("items", "entities"))
    return _rank(role, name, bare_id) if len(name) <= 60 else None


def candidates(kind: str, role: str, names: list[str]) -> list[int]:
    """The positions of the names that fit `role` best."""
    ranks = {n: found for n, name in enumerate(names) if (found := rank(kind, role, name)) is not None}
    return [position for position, found in ranks.items() if found == min(ranks.values())]


def _readings(name: str) -> set[str]:
    """`Email (Billing)` is also `billingemail` and `email`."""
    bare, _, remark = name.partition("(")
    return {plain(name), plain(remark + bare), plain(bare or name)}


def _words(name: str) -> list[str]:
    return [plain(word) for word in re.split(r"[\W_]+|(?<=[a-z])(?=[A-Z])", untyped(name)) if word]
