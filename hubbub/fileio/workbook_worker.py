"""Prints a workbook's non-empty rows as JSON lines: workbook_worker.py PATH MEMORY_LIMIT_BYTES."""

import sys
from collections.abc import Iterator
from pathlib import Path

import msgspec
from python_calamine import CalamineWorkbook

MAX_BLOCK_ROWS = 1000
MAX_BLOCK_CHARACTERS = 1_000_000


def _format_cell(cell: object) -> str:
    if isinstance(cell, float):
        # A spreadsheet keeps 15 digits. The exponent shows parsers that the rest were lost.
        return f"{cell:.15g}"
    return str(cell).replace("\0", "")


def _read_blocks(path: str) -> Iterator[dict[str, object]]:
    with Path(path).open("rb") as stream:  # from_path would choose the format by the file name
        workbook = CalamineWorkbook.from_filelike(stream)
    for name in workbook.sheet_names:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        label = name if len(workbook.sheet_names) > 1 else None
        rows, character_count = [], 0
        for number, row in enumerate(sheet.iter_rows() if sheet.height else (), 1):
            if row.count("") == len(row):
                continue
            cells = [_format_cell(cell) for cell in row]
            rows.append((number, cells))
            character_count += sum(map(len, cells)) + len(cells)
            if len(rows) >= MAX_BLOCK_ROWS or character_count >= MAX_BLOCK_CHARACTERS:
                yield {"sheet": label, "rows": rows}
                rows, character_count = [], 0
        if rows:
            yield {"sheet": label, "rows": rows}


def _limit_memory(limit_bytes: int) -> None:
    if sys.platform == "linux":  # other systems do not enforce the limit
        import resource

        _, hard_limit = resource.getrlimit(resource.RLIMIT_DATA)
        if hard_limit != resource.RLIM_INFINITY:
            limit_bytes = min(limit_bytes, hard_limit)
        resource.setrlimit(resource.RLIMIT_DATA, (limit_bytes, hard_limit))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def print_workbook(path: str, memory_limit_bytes: int) -> None:
    _limit_memory(memory_limit_bytes)
    try:
        for block in _read_blocks(path):
            sys.stdout.buffer.write(msgspec.json.encode(block) + b"\n")
    except BaseException as error:  # a Rust panic is not an Exception
        if isinstance(error, MemoryError) or "limit exceeded" in str(error):
            raise
        sys.stdout.buffer.write(msgspec.json.encode({"error": str(error)}) + b"\n")


if __name__ == "__main__":
    print_workbook(sys.argv[1], int(sys.argv[2]))
