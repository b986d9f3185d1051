"""A validator passes over a keyword that it does not know, so a misspelt one limits nothing."""

from difflib import get_close_matches
from functools import lru_cache

from tool_registry.schema.keywords import Validator
from tool_registry.spelling import fold

_ANNOTATIONS = ("title", "description", "default", "examples", "deprecated", "readOnly", "writeOnly")
_KEYWORDS = {fold(word): word for word in (*Validator.VALIDATORS, *_ANNOTATIONS, "$defs") if word[0] != "_"}
_OTHER_WORDS = {
    **dict.fromkeys(("min", "minvalue"), "minimum"),
    **dict.fromkeys(("max", "maxvalue"), "maximum"),
    "minlen": "minLength",
    "maxlen": "maxLength",
    "regex": "pattern",
    "property": "properties",
    "constant": "const",
}
# Of other drafts, of OpenAPI, and of libraries that write schemas.
_HARMLESS = frozenset(
    "example nullable definitions dependencies additionalItems discriminator propertyOrdering contentEncoding "  # noqa: SIM905
    "contentMediaType contentSchema minContains maxContains then else enumNames enumDescriptions markdownDescription "
    "formatMinimum formatMaximum errorMessage id".split()
)


@lru_cache(maxsize=1024)
def meant_by(key: str) -> str | None:
    """The keyword that it is close to, unless it is one."""
    if key in _KEYWORDS.values() or key in _HARMLESS or key.startswith(("x-", "$")) or len(key) > 40:
        return None
    folded = fold(key)
    # Two letters that have changed places leave little in common in a short word.
    close = get_close_matches(folded, _KEYWORDS, 1, 0.8) or [
        word for word in _KEYWORDS if sorted(word) == sorted(folded)
    ]
    return _OTHER_WORDS.get(folded) or (_KEYWORDS[close[0]] if close else None)
