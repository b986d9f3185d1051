"""Where case carries meaning: in units (`mW` and `MW`, `1m` and `1M`), flags (`-r`) and format codes (`%M`)."""

import re
from collections import Counter
from collections.abc import Iterable

_PREFIXES = ("", "p", "n", "u", "µ", "μ", "m", "c", "d", "h", "k", "M", "G", "T", "P")
_METRIC = "m g s l t W Wh Wp J V VA var A Ah Hz Pa bar N Nm F H C S T Ω ohm Ohm eV Sv Gy Bq mol cal Cal rad"
_DATA_PREFIXES = ("", "k", "K", "M", "G", "T", "P", "E", "Ki", "Mi", "Gi", "Ti", "Pi")
_DATA = "b B bps Bps"
_UNITS = (
    {prefix + unit for prefix in _PREFIXES for unit in _METRIC.split()}
    | {prefix + unit for prefix in _DATA_PREFIXES for unit in _DATA.split()}
    | {"M", "h", "d", "w", "y", "min", "in", "ft", "mi", "oz", "lb", "L", "mL", "ML"}
) - {"S", "H", "W", "l", "L"}  # `1S`, `1H` and `1W` are times, and a litre is a litre
_TWO_READINGS = frozenset(name for name, count in Counter(map(str.lower, _UNITS)).items() if count > 1)

_LETTERS = re.compile(r"[^\W\d_]+")
_AFTER_NUMBER = re.compile(r"\d[ _-]?([^\W\d_]+)")
_CODE = re.compile(r"(?:%|\\|(?<!\S)-(?=[A-Za-z]{1,3}\b))[A-Za-z]{1,3}")


def case_matters(sent: str, declared: str, others: Iterable[str] = ()) -> bool:
    """Whether two spellings that fold alike may mean different things. `others` are the options of the field."""
    if _CODE.search(sent) and _CODE.findall(sent) != _CODE.findall(declared):
        return True
    symbols = {word for word in _LETTERS.findall(sent) if word.lower() in _TWO_READINGS}
    doubtful = symbols.difference(_LETTERS.findall(declared))
    if not doubtful:
        return False

    # It has to be a unit here: `gb` is a country among countries, and `pm` a time of day.
    has_unit = [not _UNITS.isdisjoint(_LETTERS.findall(option)) for option in others]
    if has_unit.count(True) > has_unit.count(False):
        return True
    for word in doubtful:
        is_mixed_case = not word.islower() and not word.isupper()
        if is_mixed_case or word in ("m", "M"):
            return True
        if word in _AFTER_NUMBER.findall(sent) and word.lower() != "pm":
            return True
    return False
