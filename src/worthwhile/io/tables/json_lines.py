"""JSON Lines: one object a row."""

import json
import re
from dataclasses import replace
from pathlib import Path

import pandas as pd

from worthwhile.errors import InputError
from worthwhile.io.files import decode
from worthwhile.io.tables.table import (
    Layout,
    Table,
    check_line_count,
    check_size,
    of_frame,
    read_file,
)

_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n|$)")
_ESCAPED_SURROGATE, _SURROGATE = re.compile(r"\\u[dD][89a-fA-F]"), re.compile("[\ud800-\udfff]")


def read_json_lines(path: Path, layout: Layout) -> Table:
    """Half of a surrogate pair, as left by cutting an emoji in two, is replaced and noted."""
    check_size(str(path), check_line_count(path, has_quotes=False), 0)
    content, notes = decode(read_file(path), path, layout.encoding)
    records, lines, mended = [], [], []
    for number, (line,) in enumerate(map(re.Match.groups, _LINE.finditer(content)), start=1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
            if _ESCAPED_SURROGATE.search(line):
                whole, halves = _SURROGATE.subn("\ufffd", json.dumps(record, ensure_ascii=False))
                if halves:
                    record = json.loads(whole)
                    mended.append(number)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}, line {number}: this is not JSON ({error}).") from None
        if not isinstance(record, dict):
            raise InputError(f"{path}, line {number}: each line must hold one {{...}} object.")
        records.append(record)
        lines.append(number)
    if mended:
        others = f", as on {len(mended) - 1:,} more" if len(mended) > 1 else ""
        notes += (f"{path}, line {mended[0]}: half of a character was read as U+FFFD{others}.",)
    check_size(str(path), len(records), len({name for record in records for name in record}))
    table = of_frame(pd.DataFrame(records, dtype=object), str(path))
    return replace(table, lines=lines, unit="line", notes=notes)
