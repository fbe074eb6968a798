"""Users' text in a file that a spreadsheet may open."""

import re

_SPACES = "\t-\r\x1c- \x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"
# Text that would be run. Arrow reads this pattern too, and its \s knows only ASCII.
FORMULA = f"^([\t\r]|[{_SPACES}]*[-=+@＝＋－＠])"
TEXT_MARK = "'"  # before such a cell, keeps it text


def inert(text: str) -> str:
    return TEXT_MARK + text if re.match(FORMULA, text) else text
