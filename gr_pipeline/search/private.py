"""What the index leaves out: the texts that the operator withholds, and bank account, telephone, PAN and
Aadhaar numbers.

Tables list account numbers far from any label, so every long number is hidden unless it is a GR's code.
"""

import re

from gr_pipeline.errors import UsageError
from gr_pipeline.values import fold, one_line
from gr_pipeline.workspace.folders import Workspace

WITHHELD_FILE = "withheld.txt"
HIDDEN = "[…]"
_DIGIT = "[0-9०-९]"
_JOINER = re.compile("[\u00ad\u200b-\u200f\u2060]")  # unseen, so it parts no number
_BETWEEN = rf"(?:[^\S\f]|[-\u2010-\u2015\u2212]|{_JOINER.pattern})"  # a form feed parts pages, and must stay
_DIGITS = re.compile(
    rf"{_DIGIT}(?:(?<=\([0०]){_DIGIT}{{2,4}}\))?"  # an area code may be in brackets
    rf"(?:{_DIGIT}|{_BETWEEN}{{1,3}}{_DIGIT}){{5,}}"
)
_OTHER_LINES = re.compile(rf"{re.escape(HIDDEN)}(?: ?/ ?\d{{6,8}}(?!\d))+")  # under the same area code
_PAN = re.compile(
    r"[A-Z](?<![A-Za-z].)[A-Z]{2}[ABCFGHJLPT][A-Z]"
    rf"(?: |-(?!19|20|१९|२०))?{_DIGIT}{{4}}[ -]?[A-Z](?![A-Za-z])"  # with a year, it is a GR's number
)
# In any case, but unspaced, since words look like one too. It starts at the figures, which is far quicker.
_END_OF_PAN = re.compile(rf"{_DIGIT}(?<=\b(?i:[a-z]{{3}}[abcfghjlpt][a-z]).){_DIGIT}{{3}}[A-Za-z]\b")
_LETTERS_BEFORE = 5
_CODE = re.compile(r"(?:19|20)\d\d[01]\d[0-3]\d[0-2]\d{7,11}")
_GAP = r"[\s-]{1,3}"
_SHAPES = (
    r"\d{9,}",
    # Aadhaar or an account, in fours, but not years
    rf"(?!19|20\d\d{_GAP}(?:19|20))\d{{4}}(?:{_GAP}\d{{4}}){{2,}}(?:{_GAP}\d{{1,3}})?",
    # A mobile, in halves
    rf"[6-9]\d{{4}}{_GAP}\d{{5}}",
    # A mobile that stands alone, in any groups but those of a budget head and its object code
    r"^(?!\d{4}\D?\d{4}\D+\d\d$)(?:91\D+|0\D*)?[6-9](?:\D*\d){9}$",
    # A landline with its area code
    rf"(?:0|^91{_GAP})\d{{2,4}}\D{{1,3}}(?:\d{{6,8}}|\d{{3,4}}[ -]\d{{4}}|\d{{3}} \d{{3}})",
)
_PRIVATE_BY_SHAPE = re.compile(rf"(?<!\d)(?:{'|'.join(_SHAPES)})(?!\d)")
_LABEL = r"(?:\W|\d|क्रमांक|क्र|नंबर|न|कार्ड|card|numbers?|nos?|is)*$"
_PHONE_LABEL = re.compile(
    r"(?:ध्वनी|ध्वनि|फोन|मोबा[ईइ]ल|मो\.|फॅक्स|संपर्क|phone|mobile|fax"
    rf"|tel(?<!\w...)|mob(?<!\w...)|ph(?<!\w..)){_LABEL}"  # with \b in front, the search is far slower
)
_ACCOUNT_LABEL = re.compile(rf"(?:खाते|खाता|खात्याचा|आधार|account|acct|a/c|aadh?aa?r){_LABEL}")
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
    text = _DIGITS.sub(_hidden, text)
    for end in reversed([*_END_OF_PAN.finditer(text)]):
        text = text[: end.start() - _LETTERS_BEFORE] + HIDDEN + text[end.end() :]
    return _PAN.sub(HIDDEN, _OTHER_LINES.sub(HIDDEN, text))


def public_line(text: str | None) -> str:
    """A title or the like, as the site may show it."""
    return hide_private_numbers(one_line(text or "").strip())


def _hidden(found: re.Match[str]) -> str:
    """Digits with short gaps between them, which may be one number or several."""
    digits = sum(map(str.isdecimal, found[0]))
    if digits < 6:
        return found[0]
    before = found.string[max(found.start() - _LABEL_REACH, 0) : found.start()].lower()
    if _PHONE_LABEL.search(before) or (digits > _BUDGET_HEAD_DIGITS and _ACCOUNT_LABEL.search(before)):
        return HIDDEN
    text = _JOINER.sub("", found[0])
    for number in reversed([*_PRIVATE_BY_SHAPE.finditer(fold(text))]):
        if not _CODE.fullmatch(number[0]):
            text = text[: number.start()] + HIDDEN + text[number.end() :]
    return text
