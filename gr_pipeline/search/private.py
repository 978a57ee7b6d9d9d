"""What the index leaves out: the texts that the operator withholds, and bank account, telephone, PAN and
Aadhaar numbers.

Tables list account numbers far from any label, so every long number is hidden unless it is a GR's code.
"""

import re

from gr_pipeline.errors import UsageError
from gr_pipeline.values import fold
from gr_pipeline.workspace.folders import Workspace

WITHHELD_FILE = "withheld.txt"
HIDDEN = "[…]"
_DIGITS = re.compile(r"[0-9०-९](?:[0-9०-९]|(?: ?[-–] ?|[ \n])(?=[0-9०-९])){5,}")
_PAN = re.compile(r"[A-Z](?<![A-Za-z].)[A-Z]{2}[ABCFGHJLPT][A-Z] ?[0-9०-९]{4} ?[A-Z](?![A-Za-z])")
_CODE = re.compile(r"(?:19|20)\d\d[01]\d[0-3]\d[0-2]\d{7,11}")
_PRIVATE_BY_SHAPE = re.compile(
    r"(?<!\d)(?:\d{9,}"
    r"|(?!(?:19|20)\d\d\D(?:19|20)\d\d)[2-9]\d{3}\D\d{4}\D\d{4}(?:\D\d{1,4})?"  # Aadhaar, not years
    r"|[6-9]\d{4}[ -]\d{5}"  # a mobile
    r"|0\d{2,4}\D{1,3}(?:\d{6,8}|\d{4} \d{4}))(?!\d)"  # a landline with its area code
)
_LABEL = r"(?:\W|\d|क्रमांक|क्र|नंबर|न|numbers?|nos?|is)*$"
_PHONE_LABEL = re.compile(
    r"(?:ध्वनी|ध्वनि|फोन|मोबा[ईइ]ल|फॅक्स|संपर्क|phone|mobile|fax"
    rf"|tel(?<!\w...)|mob(?<!\w...)|ph(?<!\w..)){_LABEL}"  # with \b in front, the search is far slower
)
_ACCOUNT_LABEL = re.compile(rf"(?:खाते|खाता|आधार|account|a/c|aadh?aa?r){_LABEL}")
_BUDGET_HEAD_DIGITS = 8  # translations call a budget head an account
_LABEL_REACH = 60


def withheld_codes(workspace: Workspace) -> frozenset[str]:
    """The keys of the GRs whose text is withheld. The file has a code a line, and `#` starts a comment."""
    path = workspace.root / WITHHELD_FILE
    if not (path.exists() or path.is_symlink()):
        return frozenset()
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Make it readable, or remove it.") from None
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise UsageError(f"{path} is not UTF-8 text. Save it again as UTF-8.")
    codes = (line.partition("#")[0].strip() for line in text.splitlines())
    return frozenset(map(workspace.conventions.chosen_key, filter(None, codes)))


def hide_private_numbers(text: str) -> str:
    return _PAN.sub(HIDDEN, _DIGITS.sub(_hidden, text))


def _hidden(found: re.Match[str]) -> str:
    """Digits with single gaps between them, which may be one number or several."""
    digits = sum(map(str.isdecimal, found[0]))
    if digits < 6:
        return found[0]
    before = found.string[max(found.start() - _LABEL_REACH, 0) : found.start()].lower()
    if _PHONE_LABEL.search(before) or (digits > _BUDGET_HEAD_DIGITS and _ACCOUNT_LABEL.search(before)):
        return HIDDEN
    text = found[0]
    for number in reversed([*_PRIVATE_BY_SHAPE.finditer(fold(text))]):
        if not _CODE.fullmatch(number[0]):
            text = text[: number.start()] + HIDDEN + text[number.end() :]
    return text
