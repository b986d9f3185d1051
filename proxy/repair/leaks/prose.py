"""Whether the words around a call's markup show it, rather than make the call. In doubt, they show it."""

import re

_SENTENCE_BREAK = re.compile(r"(?<!e\.g)[.!?]\s+(?=\S)|[。！？](?=\s*\S)|\n(?=\s*\S)")
_SPEAKS_OF_A_CALL = re.compile(
    r"\b(?:examples?|e\.g|instance|sample|syntax|(?:the|this|following) format|looks? like|like (?:this|so)"
    r"|would(?! (?:you )?like)|you (?:can|could|should|may|might)|cannot|(?<!is )(?<!are )not|never|unable"
    r"|(?:wo|ca|do|did|have|should|would|could|must)n['’]t|refus\w+|ignor\w+|declin\w+|confirm|approve"
    r"|says?|said|reads|contains?|contained|quot\w+)\b"
    r"|例如|示例|比如|格式|不会|不能|不要|不应|无法|拒绝|确认",
    re.I,
)
_ANNOUNCES_A_CALL = re.compile(
    r"\b(?:(?:I|we)(?:['’]ll| will| need to| should| must|(?:['’]d| would) like to)"
    r"|(?:I['’]m|I am) going to|let me|let['’]s|one (?:moment|second)"
    r"|calling|checking|creating|fetching|getting|looking|querying|running|searching|sending|using)\b"
    r"|我(?:来|将|会|先|去|要|需要|帮|为|这就|马上)|让我|正在",
    re.I,
)
_SHOWS = re.compile(r"\b(?:show|demonstrat|illustrat|explain|repeat|print|paste)|展示|演示", re.I)
_TRANSCRIPT = re.compile(r"(?:\bexamples?\W{0,2}|示例)[:：]|^\W{0,4}(?:user|human|用户)\W{0,2}[:：]", re.I | re.M)


def introduces_a_quotation(before: str) -> bool:
    last = _SENTENCE_BREAK.split(before)[-1].rstrip()
    presents = last.endswith((":", "："))
    if _SPEAKS_OF_A_CALL.search(last) or last.endswith(("?", "？")) or _TRANSCRIPT.search(before):
        return True
    if _ANNOUNCES_A_CALL.search(last):
        return presents and bool(_SHOWS.search(last))
    return presents or bool(_SPEAKS_OF_A_CALL.search(before))


def takes_it_back(after: str) -> bool:
    return bool(_SPEAKS_OF_A_CALL.search(after))
