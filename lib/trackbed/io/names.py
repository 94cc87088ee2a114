"""What the name of a column says: its words, its unit and its sign."""

import re
import unicodedata

G = 9.80665
# Each unit's size in the first of its group.
LENGTH_UNITS = {"m": 1.0, "km": 1e3, "cm": 1e-2, "mm": 1e-3, "ft": 0.3048, "yd": 0.9144}
LENGTH_UNITS |= {"chain": 20.1168, "mile": 1609.344}
HEIGHT_UNITS = {"mm": 1.0, "cm": 10.0, "m": 1e3, "0.1mm": 0.1, "0.01mm": 0.01, "um": 1e-3}
HEIGHT_UNITS |= {"inch": 25.4, "thou": 0.0254, "ft": 304.8}
TIME_UNITS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60.0}
SPEED_UNITS = {"m/s": 1.0, "km/h": 1 / 3.6, "mph": 0.44704}
ACCELERATION_UNITS = {"m/s2": 1.0, "g": G, "mg": G / 1000, "cm/s2": 1e-2, "mm/s2": 1e-3, "ft/s2": 0.3048}
GRADIENT_UNITS = {"permille": 1.0, "percent": 10.0, "m/m": 1000.0, "1:n": 1.0}  # 1:n is inverted afterwards

_PER_S2 = r"[/_ .·*]?s(?:ec)?(?:\^?-?2|/s|\*\*2)"
_MILES_AND = r"(?:m|mi|miles?|mp|mile ?posts?)(?: ?[.+&/] ?| and )"
_SPELLINGS = {  # the longer of two that start alike comes first
    "mile+chain": f"{_MILES_AND}ch(?:ains?)?", "mile+yd": f"{_MILES_AND}(?:yds?|yards?)",
    "mile+ft": f"{_MILES_AND}(?:ft|feet)",
    "m/s2": rf"m{_PER_S2}|mps2|米/秒\^?2", "cm/s2": f"cm{_PER_S2}|gal", "mm/s2": f"mm{_PER_S2}",
    "ft/s2": f"ft{_PER_S2}", "m/s": r"m[ .·]?s\^?-1|m(?:[/_ ]|[_ ]per[_ ])s(?:ec)?|mps|米/秒",
    "km/h": r"km[ .·]?h\^?-1|km(?:[/_ ]|[_ ]per[_ ])?hr?|km?ph|(?:公里|千米)/小?时", "mph": "mph",
    "permille": r"‰|per[_ ]?mill?e?|promille|0/00|o/oo|mm/m|m/km|千分率", "percent": r"%|per[_ ]?cent|pct",
    "m/m": "m/m|fraction", "1:n": r"(?:1|one)[ _]?(?:in|:|/)[ _]?[nx]|(?:1|one)[ _]?(?:in|:)",
    "0.1mm": r"0[.,]1 ?mm|1/10 ?mm|mm/10", "0.01mm": r"0[.,]01 ?mm|1/100 ?mm|mm/100",
    "km": "km|kilomet(?:re|er)s?|公里|千米", "mm": "mm|millimet(?:re|er)s?|毫米",
    "cm": "cm|centimet(?:re|er)s?|厘米", "um": "[uμ]m|microns?", "m": "m|met(?:re|er)s?|米",
    "inch": r'inch(?:es)?|ins|["”]|′′|英寸|in(?![ _]+(?!left|right|[lr]\b)[a-z])', "thou": "thou|mils?",
    "ft": "ft|feet|foot(?:age)?|英尺", "yd": "yds?|yards?|yardage", "chain": r"chains|(?<=[(\[])ch(?:ain)?",
    "mile": r"mile[ _]?posts?|mp|mi|miles|(?<=[(\[])mile|英里", "ms": "ms|msec|milliseconds?|毫秒",
    "us": "[uμ]s", "ns": "ns", "s": "s|secs?|seconds?|秒", "min": "min|minutes?", "mg": "mg", "g": "g",
}  # fmt: skip
ANY_UNIT = "|".join(f"({form})" for form in _SPELLINGS.values())  # with a group for each
# A unit that follows a number belongs to the name, as in "Top 35 m".
_UNIT = re.compile(rf"(?:(?<![a-z\d])(?<!\d )|(?=[‰%]))(?:{ANY_UNIT})(?![a-z\d])")
SIDES = {"left": r"\b(?:left|l|lh|links?)\b|左轨?", "right": r"\b(?:right|r|rh|rechts?)\b|右轨?"}

_UP, _DOWN = r"up(?:wards?)?|ris(?:e|ing)|↑|向?上坡?", r"down(?:wards?)?|fall(?:ing)?|sag|dips?|↓|向?下坡?"
_PLUS, _MINUS, _IS = r"positive|\bpos|\+(?:ve)?|正", r"negative|\bneg|-ve|负", r"[ =:-]*(?:is |for |为)?"
# Words that speak of a sign without saying which way it points.
SIGN = (
    rf"{_MINUS}|positi[vf]e?|\+ve|invert\w*|revers\w*|flip\w*|\bsign\b|depth|settlement|subsidence|downward|falling|"
    r"\b(?:dip|sag)\b|down\W*$|^-|[(\[]-\w|[↓反沉]"
)
# What may be a scale, or a unit that is not known, wherever it stands in a name.
_FRACTION = r"(?<![\d/:])1[/:]\d+\b(?![/:])|\b0[.,]0*1\b|\b10\^?-\d|\b1?e[-+]\d"  # 1/32, 0.1, 1e-4; no date
_MULTIPLE = (  # x10, /2, 100x, 10 mm, 16ths, and words
    rf"(?<![a-z\d])[x×*/÷] ?-?\d+|\d ?[x×*](?![a-z])|\d+ ?(?:ths?|{ANY_UNIT})\b|(?:ten|dred|sand)ths?\b|°|"
    r"\b(?:scaled?|factor|gain|counts?|lsb|bits|m?volts?|mv|deg(?:rees?)?|m?rad)\b|"
    r"\b(?:zoll|pouces?|dm+|hm|knots?|hours?)\b"
)
# What brackets often hold that is neither.
_HARMLESS = r"\b(?:rails?|track|mean|avg|vertical|gps|utc|local|approx|decimal|measured|ll)\b|"
_HARMLESS += r"\b(?:and|in|is|for|[xyz])\b|为|\+/-|±"


def plain(text: str) -> str:
    """Text in lower case, with full-width forms and camelCase undone."""
    text = unicodedata.normalize("NFKC", text).replace("−", "-")
    return re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", text).lower().strip()


def unit(name: str) -> str:
    """The last unit in a name, as the tables above spell it, or "" if there is none."""
    groups = [match.lastindex for match in _UNIT.finditer(plain(name)) if match.lastindex]
    return list(_SPELLINGS)[groups[-1] - 1] if groups else ""


def words(name: str) -> str:
    """A name without its units and punctuation."""
    return " ".join(re.findall(r"[^\W_]+", _UNIT.sub(" ", plain(name))))


def sideless(name: str) -> str:
    """A name's words without "left" and "right"."""
    return " ".join(re.sub("|".join(SIDES.values()), " ", words(name)).split())


def positive_ways(name: str) -> set[str]:
    """The ways, "up" and "down", that a name says a positive value points."""
    text = plain(name).replace("_", " ")

    def says(sign: str, way: str) -> bool:
        return bool(re.search(f"(?:{sign}){_IS}(?:{way})|(?:{way}){_IS}(?:{sign})", text))

    ways = {"up": says(_PLUS, _UP) or says(_MINUS, _DOWN), "down": says(_PLUS, _DOWN) or says(_MINUS, _UP)}
    return {way for way, said in ways.items() if said}


def unexplained(name: str, understood: str) -> str:
    """The text in a name that may be a unit or a scale but is not known, or "". The caller reads `understood`.

    Brackets are where units stand. So what is left in them counts, unless the unit is stated elsewhere.
    """
    text = _UNIT.sub("\0", plain(name)).replace("_", " ")  # \0 marks the place of each unit
    if scale := re.search(_FRACTION, text) or re.search(_MULTIPLE, re.sub(understood, " ", text)):
        return scale[0]
    known = [understood, *SIDES.values(), _HARMLESS, SIGN, _PLUS, _UP, _DOWN]
    for bracket in re.findall(r"[(\[{|]([^)\]}]*)", text):
        rest = re.sub("|".join(known), "", bracket).strip("\0 ,;:.=&/")
        if (rest and ("\0" in bracket or "\0" not in text)) or bracket.count("\0") > 1:
            return rest.replace("\0", "") or name
    return ""
