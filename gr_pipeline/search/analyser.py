"""Turns text into terms and sounds. The site's `analyser.js` and `sounds.js` pass the same test vectors."""

import re
from functools import lru_cache

from snowballstemmer.english_stemmer import EnglishStemmer

from gr_pipeline.values import fold

LONGEST_WORD = 40
# A letter or a mark. No character is both, or a pattern that fails would try every combination.
LETTER = r"(?:[^\W_0-9]|[\u0300-\u036f\u0900-\u0903\u093a-\u093c\u093e-\u094f\u0951-\u0957\u0962\u0963])"

# Spellings that look the same on the page, in the order in which they are put right.
_LOOK_ALIKES = [
    (re.compile(pattern), same)
    for pattern, same in (
        ("[\U00010000-\U0010ffff]", " "),  # JavaScript would sort these in another order
        ("\u0901", "\u0945\u0902"),  # बँक is also typed with two signs
        ("\u0902([\u093e-\u094c]+)", "\\1\u0902"),  # an anusvara typed before its vowel sign
        ("\u093e\u0947|\u0947\u093e", "ो"),
        ("\u093e\u0948|\u0948\u093e", "ौ"),
        ("\u093e\u0945|\u0945\u093e", "ॉ"),
        ("अ\u093e", "आ"),
        ("अ\u094b|आ\u0947", "ओ"),
        ("अ\u094c|आ\u0948", "औ"),
        ("आ\u0945", "अ\u0949"),
        ("ध्द", "द्ध"),  # पध्दत and पद्धत are about as common
        ("त्त्व", "त्व"),
        ("\u0903", ":"),  # the visarga and the colon stand for each other
        ("(?<![\u0900-\u0963])(नि|दु|पुन|स्वत|अंत|प्रात|मन):", "\\1"),
        ("(?<=[क-ह\u093e])-(?=या(?!द|त्र|चिक|ंत्र))", "र्"),  # a hyphen for the eyelash ra, as in शेतक-यांना
        (r"(?<![a-z])([a-z])\.(?=[a-z](?![a-z]))", "\\1"),  # D.A. is DA
    )
]
_ANY_LOOK_ALIKE = re.compile("|".join(pattern.pattern for pattern, _ in _LOOK_ALIKES))
_LETTER_NAMES = {"ए": "a", "बी": "b", "सी": "c", "डी": "d", "ई": "e", "एफ": "f", "जी": "g", "एच": "h"}
_BUDGET_HEAD = re.compile(
    rf"([2-8२-८](?<![0-9०-९].)(?![0०][0-3०-३])[0-9०-९]{{3}})[ -]?"
    rf"({'|'.join(_LETTER_NAMES)}|[A-Za-z]|[0-9०-९](?! ))[ -]?([0-9०-९]{{3}})(?![0-9०-९])"
)
_WORD = re.compile(rf"[0-9]{{4}}[a-z][0-9]{{3}}(?![0-9])|[0-9]+|{LETTER}+")
_HYPHENATED = re.compile(rf"(?<!{LETTER}){LETTER}+(?:-{LETTER}+)+")
_JOINED_HEAD = re.compile("[2-8][0-9]{3}[a-z0-9][0-9]{3}")
_ENGLISH = re.compile("[a-z]+")

_SHORT_VOWELS = str.maketrans("ीूईऊ", "िुइउ", "\u093c")
_HALF_NASAL = re.compile("[ङञणन]्(?=[क-घच-झट-ढत-धशस])|म्(?=[पफबभ])")
_GENITIVE = re.compile("(?<!्)(?:च्या|चा|चि|चे)$")
_POSTPOSITION = re.compile(
    "(?<!्)(?:साठि|बाबत|संदर्भात|मध्ये|मधिल|मधुन|कडे|कडुन|कडिल|करिता|करता|नुसार|प्रमाणे|मुळे|द्वारे|मार्फत"
    "|पासुन|पर्यंत|ंतर्गत|वरिल|वरुन)$|(?<=[ािुें])(?:तिल|तुन|वर|सह)$|(?<=[ें])(?:ना|ने|नि|ला|शि|स|त)$"
)
# Many words end so by themselves, such as महिला and विकास, so these come only off a longer stem.
_CASE_ENDING = re.compile("(?<=[ािु])(?:ने|ला|स|त)$")
_LAST_VOWEL = re.compile("(?:्य)?[ािुेो]?ं?$")
# June, which a twelfth of all GRs name, is not a form of जुना, old. Nor is Maratha one of Marathi.
_NOT_STEMMED = {"जून": "जून", "जुन": "जून", "मराठा": "मराठा"}
_SOUNDED = re.compile("[अ-ह]")
_EYELASH_RA = re.compile("(?<!का)(?<!सू)(?<![पमआ])र(?=्या)")  # and not कार्यालय or पर्याय
_ROUGHLY = [
    *zip("ीूईऊऱॲऑ०१२३४५६७८९", "िुइउरअअ0123456789", strict=True),
    ("ध्द", "द्ध"),
    ("त्त्व", "त्व"),
    *((half_nasal + "्", "") for half_nasal in "ङञणनम"),
    *((sign, "") for sign in "\u0901\u0902\u0903\u093c\u0945\u0949\u200c\u200d:.-"),
]


def spelled(text: str) -> str:
    """Folded, and with one spelling for those that look alike. Long and short vowels still differ."""
    text = fold(text)
    if len(text) > LONGEST_WORD or _ANY_LOOK_ALIKE.search(text):  # for one word, a single look is far quicker
        for pattern, same in _LOOK_ALIKES:
            text = pattern.sub(same, text)
    return text


def join_budget_heads(text: str) -> str:
    """Makes one word of a budget head, which GRs write as 2235 D631, 2235D 631 or २२३५ डी ६३१."""
    return _BUDGET_HEAD.sub(lambda head: head[1] + _LETTER_NAMES.get(head[2], head[2]) + head[3], text)


def pieces_of(text: str) -> list[str]:
    """What stands between spaces, as it is written, with each budget head in one piece."""
    kept_together = _BUDGET_HEAD.sub(lambda head: head[0].replace(" ", "\0"), text)
    return [piece.replace("\0", " ") for piece in kept_together.split()]


def words_in(spelled_text: str) -> list[str]:
    """Runs of letters and runs of digits."""
    return [word[:LONGEST_WORD] for word in _WORD.findall(spelled_text)]


def words_of(piece: str) -> list[str]:
    """The words to index, of what stands between two spaces.

    `co-operative` also counts as one word, and a budget head also gives its halves,
    since it may as well be two numbers.
    """
    text = spelled(piece)
    words = words_in(text)
    for head in list(filter(_JOINED_HEAD.fullmatch, words)):
        words += re.findall("[0-9]{4}", head)
    if "-" in text:
        words += _HYPHENATED.findall(text)
    return words


@lru_cache(maxsize=1 << 12)
def term_of(word: str) -> str:
    """What all the forms of a word share."""
    word = word.replace("-", "")[:LONGEST_WORD]
    if is_marathi(word):
        return _marathi_stem(word)
    if _ENGLISH.fullmatch(word):
        return str(EnglishStemmer().stemWord(word))
    return word.lstrip("0") or "0"


def form_of(word: str) -> int:
    """One of four bits, which tells most forms of a term apart."""
    return 1 << sum(map(ord, word.replace("-", "").translate(_SHORT_VOWELS))) % 4


def is_marathi(word: str) -> bool:
    return "\u0900" <= word[:1] <= "\u097f"


def _marathi_stem(word: str) -> str:
    if word in _NOT_STEMMED:
        return _NOT_STEMMED[word]
    stem = _HALF_NASAL.sub("ं", word.translate(_SHORT_VOWELS)) or word
    stem = _without(_GENITIVE, stem, 2)
    stem = _without(_POSTPOSITION, stem, 2)
    stem = _without(_CASE_ENDING, stem, 3)
    stem = _without(_LAST_VOWEL, stem, 2)
    shorter = _without(_CASE_ENDING, stem, 3)  # अभ्यास has lost its स above, so अभ्यासाचा must too
    if shorter == stem:
        return stem
    return _without(_LAST_VOWEL, shorter, 2)


def _without(ending: re.Pattern[str], word: str, fewest_letters: int) -> str:
    stem = ending.sub("", word, count=1)
    if stem != word and len(_SOUNDED.findall(stem)) >= fewest_letters:
        return stem
    return word


def as_usually_typed(word: str) -> str:
    """Undoes the steps of `spelled` that would look wrong on a page."""
    word = _EYELASH_RA.sub("ऱ", word)
    return word.replace("अ\u0949", "ऑ").replace("अ\u0945", "ॲ").replace("\u0945\u0902", "\u0901")


def rough(text: str) -> str:
    """A quick likeness of the analysed text, in which the beginning of a term can be looked for."""
    text = text.lower()
    for written, same in _ROUGHLY:
        if written in text:
            text = text.replace(written, same)
    return text


_IN_LATIN = {
    "k": "कख", "g": "गघ", "C": "चछ", "j": "जझ", "t": "टठतथ", "d": "डढदध", "n": "णनङञं", "p": "प", "f": "फ",
    "b": "बभ", "m": "म", "y": "य", "r": "र", "l": "लळ", "v": "व", "s": "शषस", "H": "ह", "ru": "ृऋ",
    "a": "अआाॅ", "i": "इईिी", "u": "उऊुू", "e": "एे", "ai": "ऐै", "o": "ओोॉ", "au": "औौ", "": "़्",
}  # fmt: skip
_LETTERS = {ord(letter): latin for latin, letters in _IN_LATIN.items() for letter in letters}
_BEFORE = (("ज्ञ", "dny"), ("अॉ", "o"))
# Capitals keep the Marathi letters from the rules for Latin spelling.
_AFTER = (
    ("tion", "san"), ("ch", "C"), ("ph", "f"), ("ce", "se"), ("ci", "si"), ("c", "k"), ("q", "k"),
    ("x", "ks"), ("w", "v"), ("z", "j"), ("ee", "i"), ("oo", "u"), ("ou", "u"), ("ai", "e"),
    ("mb", "nb"), ("mp", "np"),
)  # fmt: skip
_ASPIRATION = re.compile("h(?<=[kgCjtdbs]h)")
_INNER_A = re.compile("a(?<=.a)")
_DOUBLED = re.compile(r"(.)(?=\1)")
_LAST_VOWELS = re.compile("(?<=.)[eiouy]+$", re.MULTILINE)
_LATIN_ENDING = re.compile(
    "(?<=...[aeiu])n?(?:chya|ch[aie]|sathi|babat|madhye|madhil|til|nna|na|ne|ni|la|var|t)$"
)


def sound_of(words: str) -> str:
    """A key that a word has in both scripts: लाडकी, `ladki` and `laadaki` all give `ldk`.

    People follow no scheme when they write Marathi in Latin letters, so the key leaves out what they differ
    on: aspiration, the length of vowels, doubled letters, every inner `a` and the last vowel.
    Given a word on each line, it gives a key on each line, which is far quicker.
    """
    for spelling, same in _BEFORE:
        words = words.replace(spelling, same)
    words = words.translate(_LETTERS)
    for spelling, same in _AFTER:
        words = words.replace(spelling, same)
    words = _INNER_A.sub("", _ASPIRATION.sub("", words)).lower()
    return _LAST_VOWELS.sub("", _DOUBLED.sub("", words))


def without_ending(word: str) -> str:
    """A Marathi word in Latin letters, less a case ending: `yojanechi` gives `yojane`."""
    return _LATIN_ENDING.sub("", word)
