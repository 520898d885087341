"""What each row of the log means: its type's weight, and whether it was cancelled or returned."""

import re
from collections.abc import Iterable
from dataclasses import replace

from kgexplain.data.importing.reading.names import is_called, plain
from kgexplain.data.importing.reading.values import Cells
from kgexplain.data.importing.stage import Stage
from kgexplain.data.report import EventType, spell_rows
from kgexplain.data.schema import CANCELLED, RETURN, RETURNED
from kgexplain.data.sql import literal
from kgexplain.errors import Hint, KgexplainError

_PURCHASE = "purchas|buy|bought|transaction|order|sale|sold|checkout|paid|pay|book|subscri|download"
_LOAN = "borrow|loan|^rent"
# A word in an event type -> its weight. The first that fits decides; None takes a purchase back.
_WEIGHTS = {
    "return|refund|cancel|chargeback": None,
    "dislike|thumbs?down|downvote|notinterested|^hide": -1.0,
    "remove|delete|^un(like|fav|save|follow|sub)|impression|display|search|skip|abandon"
    "|^session|engagement|^(log|sign)(in|out|up)|viewitemlist|(product|item)listview": 0.0,
    "cart|basket|bag$|wish|fav|bookmark|save|share|(watch|play)list|(begin|start|initiate)checkout"
    "|checkout(start|progress|step|option)|(payment|shipping)info": 0.5,
    "(?<!re)view|preview|click|^pv$|visit|open|detail|browse|^select|scroll|hover|^tap": 0.2,
    _PURCHASE: 1.0,
    _LOAN: 1.0,
    "like|thumbs?up|upvote|^rat(e|ing)|review|watch|play|listen|stream|^read|complete|finish": 1.0,
}
_MOST_TYPES = 50
_TAKES_BACK = "returns?|refunds?|chargeback|creditnote"
_VOID = (
    "(order|fully|full|payment|wc|is)?(cancell?ed|cancel|returned|refunded|void(ed)?|failed|declined|rejected"
    "|unavailable|abandoned|trash|checkoutdraft)(by.*)?|cancellation"
    "|storniert|storno|annul[eé]e?|rembours[eé]e?|(cancel|anul|reembols)ad[oa]|annullato|geannuleerd"
)
_PAID_BACK = r"^[^0-9]{0,4}[-(\x{2212}].*[1-9]"
_NOT_SET = ("0", "0.0", "false", "no", "n", "f", "null", "none", "nan", "nat", "n/a", "na", "-", "\\n")


def read_status(cells: Cells) -> str:
    """SQL for CANCELLED, RETURN or NULL, from a status, a column such as `Cancelled at`, or an amount."""
    name, low = plain(cells.name), f"lower({cells.cell})"
    if is_called("money", cells.name):
        return f"CASE WHEN regexp_matches({cells.cell}, '{_PAID_BACK}') THEN {RETURN} END"
    is_flag = re.search("cancel|return|refund", name) and "status" not in name
    rows = dict(cells.con.execute(f"SELECT {low}, count(*) FROM {cells.rows} GROUP BY 1").fetchall())
    if is_flag:
        void = {cell: name for cell in rows if cell and cell not in _NOT_SET}
    else:
        void = {cell: plain(cell) for cell in rows if cell and re.fullmatch(_VOID, plain(cell))}
    back = [cell for cell in rows if cell and not is_flag and re.fullmatch(_TAKES_BACK, plain(cell))]
    if len(back) + sum(bool(re.search("return|refund", word)) for word in void.values()) == len(rows):
        return str(RETURN)  # a list of refunds, whose purchases stand in another file
    if sum(rows[cell] for cell in void if "return" in void[cell]) > sum(rows.values()) / 2:
        void = {cell: word for cell, word in void.items() if "return" not in word}  # loans end that way
    cases = f"WHEN {low} IN {_listed(void)} THEN {CANCELLED} WHEN {low} IN {_listed(back)} THEN {RETURN}"
    return f"CASE {cases} END"


def settle_types(stage: Stage) -> str:
    """Store and report the event types, mark the returns, and return SQL for a row's weight by its type."""
    rows = _count_types(stage)
    chosen = {name.strip().lower(): float(weight) for name, weight in stage.options.event_weights.items()}
    if unknown := [name for name in chosen if name not in rows]:
        if not rows:
            raise KgexplainError(
                "Weights need a column of event types, and the interactions have none.",
                Hint("name it as the event", "columns"),
            )
        raise KgexplainError(f"There is no event type {unknown[0]!r}. The types are {', '.join(rows)}.")
    words = {name: _word(name) for name in rows}
    usual = {name: _WEIGHTS[word] if word else 1.0 for name, word in words.items()}
    returns = [name for name in rows if usual[name] is None and name not in chosen]
    if _LOAN in words.values() and _PURCHASE not in words.values():  # bringing a loan back undoes nothing
        returns = [name for name in returns if "return" not in name]
    strongest = max((weight for weight in usual.values() if weight and weight > 0), default=1)
    weights = {name: max((weight or 0) / strongest, -1) for name, weight in usual.items()} | chosen
    if strange := [name for name in rows if not words[name] and name not in chosen and len(rows) > 1]:
        stage.report.warn(
            f"These event types are not known, and count like purchases: {', '.join(map(repr, strange))}.",
            Hint("let one count less", "event_weights", ({strange[0]: 0.2},)),
        )
    stage.report.event_types = [EventType(name, rows[name], weights[name], name in returns) for name in rows]
    for number, name in enumerate(sorted(rows)):
        stage.con.execute(f"INSERT INTO event_types VALUES ({number}, {literal(name)})")
    stage.con.execute(f"""
        UPDATE in_interactions SET status = {RETURN}
        WHERE quantity < 0 OR event IN {_listed(returns)}""")
    cases = " ".join(f"WHEN {literal(name)} THEN {weight!r}::FLOAT" for name, weight in weights.items())
    return f"CASE event {cases} ELSE 1 END" if rows else "1"


def undo_purchases(stage: Stage) -> None:
    """Let each return take back the latest purchases before it, as far as its quantity covers them."""
    con = stage.con
    bought = [kind.name for kind in stage.report.event_types if _word(kind.name) in (_PURCHASE, _LOAN, "")]
    is_purchase = f"(event IS NULL OR event IN {_listed(bought)})"
    if stage.has("interactions", "quantity"):
        # Some exports write 0 for "not recorded"; only among real quantities does it mean "none".
        nothing = f"quantity = 0 AND status IS NULL AND {is_purchase}"
        if stage.count(f"in_interactions WHERE {nothing}") < stage.count(
            "in_interactions WHERE quantity > 0"
        ):
            con.execute(f"UPDATE in_interactions SET status = {CANCELLED} WHERE {nothing}")
    unmatched = 0
    if stage.count(f"in_interactions WHERE status = {RETURN}"):
        # A purchase is undone if the user's stock of the item later falls to where it was before.
        con.execute(f"""
            CREATE TEMP TABLE stock AS
            WITH moves AS (
                SELECT x.rowid AS row, user, item, timestamp, quantity, status IS NOT NULL AS back,
                    (1 - 2 * back::INTEGER) * CASE WHEN counted THEN abs(quantity) ELSE 1 END AS change
                FROM in_interactions x JOIN (
                    SELECT user, item, bool_and(coalesce(quantity, 0) <> 0) AS counted FROM in_interactions
                    SEMI JOIN (FROM in_interactions WHERE status = {RETURN}) USING (user, item)
                    WHERE status = {RETURN} OR (status IS NULL AND {is_purchase}) GROUP BY user, item
                ) USING (user, item)
                WHERE status = {RETURN} OR (status IS NULL AND {is_purchase})
            ), levels AS (
                SELECT *, sum(change) OVER so_far AS level, bool_or(NOT back) OVER so_far AS matched,
                    row_number() OVER so_far AS turn
                FROM moves WINDOW so_far AS (PARTITION BY user, item
                    ORDER BY back AND timestamp IS NULL, timestamp NULLS FIRST, back, quantity DESC, row
                    ROWS UNBOUNDED PRECEDING))
            SELECT row, matched, NOT back AND level - change + 1e-9
                >= min(level) OVER (PARTITION BY user, item ORDER BY turn DESC) AS returned FROM levels;
            UPDATE in_interactions SET status = {RETURNED}
            WHERE rowid IN (SELECT row FROM stock WHERE returned)""")
        alone = "rowid IN (SELECT row FROM stock WHERE NOT matched)"
        unmatched = stage.set_aside("in_interactions", alone, "a return with no purchase before it")
    _report_undone(stage, unmatched)


def _listed(texts: Iterable[str]) -> str:
    return f"({', '.join(map(literal, texts)) or 'NULL'})"


def _word(name: str) -> str:
    return next((word for word in _WEIGHTS if re.search(word, plain(name))), "")


def _count_types(stage: Stage) -> dict[str, int]:
    """Rows by event type, the commonest first. A column that holds something else is let go."""
    if not stage.has("interactions", "event"):
        return {}
    tally = "SELECT event, count(*) FROM in_interactions WHERE event <> '' GROUP BY 1 ORDER BY 2 DESC, 1"
    rows = dict(stage.con.execute(f"{tally} LIMIT {_MOST_TYPES + 1}").fetchall())
    files = stage.report.files
    vague = all(plain(file.columns.get("event", "type")) == "type" for file in files)
    known = sum(count for name, count in rows.items() if _word(name) and not re.search("book|bag", name))
    likely = not vague or stage.options.event_weights or known > 0.8 * sum(rows.values())
    if likely and len(rows) <= _MOST_TYPES:
        return rows
    stage.con.execute("UPDATE in_interactions SET event = NULL")
    for number, file in enumerate(files):
        if "event" in file.columns:
            columns = {role: name for role, name in file.columns.items() if role != "event"}
            files[number] = replace(file, columns=columns, unused=[*file.unused, file.columns["event"]])
    return {}


def _report_undone(stage: Stage, unmatched: int) -> None:
    returns, returned, cancelled = (
        stage.count(f"in_interactions WHERE status = {code}") for code in (RETURN, RETURNED, CANCELLED)
    )
    if returns or unmatched:
        stage.report.findings.append(
            f"Returns and refunds ({spell_rows(returns + unmatched)}) undo the purchases that they "
            f"cover in full ({spell_rows(returned)})."
            + (
                f" Those with no purchase before them are set aside ({spell_rows(unmatched)})."
                if unmatched
                else ""
            )
        )
    if cancelled:
        stage.report.findings.append(
            f"What was cancelled, refunded or of quantity 0 does not count ({spell_rows(cancelled)})."
        )
