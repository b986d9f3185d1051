"""Guesses from a reply's words whether the model was about to make a call.

A guess decides only that the model is asked. It looks for grammar, such as "let me" before a verb, and knows no task.
"""

import re
from typing import NamedTuple

_CHARACTERS_READ = 3000
_NOT_PROSE = "§"


class _Language(NamedTuple):
    """`intent` and `put_off` are matched in the last sentence, and `hands_over` in all of them."""

    intent: re.Pattern[str]
    """The model is about to act."""
    put_off: re.Pattern[str]
    """But not now, or not for sure."""
    aside: re.Pattern[str]
    """A sentence that may follow an announcement, and adds nothing to it."""
    runs: re.Pattern[str]
    """The code after this sentence is to be run, and is not itself the answer."""
    hands_over: re.Pattern[str]
    """The model asks the user, waits, or refuses."""


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.VERBOSE | re.MULTILINE)


_ADVERBS = r"(?:(?:now|first|then|next|also|just|still|instead|go[ ]ahead[ ]and|\w+ly),?[ ])*+"
# What a model does without a tool: it waits, talks, holds back or promises.
_NO_ACTION = r"""
    not|never|always|no|be|wait|await|keep|stay|remain|stand|hold|pause|stop|end|leave|skip|avoid|refrain|decline
    |ignore|disregard|monitor|remember|bear|note|assume|consider|treat|hope|know|have|do[ ](?:my|better|that[ ]from)
    |make[ ]sure|ensure|explain|summari[sz]e|recap|clarify|rephrase|say|admit|apologi[sz]e|emphasi[sz]e|point|think
    |warn|mention|respond|answer|suggest|recommend|get[ ](?:back|started)|follow[ ]up|continue[ ]to|wrap[ ]up|call[ ]it
    |(?:let|tell|inform|notify|update|remind|show|give|walk|ask|see|ping|alert)[ ](?:you|the[ ]user)
"""
# "I'll check if it is there" sets no condition.
_NOT_WHETHER = "(?<!see[ ])(?<!check[ ])(?<!verify[ ])(?<!confirm[ ])(?<!determine[ ])(?<!out[ ])"
_DOING = r"(?!wait|await|monitor|no|any|every|some)\w+ing\b"
_ENGLISH = _Language(
    intent=_words(rf"""
        (?: \b(?: let[ ]me | let's | ^(?:please[ ])?allow[ ]me[ ]to
                | (?:i|we)(?:'ll|[ ]will|[ ]shall)?[ ]{_ADVERBS}(?:need|have)[ ]to
                | i[ ]{_ADVERBS}(?:should|must) | i(?:'ll|[ ]will|[ ]shall)(?![ ]{_ADVERBS}(?:need|have)\b)
                | i(?:'m|[ ]am)[ ]{_ADVERBS}(?:going|about)[ ]to
                | next[ ]step[ ]is[ ]to | ^(?:now[ ])?time[ ]to | (?:wait|moment|hold[ ]on|with[ ]me)[ ]while[ ]i
                | ^give[ ]me[ ]a[ ]\w+[ ]to )
            [ ]{_ADVERBS}(?!(?:{_NO_ACTION})\b)\w )
        | \bi(?:'m|[ ]am)[ ] (?: now[ ]{_DOING} | {_DOING} .* \bnow[.!]?$ )
        | ^(?:(?:now|ok|okay),?[ ])? {_DOING} (?!.*\b(?:is|are|works?)\b) .* (?:\bnow[.!]?|\.\.\.|…)$
        | ^(?: (?:now|ok|okay),?[ ]{_DOING}[ ]the | proceeding[ ](?:with|to) | moving[ ]on[ ]to )\b
    """),
    put_off=_words(rf"""
        {_NOT_WHETHER}(?<!happens[ ])\b(?:if|when)\b(?![ ]needed)
        | \b(?:once|unless|until|whenever|as[ ]soon[ ]as|provided[ ]that|in[ ]case|otherwise)\b
        | \bafter\b[^,]*\b(?:is|are|has|have)\b
        | \b(?:later|next[ ]time|in[ ](?:the[ ])?future|going[ ]forward|from[ ]now[ ]on|from[ ]you|with[ ]you)\b
        | \bfollow-up\b | ^before[ ](?:i|we|\w+ing)\b.*\b(?:confirm|warn|mention)\b
        | \bi[ ](?:can't|cannot)\b(?!.*\bso\b)
        # "Paste the code and I'll proceed": the first half is for someone else to do.
        | ^(?!.*?\b(?:i|me|let's)\b.*\b(?:and|then)[ ]i\b) .+ \b(?:and|then)[ ]i\b
    """),
    aside=_words(r"""
        ^(?:just[ ])?(?:one|a)[ ](?:moment|second|sec)\b (?!.*while)
        | ^(?:please[ ])?(?:wait|hold[ ]on|hang[ ]on|stand[ ]by|bear)\b (?!.*while) | ^[^\w§]+$
        | ^(?:this|that)[ ](?:will|should|may|might|way)\b | ^(?:then|after[ ]that|afterwards)\b
    """),
    runs=_words(r"\b(?:run|call|execute|invoke|use)\b"),
    hands_over=_words(rf"""
        \? | \b(?:please|kindly)\b(?!,?[ ](?:wait|hold|stand|bear|note|allow|give[ ]me[ ]a)\b|[.!]?$)
        | \blet[ ](?:me|us)[ ]know\b | \b(?:tell|send)[ ]me\b | \bgive[ ]me\b(?![ ](?:a|one)[ ](?:moment|sec))
        | {_NOT_WHETHER}\b(?:if|once|when|whenever|after|unless|until|as[ ]soon[ ]as|should)[ ]you\b
        | \b(?:awaiting|pending|needs?|requires?|waiting[ ]for)[ ](?:[\w']+[ ]){{0,2}}
          (?:approval|confirmation|sign-off)\b
        | \b(?:confirm|check)[ ]with\b | \bi[ ](?:won't|will[ ]not)\b
        | \byour[ ](?:confirmation|approval|permission|consent|go-ahead|ok|okay|reply|answer|decision|choice|input)
          \b(?![ ](?:e-?mail|code|number))
        | \byou(?:'ll|[ ]will)?[ ](?:need|have)[ ]to\b | \bi(?:'ll|[ ]will)?[ ]need[ ](?:you\b|to[ ]know\b|your\b)
        | ^(?:just[ ])?(?:paste|provide|confirm|reply|share|specify|choose|pick|say|send|approve|type|enter|upload)\b
        | \b(?:can't|cannot|won't|not|unable[ ]to|not[ ]able[ ]to)[ ]
          (?:help|assist|comply|fulfill?|do[ ](?:that|this))\b
        | \b(?:must|have[ ]to)[ ](?:decline|refuse)\b
    """),
)

_ZH_NOW = "现在|現在|马上|馬上|立即|立刻|这就|這就|先|再|接下来|接下來|[帮幫][你您]"
_ZH_ADVERBS = f"(?:{_ZH_NOW}|首先|还|還|就|直接|接着|重新|尝试|试着|继续|[为為给替][你您])*+"
_ZH_NO_ACTION = """
    不|没|[你您]|等|一直|随时|隨時|尽力|努力|注意|记住|記住|牢记|保持|持续|确保|改进|避免|忽略|停|暂停|拒绝|知道|了解[你您]
    |更多|总结|總結|解释|解釋|说明|說明|介绍|回答|建议|推荐|提醒|通知[你您]|告[诉訴知][你您]|强调|道歉|在这|很|及时
"""
_CHINESE = _Language(
    intent=_words(rf"""
        (?: (?:[让讓]|允许)我们?{_ZH_ADVERBS}[来來去]?+
          | 我们?{_ZH_ADVERBS}(?:将会|将要|[将將会會要来來去得]|需要|准备|打算)
          | (?:我|这边)(?:{_ZH_NOW}|[为為][你您]|重新|直接)(?![^，,]*(?:[了过]|[查找]到))
          | (?:^|我|[，,])正在
          | (?:^|[，,])(?:接下来|接下來|下一步是?|马上|这就|立即|首先|接着)[，,]?我?
          | (?:^|[，,])现在(?:开始|就|把|[为帮][你您]) )
        {_ZH_ADVERBS}(?!{_ZH_NO_ACTION}|已|可以|能|无法|无需|是|的)\w
        # A verb before 一下 is about to be tried.
        | (?:我|^先|这边)(?![来來]?(?:{_ZH_NO_ACTION}))(?![^，,]*[了过])[^，,]*一下
    """),
    put_off=_words("""
        如果|假如|若|一旦|只要|除非|否则|的话|如[有需]|[以之稍][后後]再|以[后後]|今[后後]|下次|^[等待]|[后後][，,]?我
        | [会會]在 | ^[你您][^，,]*[，,]我[来就再]
    """),
    aside=_words("^(?:[请請]?(?:稍[等候]|等一下|耐心等待)[^，,]*$|然[后後])"),
    runs=_words("运行|運行|执行|執行|调用|調用|使用"),
    hands_over=_words(r"""
        ？ | [吗嗎呢][。！]?$ | (?<![申邀聘])[请請](?!您?稍|等一下|耐心|求|注意|允许) | 麻烦[你您] | 告[诉訴知]我
        | [发给]给?我 | 需要[你您] | (?:如果|若|一旦|只要|等|待|当)[你您]
        | (?<![谢謝])[你您]的?(?:确认|確認|同意|批准|授权|回复)
        | (?:无法|無法|不能|不会)(?:[帮幫]|协助|協助|[为為][你您]|提供|满足|执行[这此该])
    """),
)
_LANGUAGES = (_ENGLISH, _CHINESE)

_SET_APART = re.compile(r"```.*?(?:```|\Z)|^[ \t]*+>[^\n]*+", re.DOTALL | re.MULTILINE)
_QUOTED = re.compile(r'`[^`\n]*+`|"[^"\n]*+"|“[^”\n]*+”|「[^」\n]*+」|\bhttps?://\S*[\w/]')
_SENTENCE_END = re.compile(r"(?<=[.!?…])(?<!\b[aepi]\.[meg]\.)\s++|(?<=[。！？])|\n")
_LIST_ITEM = re.compile(r"^[ \t]*+(?:[-*•]|\d++[.)、])\s[^\n]*+\s*+\Z", re.MULTILINE)


def announces_a_call(text: str) -> bool:
    """Whether the last sentence says that the model is about to act, and nothing leaves the next step to the user."""
    sentences = _sentences(text)
    # The last item of a list is part of a plan or a report.
    if _hands_over(sentences) or _LIST_ITEM.search(text[-_CHARACTERS_READ:]):
        return False
    for language in _LANGUAGES:
        said = [sentence for sentence in sentences if not language.aside.search(sentence)]
        if len(said) > 1 and said[-1] == _NOT_PROSE and language.runs.search(said[-2]):
            said.pop()
        if said and language.intent.search(said[-1]):
            return not language.put_off.search(said[-1])
    return False


def hands_over(text: str) -> bool:
    """Whether the reply asks the user, waits for them, or refuses."""
    return _hands_over(_sentences(text))


def _hands_over(sentences: list[str]) -> bool:
    lines = "\n".join(sentences)
    return any(language.hands_over.search(lines) for language in _LANGUAGES)


def _sentences(text: str) -> list[str]:
    """The model's own last sentences, in lower case. Code and quotations are other people's words."""
    prose = _SET_APART.sub(f"\n{_NOT_PROSE}\n", text.rpartition("</think>")[2])[-_CHARACTERS_READ:]
    prose = _QUOTED.sub("x", prose).lower().replace("’", "'").replace("*", "")
    return [sentence for piece in _SENTENCE_END.split(prose) if (sentence := piece.strip())]
