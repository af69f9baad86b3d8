"""The header that makes a browser save a response as a file."""

import re
from urllib.parse import quote


def build_attachment_header(title: str, suffix: str) -> dict[str, str]:
    """`title` may be any text; `suffix` is appended to the file name as it is."""
    stem = quote(re.sub(r"\W+", "-", title).strip("-") or "hubbub")
    return {"content-disposition": f"attachment; filename*=UTF-8''{stem}{suffix}"}
