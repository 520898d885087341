"""SQL that reads a column of text as numbers, times or splits. A whole column is read one way."""

import html
import re
from dataclasses import dataclass
from html.entities import html5

import pyarrow as pa

from kgexplain.data.importing.options import DATE_ORDERS, DECIMAL_MARKS, AmbiguousError, Options
from kgexplain.data.importing.reading.times import are_iso, from_iso, read_times
from kgexplain.data.sql import Connection, column, literal, look_alike, narrowed, scalar
from kgexplain.errors import Hint

SPELLED_DATE = (
    r"^(\pL[\pL-]{1,12}\.?,? )?"
    r"([0-9]{1,4}(st|nd|rd|th|er)?[-./ 年]+(de )?[\pL0-9]+( de)?|\pL{3,9}\.? [0-9]{1,2}(st|nd|rd|th)?)"
    r"([-./, ]+[0-9]{2,4}($|[ T,])|月| [0-9]{2}:.* [0-9]{4}$)"
)

YES, NO = "('1', '1.0', 'true', 'yes')", "('0', '0.0', 'false', 'no')"  # SQL lists

_ENTITY = "&(?:[A-Za-z][A-Za-z0-9]{1,30}|#[0-9]{1,7}|#[xX][0-9A-Fa-f]{1,6});"
_CURRENCY = "[$€£¥₹]"
_GROUPING = r"[ '’\x{a0}\x{202f}]"
# As accounts write it: (2), 2- or a true minus sign. (1999) and 1999- are years.
_SMALL = "([0-9]{1,3}(?:[.,][0-9]+)*)"
_NEGATIVE = rf"^(?:\({_SMALL}\)|{_SMALL}-|\x{{2212}}([0-9].*))$"
_AMOUNT = (
    rf"{_CURRENCY}? ?([-+]?[0-9](?:[0-9.,]|{_GROUPING}[0-9]{{3}})*)(?:\s?(?:{_CURRENCY}|%)|\s\pL{{1,8}})?"
)
# Spellings in which the mark can only be the decimal one: 4,5 and 0,125 and 1.234,567 and 1.234.567.
_ONLY_DECIMAL = {
    mark: rf"[-+]?(?:[0-9]+[{mark}](?:[0-9]{{1,2}}|[0-9]{{4,}})|(?:0|[0-9]{{4,}})[{mark}][0-9]+"
    rf"|[0-9]{{1,3}}(?:[{other}][0-9]{{3}})+(?:[{mark}][0-9]+|[{other}][0-9]{{3}}))"
    for mark, other in (".,", ",.")
}
_NUMERIC_DATE = r"^(?:\pL+\.?,? )?([0-9]{1,2})[./ -] ?([0-9]{1,2})[./, -] ?(?:[0-9]{4}|[0-9]{2})(?:$|[ T,])"
_PER_SECOND = (1e9, 1e6, 1e3)
_SPLITS = {"train(ing)?": 0, "val(id(ation)?)?|dev": 1, "test(ing)?": 2}


@dataclass(frozen=True)
class Cells:
    """A text column `cell` of `rows`, which also have a `line`."""

    con: Connection
    rows: str
    cell: str
    label: str  # of the file
    name: str  # of the column
    options: Options
    semicolons: bool = False  # such files usually come with decimal commas

    def first(self, condition: str) -> tuple[int, str] | None:
        """The line and text of the first filled cell that meets `condition`."""
        filled = f"FROM {self.rows} WHERE {self.cell} IS NOT NULL AND ({condition})"
        line, text = scalar(self.con, f"SELECT (min(line), arg_min({self.cell}, line)) {filled}")
        return None if line is None else (line, text)

    def number(self) -> str:
        if not (self.semicolons or self.options.decimal) and (bare := self._bare_numbers()):
            return bare
        signed = rf"regexp_replace({narrowed(self.cell)}, '{_NEGATIVE}', '-\1\2\3')"
        digits = f"regexp_extract({signed}, {literal(f'^{_AMOUNT}$')}, 1)"
        digits = f"regexp_replace({digits}, {literal(_GROUPING)}, '', 'g')"
        sure = {mark: f"regexp_full_match({digits}, '{pattern}')" for mark, pattern in _ONLY_DECIMAL.items()}
        read = {".": f"replace({digits}, ',', '')", ",": f"replace(replace({digits}, '.', ''), ',', '.')"}
        marks = [self.options.decimal] if self.options.decimal else [m for m in sure if self.first(sure[m])]
        doubtful = rf"[-+]?[1-9][0-9]{{0,2}}[,{'.' if self.semicolons else ''}][0-9]{{3}}"
        if len(marks) != 1 and (unclear := self.first(f"regexp_full_match({digits}, '{doubtful}')")):
            doubt = f"{self.quote(unclear)} may have a decimal or a thousands mark."
            raise AmbiguousError(doubt, Hint("name the decimal mark", "decimal", DECIMAL_MARKS))
        either = f"regexp_full_match({digits}, '[-+]?[0-9]+([.,][0-9]{{3}})?')"
        text = f"""CASE WHEN {digits} = '' THEN replace({self.cell}, ',', '.')
            WHEN {sure["."]} THEN {read["."]} WHEN {sure[","]} THEN {read[","]}
            WHEN {either} THEN {read[marks[0] if marks else "."]} END"""
        return _finite(f"try_cast({text} AS DOUBLE)")

    def seconds(self) -> str:
        """Seconds since 1970, from dates or numbers in a usual unit. Other numbers keep their order."""
        if are_iso(self.con, self.rows, self.cell):
            return f"epoch({from_iso(self.cell)})"
        if bare := self._bare_numbers():
            return self._clock(bare)
        direct = f"try_cast({self.cell} AS DOUBLE)"
        if not self.first(f"regexp_matches({self.cell}, '^[0-9]+[.,][0-9]+$') AND {direct} IS NULL"):
            return f"coalesce(epoch({self.date()}), {self._clock(_finite(direct))})"
        return f"coalesce(epoch({self.date()}), {self._clock(self.number())})"

    def date(self) -> str:
        """A time without a zone is taken as UTC."""
        if are_iso(self.con, self.rows, self.cell):
            return from_iso(self.cell)
        return read_times(self.con, self.rows, self.cell, self._day_first())

    def split(self) -> str:
        """0, 1 or 2. A column holds few spellings, so each is looked at once."""
        word = look_alike(self.cell)
        code = " ".join(f"WHEN regexp_full_match({word}, '{name}') THEN {n}" for name, n in _SPLITS.items())
        known = self.con.execute(
            f"SELECT * FROM (SELECT {self.cell}, CASE {code} END AS code "
            f"FROM (SELECT DISTINCT {self.cell} FROM {self.rows})) WHERE code IS NOT NULL"
        ).fetchall()
        cases = " ".join(f"WHEN {literal(text)} THEN {n}" for text, n in known)
        return f"CASE {self.cell} {cases} END" if known else "NULL"

    def _bare_numbers(self) -> str:
        """SQL for the column if every cell is a number as it stands. A guard would cast each cell twice."""
        direct = f"try_cast({self.cell} AS DOUBLE)"
        if not self.first(f"isfinite({direct}) IS NOT TRUE"):
            return direct
        return "" if self.first(f"{direct} IS NULL") else _finite(direct)

    def _clock(self, number: str) -> str:
        low, high = scalar(
            self.con, f"SELECT (coalesce(min({number}), 0), coalesce(max({number}), 0)) FROM {self.rows}"
        )
        if low >= 20_000 and high < 80_000:  # a spreadsheet's days since 1899-12-30
            return f"round(({number} - 25569) * 86400)"
        for digits, form in {8: "%Y%m%d", 14: "%Y%m%d%H%M%S"}.items():
            packed = f"epoch(try_strptime({number}::BIGINT::VARCHAR, '{form}'))"
            in_range = low >= 19 * 10 ** (digits - 2) and high < 21 * 10 ** (digits - 2)
            if in_range and not self.first(f"{number} IS NOT NULL AND {packed} IS NULL"):
                return packed
        ends = [next((unit for unit in _PER_SECOND if end > 1e8 * unit), 1) for end in (low, high)]
        if low < 1e8 or ends[0] == ends[1]:
            return f"{number} / {ends[1]}"
        units = " ".join(f"WHEN {number} > {1e8 * unit} THEN {unit}" for unit in _PER_SECOND)
        return f"{number} / CASE {units} ELSE 1 END"  # a log that changed its unit along the way

    def _day_first(self) -> bool:
        if self.options.date_order:
            return self.options.date_order == "day-first"
        if not self.first(f"regexp_matches({self.cell}, '{_NUMERIC_DATE}')"):
            return True
        one, two = (
            f"try_cast(regexp_extract({self.cell}, '{_NUMERIC_DATE}', {n}) AS INTEGER)" for n in (1, 2)
        )
        day, month = self.first(f"{one} > 12"), self.first(f"{two} > 12")
        if bool(day) != bool(month):
            return bool(day)
        # Dates with points are written day first everywhere.
        unclear = day or self.first(f"{one} <> {two} AND NOT regexp_matches({self.cell}, '^[0-9]+\\.')")
        if not unclear:
            return True
        doubt = (
            f"is day first, but line {month[0]} has {month[1]!r}" if month else "may be day or month first"
        )
        raise AmbiguousError(f"{self.quote(unclear)} {doubt}.", Hint("say which", "date_order", DATE_ORDERS))

    def quote(self, cell: tuple[int, str]) -> str:
        return f"{self.label}, line {cell[0]}: {cell[1][:80]!r} in the column {self.name!r}"


def decode_entities(con: Connection, rows: str, cell: str) -> None:
    """`Tea &amp; Coffee` -> `Tea & Coffee`, also where it was escaped twice. `R&D` stays."""

    def decoded(entity: re.Match[str]) -> str:
        known = entity[0][1] == "#" or entity[0][1:] in html5
        return html.unescape(entity[0]).replace("\N{NO-BREAK SPACE}", " ") if known else entity[0]

    if texts := column(con, f"SELECT DISTINCT {cell} FROM {rows} WHERE regexp_matches({cell}, '{_ENTITY}')"):
        plain = [re.sub(_ENTITY, decoded, re.sub(_ENTITY, decoded, text)).strip() for text in texts]
        con.register("decoded", pa.table({"escaped": texts, "plain": plain}))
        con.execute(f"UPDATE {rows} SET {cell} = nullif(plain, '') FROM decoded WHERE escaped = {cell}")
        con.unregister("decoded")


def _finite(number: str) -> str:
    return f"(CASE WHEN isfinite({number}) THEN {number} END)"
