"""What one typed cell or header means, however it is spelt."""

import re
import unicodedata

_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u202a\u202c\u2060\ufeff"))
# As R, pandas, Excel and people write it.
_MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "-", "\u2013", "\u2014"})
_LONG_ID = 12  # digits, from which Excel shows a number as a power of ten


def trim(text: str) -> str:
    """Without surrounding spaces, or the invisible marks that pasting brings along."""
    return text.strip() if text.isascii() else text.translate(_INVISIBLE).strip()


def fold(text: str) -> str:
    """One spelling for texts that differ only in case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", trim(text)).lower().split())


def header_key(header: str) -> str:
    """The words of a header: `Pixel (mm)` and `pixel-mm` both give `pixel_mm`."""
    return "_".join(re.findall(r"[^\W_]+", fold(header)))


def is_missing(text: str) -> bool:
    return trim(text).lower() in _MISSING


def whole_number(text: str) -> int | None:
    """The value of `2`, `02`, `2.0`, `2,00` or `2.0e+00`; None for anything else."""
    match = re.fullmatch(r"'?\+?(\d{1,9})(?:[.,]0*)?(?:e[+-]?0+)?", text)
    return int(match[1]) if match else None


def id_key(text: str) -> str:
    """What is left of an id once a spreadsheet has taken it for a number: `0012` and `12.0` give `12`."""
    folded = fold(text).removeprefix("'")
    match = re.fullmatch(r"(\d+)(?:[.,]0+)?", folded)
    return (match[1].lstrip("0") or "0") if match else folded


def is_rounded_id(text: str, original: str = "") -> bool:
    """Whether a spreadsheet has cut digits off a long id: `1.99104E+11`, or `199104000000` for `original`."""
    folded, whole = id_key(text), id_key(original)
    if re.fullmatch(r"\d([.,]\d+)?e\+\d\d", folded):
        return True
    if not (folded.isdecimal() and whole.isdecimal()) or len(whole) < _LONG_ID or folded == whole:
        return False
    lost_digits = len(folded) - len(folded.rstrip("0"))
    return bool(abs(int(folded) - int(whole)) < 10**lost_digits)


def is_uid(text: str) -> bool:
    return re.fullmatch(r"\d+(\.\d+){2,}", text) is not None
