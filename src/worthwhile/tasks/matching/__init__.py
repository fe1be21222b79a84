"""Which row an answer is about. Pools, sheets and added tables of every kind of study ask here.

1. An id names its row. One that a spreadsheet has rewritten names the only row that it could have
   been, if the cells agree. Cells may be corrected under an id, but not exchanged between rows.
2. Without an id, it is the row with the same cells, in any letter case and however they are saved.
   Rows that agree in everything that was recorded are interchangeable.
3. Columns are known by their names in any letter case, or under a new name by their values.
4. Where that leaves a choice between rows that differ, nothing is guessed: the match is refused.
"""

from worthwhile.tasks.matching.index import RowIndex
from worthwhile.tasks.matching.rule import Matcher, Reference

__all__ = ["Matcher", "Reference", "RowIndex"]
