"""How people write a missing value, a truth value and a number."""

import re
from collections.abc import Collection, Iterable

MISSING = frozenset({"", ".", "NA", "N/A", "#N/A", "<NA>", "NaN", "nan", "NULL", "\\N"})
# Among numbers or dates these cannot be labels, so they are missing too, in any letter case.
NOT_A_VALUE = frozenset(map(str.lower, MISSING)) | {
    *("none", "nat", "n.a.", "..", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!")
}
# A value label that says that its code is no answer. It may lead with the code, or be in brackets.
NO_ANSWER = re.compile(
    r"[\W\d]*(?:(?:system |user[- ])?missing(?: values?| data)?|refus(?:ed|al)(?: to answer)?"
    r"|(?:do(?:es)? not|don.?t) know|dk|unknown|no (?:answer|response|data)|non-?response|n/?a"
    r"|not (?:applicable|available|answered|asked|ascertained|stated|reported|recorded|known)"
    r"|not in universe|niu|inapplicable|iap|does not apply|(?:valid |invalid )?skip(?:ped)?"
    r"|(?:prefer not|declined?) to (?:say|answer)|keine angabe|weiss nicht|trifft nicht zu"
    r"|ne sait pas|refus|sans réponse|no sabe|no contesta)\W*"
)
TWO_LETTERS = "[A-Z]{2}"  # among such codes, NA may be Namibia and DK Denmark

# Each pair is (false, true). Answers keep their words, since they also serve as names of groups.
TRUTH = (("false", "true"), ("f", "t"), ("falsch", "wahr"), ("faux", "vrai"))
ANSWERS = (("no", "yes"), ("n", "y"), ("nein", "ja"), ("non", "oui"), ("no", "sí"))

# The patterns are read by both Python's and Arrow's regular expressions.
_NUMBER = (
    r"[+-]?(?:(?:[0-9]+|[1-9][0-9]{0,2}(?:GROUP[0-9]{2,3})*GROUP[0-9]{3})(?:MARK[0-9]*)?|MARK[0-9]+)"
    r"(?:[eE][+-]?[0-9]+)?"
)
OTHER_MARK = {".": ",", ",": "."}
NUMBER = {
    mark: _NUMBER.replace("MARK", f"[{mark}]").replace("GROUP", f"[{group}]")
    for mark, group in OTHER_MARK.items()
}
INFINITY = r"[+-]?(?:[iI]nf|INF|[iI]nfinity)"
UNIT = re.compile(r"US\$|R\$|[$€£¥₹%]")
PLAIN = str.maketrans("０１２３４５６７８９．，－＋−–\u00a0\u202f\u2009’", "0123456789.,-+--   '")


def says_no_answer(label: str) -> bool:
    """Whether a value label, or each of its alternatives, means that there is no value.

    >>> [says_no_answer(s) for s in ("[-1] Don't know/Refused", "N/A", "Refused surgery")]
    [True, True, False]
    """
    text = " ".join(label.split()).casefold()
    return any(
        all(map(NO_ANSWER.fullmatch, parts)) for parts in ([text], re.split("[/,;]| or ", text))
    )


def truth_pair(words: Collection[str], pairs: Iterable[tuple[str, str]]) -> tuple[str, ...]:
    """The pair to which all these lower-case words belong, or (). A lone F is no truth value."""
    for pair in pairs:
        if words and set(words) <= set(pair) and (len(pair[0]) > 1 or len(set(words)) == 2):
            return pair
    return ()


def undress(text: str) -> str:
    """A number without its currency, its spaces between thousands and its accountant's sign.

    >>> undress("($1 234.50)"), undress("12,5-"), undress("−3 %")
    ('-1234.50', '-12,5', '-3')
    """
    text = UNIT.sub("", text.translate(PLAIN), count=1).strip()
    if text[:1] + text[-1:] == "()":
        text = "-" + text[1:-1].strip()
    elif text[-1:] == "-":
        text = "-" + text[:-1]
    if re.fullmatch(r"[+-]?[0-9]{1,3}(?:[ '][0-9]{3})+(?:[.,][0-9]*)?", text):
        text = text.replace(" ", "").replace("'", "")
    return text


def fitting_marks(text: str) -> list[str]:
    """The decimal marks with which the text is a number: none, one or both."""
    bare = undress(text)
    return [mark for mark, pattern in NUMBER.items() if re.fullmatch(pattern, bare)]


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The marks that some cell can only be using for decimals.

    >>> decimal_marks(["1,234", "7"]), decimal_marks(["1,234", "0,5"])
    (set(), {','})
    """
    fits = (fitting_marks(cell) for cell in set(cells) if "." in cell or "," in cell)
    return {marks[0] for marks in fits if len(marks) == 1}


def as_number(value: object) -> float:
    """The number that an option or a label spells plainly, or NaN."""
    try:
        return float(str(value).translate(PLAIN))
    except ValueError:
        return float("nan")
