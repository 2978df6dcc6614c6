"""How large a domain may be."""

from dialrl.errors import UserError

MAX_ROWS = 50_000
MAX_COLUMNS = 100
MAX_SEARCH_SLOTS = 30
MAX_VALUES = 1_000  # of one search slot
MAX_MEGABYTES = 200  # of a table's file; of a workbook, once unpacked


def refuse_over(limit: int, count: float, what: str, where: object, mend: str) -> None:
    if count > limit:
        raise UserError(f"{where} has more than {limit:,} {what}, which is the limit. {mend}")
