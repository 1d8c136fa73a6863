"""A physician's report as one number: the points of the keywords that it affirms."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from grade_cli.errors import UsageError
from grade_cli.inputs.tables.cells import fold, header_key
from grade_cli.inputs.tables.table import read_file, read_tables

PAPER = "paper"
MAX_KEYWORDS = 2000
# Those that the paper's text names. Its whole table is in a supplement.
_PAPER_TABLE = (
    "inflammation:1;inflamed:1;effusion:1;erythema:1;smoke:1;family history of om:1;"
    "antibiotic:2;referral:2;persistent:2;purulent:2"
)
_PINNED = re.compile(r"[^:;]+:-?\d{1,4}(;[^:;]+:-?\d{1,4})*")
_SENTENCE_END = re.compile(r"[.;!\r\n]|\b(?:but|however|although|though|except|yet)\b")
_NEW_FINDING = re.compile(r"\band (?=(?:has|is|shows|now|there|an?) )")
_DENIES_NEXT = re.compile(
    r"\b(?:no(?! (?:change|improvement))|not(?! (?:only|improv|respon|resolv))|non(?= $)|nor|neither|never"
    r"|without|w o|denies|denied|negative for|absence of|free of|(?:is|was|does|did|has)n t)\b"
)
_DENIES_LAST = re.compile(
    r" (?:(?:is|was|are|were|has|have|been|now) )*(?:absent|none|nil|negative(?! for)|resolved|ruled out"
    r"|denied|free|no$|not (?:seen|present|noted|observed|found|visible|needed|given|prescribed|indicated))\b"
)


def pinned(keywords: str) -> str:
    """The table itself, as `keyword:points;...`, given that, a file's name or PAPER. Raises UsageError."""
    if keywords == PAPER:
        return _PAPER_TABLE
    if _PINNED.fullmatch(keywords):
        return keywords
    tables = read_tables(read_file(Path(keywords)), keywords, _is_header)
    if not tables or not 0 < len(tables[0].records) <= MAX_KEYWORDS:
        raise UsageError(
            f"{keywords} is not a keyword table. Give it the columns `keyword` and `points`, "
            f"and from 1 to {MAX_KEYWORDS:,} rows."
        )
    header = [header_key(cell) for cell in tables[0].header]
    table: dict[str, int] = {}
    for number, cells in tables[0].records:
        keyword, typed = _words(cells[header.index("keyword")]), fold(cells[header.index("points")])
        points = re.fullmatch(r"(-?\d{1,4})(?:[.,]0*)?", typed)
        if not (keyword and points) or table.setdefault(keyword, int(points[1])) != int(points[1]):
            raise UsageError(
                f"{keywords}, row {number}: give each keyword once, with a whole number of points."
            )
    return ";".join(f"{keyword}:{points}" for keyword, points in sorted(table.items()))


def score(report: str, table: str) -> int:
    """Each keyword of the pinned `table` counts once, unless the report only denies it."""
    points, pattern = _parsed(table)
    affirmed = set()
    for sentence in _SENTENCE_END.split(report.lower()):
        for finding in _findings(sentence):
            for match in pattern.finditer(finding):
                if not (
                    _DENIES_NEXT.search(finding, 0, match.start()) or _DENIES_LAST.match(finding, match.end())
                ):
                    affirmed.add(match[1])
    return sum(points[keyword] for keyword in affirmed)


def _findings(sentence: str) -> list[str]:
    """The stretches that one denial can cover. A comma ends it, except in a list: `no pain, pus or fever`."""
    parts = [_words(part) for part in sentence.split(",")]
    listed = max((index for index, part in enumerate(parts) if re.search(r"\bn?or\b", part)), default=0)
    opens = max((index for index in range(listed + 1) if _DENIES_NEXT.search(parts[index])), default=listed)
    parts[opens : listed + 1] = [" ".join(parts[opens : listed + 1])]
    return [finding.strip() for part in parts for finding in _NEW_FINDING.split(part)]


@cache
def _parsed(table: str) -> tuple[dict[str, int], re.Pattern[str]]:
    points = {_words(word): int(value) for word, value in (entry.split(":") for entry in table.split(";"))}
    longest_first = sorted(points, key=len, reverse=True)
    return points, re.compile(rf"\b({'|'.join(longest_first)})s?\b")


def _words(text: str) -> str:
    return header_key(text).replace("_", " ")


def _is_header(cells: Sequence[str]) -> bool:
    return {"keyword", "points"} <= set(map(header_key, cells))
