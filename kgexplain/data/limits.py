"""Upper limits on input, set well above real use."""

from kgexplain.errors import KgexplainError

FILE_BYTES = 4 * 10**9  # also after unpacking
WORKBOOK_BYTES = 10**9  # unpacked; a workbook is read in memory
WORKBOOK_CELLS = 30_000_000  # in the rectangle from A1 to a sheet's last cell
JSON_BYTES = 200 * 10**6  # of one array, which is read in memory; JSON Lines is streamed
ARCHIVE_FILES = 1_000
PACKING_RATIO = 200  # tables pack 3 to 30 times
PACKING_RATIO_FROM = 50 * 10**6  # unpacked bytes
ROWS = 100_000_000
COLUMNS = 2_000
LINE_CHARACTERS = 8_000_000


def check(label: str, what: str, amount: int, limit: int) -> None:
    if amount > limit:
        raise KgexplainError(f"{label} is past the limit of {limit:,} {what}.")


def check_unpacked(label: str, packed: int, unpacked: int) -> None:
    check(label, "bytes unpacked", unpacked, FILE_BYTES)
    if unpacked > max(PACKING_RATIO_FROM, PACKING_RATIO * packed):
        raise KgexplainError(
            f"{label} unpacks to more than the limit of {PACKING_RATIO} times its size. "
            "If it is a real table, unpack it first."
        )
