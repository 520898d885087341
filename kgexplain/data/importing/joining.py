"""Tables that complete one another: orders and their lines, or products and the names of their categories."""

import re
from itertools import permutations

from kgexplain.data.importing.raw import Join, Raw
from kgexplain.data.importing.reading.names import PEOPLE, candidates, is_called, is_id, plain, rank
from kgexplain.data.importing.reading.sources import stem
from kgexplain.data.importing.respelling import canonical


def join_key(kind: str, main: list[str], side: list[str], side_label: str) -> tuple[int, int] | None:
    """By the headers, the columns through which each row of `main` takes its columns from one of `side`."""
    own = _singular(side_label)
    if kind == "interactions":
        has = [[bool(candidates(kind, role, names)) for role in ("user", "item")] for names in (main, side)]
        if has != [[False, True], [True, False]]:
            return None
        keys = [n for n, name in enumerate(side) if is_called("order", name)]
        if any(is_id(side[n]) for n in candidates(kind, "user", side)) and not re.fullmatch(
            f"user|{PEOPLE}", own
        ):
            keys += [n for n, name in enumerate(side) if is_called("own id", name)]
    else:
        own_items = [n for n in candidates("interactions", "item", side) if not is_called("whole", side[n])]
        keys = [] if own_items or side == main else [0]
    for key in keys:
        for position, name in enumerate(main):
            refers = plain(name) == f"{own}id" or (kind == "interactions" and is_called("order", name))
            if refers if is_called("own id", side[key]) else plain(name) == plain(side[key]):
                is_key = kind == "items" and position in candidates(kind, "item", main)
                return None if is_key else (position, key)
    return None


def join_tables(raws: list[Raw]) -> None:
    """Give each table the columns of those that complete it, which note it in their `joins`."""
    for main in raws:
        added: dict[str, int] = {}  # several files of orders fill the same columns
        for side in raws:
            if main is side or main.joins or side.header.chosen.get("item") is not None:
                continue
            if keys := join_key(main.kind, _as_chosen(main), _as_chosen(side), side.table.label):
                _add_columns(main, side, *keys, added)


def join_accounts(users: Raw, logs: list[Raw]) -> str:
    """Some shops give each order a new customer id, and say in the user table whose it is.

    Put the lasting id in its place, and return a sentence that says so; nothing if there is none.
    """
    lasting = [n for n in users.copied if rank("users", "user", users.names[n]) == 0]
    passing = [n for n in users.copied if n not in lasting and _names_a_user(users.names[n], logs)]
    if not (lasting and passing) or users.header.chosen.get("user", lasting[0]) != lasting[0]:
        return ""
    person, account = f"c{lasting[0]}", f"c{passing[0]}"
    if not users.ask(f"count({person}) = count(*) AND count(DISTINCT {account}) = count(*)"):
        return ""
    for log in logs:
        log.con.execute(f"""
            UPDATE {log.name} SET {log.cell("user")} = side.{person} FROM {users.name} side
            WHERE {log.name}.{log.cell("user")} = side.{account}""")
    users.roles["user"] = lasting[0]
    users.copied.remove(passing[0])
    new, old = users.names[lasting[0]], users.names[passing[0]]
    return f"Users go by {new!r}, which {users.table.label} gives for each {old!r}."


def share_keys(sheets: list[Raw]) -> None:
    """A sheet that goes by another of the items' codes, as tags may by ISBN, takes the items' own ids."""
    for sheet, main in permutations([each for each in sheets if "item" in each.roles], 2):
        name, key = sheet.columns["item"], sheet.cell("item")
        if is_id(name) and name in main.names and name != main.columns["item"] and not main.log:
            code, own = f"c{main.names.index(name)}", main.cell("item")
            known = f"avg(({key} IN (SELECT {{}} FROM {main.name}))::INT)"
            if sheet.ask(f"{known.format(code)} > {known.format(own)}"):
                sheet.con.execute(f"""
                    UPDATE {sheet.name} SET {key} = (
                        SELECT min({own}) FROM {main.name} main WHERE main.{code} = {sheet.name}.{key})""")


def _names_a_user(name: str, logs: list[Raw]) -> bool:
    return bool(logs) and all(plain(log.columns.get("user", "")) == plain(name) for log in logs)


def _as_chosen(raw: Raw) -> list[str]:
    """The header, in which a column that the user chose as the user or the item is called that."""
    chosen = {raw.header.chosen.get(role): f"{role}_id" for role in ("user", "item")}
    return [
        chosen.get(n, name) if raw.kind == "interactions" else name for n, name in enumerate(raw.header.names)
    ]


def _add_columns(main: Raw, side: Raw, reference: int, key: int, added: dict[str, int]) -> None:
    taken = {}
    for position in (n for n in side.copied if n != key):
        name = side.names[position]
        if side.kind == "items" and is_called("title", name) and len(plain(name)) <= len("title"):
            name = re.sub(r"(?i)[ _]?id$", "", main.names[reference])  # a category's `name` is the category
        if name not in added:
            added[name] = len(main.names)
            main.names.append(name)
            main.copied.append(added[name])
            main.con.execute(f"ALTER TABLE {main.name} ADD COLUMN c{added[name]} VARCHAR")
        taken[position] = added[name]
    values = ", ".join(f"c{ours} = side.c{theirs}" for theirs, ours in taken.items())
    if taken:
        main.con.execute(f"""
            UPDATE {main.name} SET {values}
            FROM (SELECT DISTINCT ON (id) {canonical(f"c{key}")} AS id, * FROM {side.name} ORDER BY line) side
            WHERE {canonical(f"{main.name}.c{reference}")} = side.id""")
    chosen = {
        role: None if n is None else taken[n]
        for role, n in side.header.chosen.items()
        if n is None or n in taken
    }
    main.header.chosen.update(chosen | main.header.chosen)
    side.joins.append(Join(main, reference, key, taken))


def _singular(label: str) -> str:
    return re.sub("ies$", "y", plain(stem(label.rpartition("#")[2]))).removesuffix("s")
