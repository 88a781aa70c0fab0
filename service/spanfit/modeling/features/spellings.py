"""Labels that differ only in case: a slip of the keyboard, or classes such as AA and Aa."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from unicodedata import normalize

import numpy as np

from spanfit.errors import excerpt
from spanfit.tables.cells import Cells
from spanfit.tables.parsing.words import fold
from spanfit.tables.table import Column

# A spelling is in regular use from this many rows, and this share of the commonest spelling's.
REGULAR_ROWS, REGULAR_SHARE = 3, 0.1


def cased(label: str) -> str:
    """Equal for labels that differ only in spacing or Unicode form."""
    return " ".join(normalize("NFKC", label).split())


def text_classes(cells: Cells, known: Sequence[str] = ()) -> list[str]:
    """The spellings in regular use. Those that callers know stay classes, spelt as they were."""
    earlier = defaultdict(list)
    for label in known:
        earlier[fold(label)].append(label)
    classes = []
    for folded, rows in sorted(_rows_by_spelling(cells).items()):
        commonest, most = rows.most_common(1)[0]
        least, old = max(REGULAR_ROWS, REGULAR_SHARE * most), earlier[folded]
        kept = [label for label in rows if label in (commonest, *old) or rows[label] >= least]
        is_respelt = len(old) == 1 and sum(count >= least for count in rows.values()) < 2
        classes += old if is_respelt else sorted(kept)
    return classes


def spelling_warnings(column: Column, cells: Cells, classes: Sequence[object]) -> list[str]:
    """Says which spellings were taken for one class, and which for several."""
    merged, apart = list(column.other_spellings), []
    for rows in _rows_by_spelling(cells).values() if cells.levels else ():
        own = [label for label in rows if label in classes]
        merged += [label for label in rows if label not in own]
        apart += own if len(own) > 1 else []
    warnings = []
    if merged:
        warnings.append(f"The labels {excerpt(merged)} were taken for another spelling's class.")
    if apart:
        warnings.append(
            f"The labels {excerpt(apart)} differ only in case, and are separate classes because "
            "each is in regular use. If they mean the same, spell them alike."
        )
    return warnings


def _rows_by_spelling(cells: Cells) -> dict[str, Counter[str]]:
    """For each label in any case, how many rows have each way of writing it."""
    counts = np.bincount(cells.codes[:, 0], minlength=len(cells.levels[0])).tolist()
    groups: dict[str, Counter[str]] = defaultdict(Counter)
    usual: dict[str, str] = {}
    for count, level in sorted(zip(counts, cells.levels[0], strict=True), reverse=True):
        if count:
            groups[fold(level)][usual.setdefault(cased(level), level.strip())] += count
    return groups
