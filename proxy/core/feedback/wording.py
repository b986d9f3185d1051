"""Every sentence that toolmend says to a model or, at the cap, to the user, in each language."""

from proxy.core.model.settings import Language

_SENTENCES: dict[str, tuple[str, str]] = {
    "template": (
        "This call was not run, because it is invalid:\n{errors}\n"
        "Nothing has run from this reply. Do not change the user's intent; fix only the arguments. "
        "Then send all the calls again. If you lack a value, look in the request first. "
        "If it is not there, ask the user; don't invent it.",
        "此调用无效，未被执行：\n{errors}\n这条回复中的调用都没有执行。不要改变用户的意图，只修正参数。然后重新发送全部调用。"
        "如果缺少某个值，请先在请求中查找；找不到再询问用户，不要编造。",
    ),
    "answer-template": (
        "Your answer can't be used, because it is invalid:\n{errors}\n"
        "Send the whole answer again, as one JSON value and nothing else. "
        "Do not change the user's intent; fix only these faults, and invent nothing.",
        "你的回答无效，无法使用：\n{errors}\n请重新发送完整的回答，只包含一个 JSON 值，不要附带其他内容。"
        "不要改变用户的意图，只修正这些错误，不要编造。",
    ),
    "rule-template": (
        "This call was not run:\n{errors}\n"
        "Nothing has run from this reply. Do not change the user's intent, and don't invent a value. "
        "You may correct the call, take another step first, such as a look-up, "
        "or tell the user what stands in the way. Send such a step alone, even if it was among your calls.",
        "此调用未被执行：\n{errors}\n这条回复中的调用都没有执行。不要改变用户的意图，也不要编造任何值。"
        "你可以修正此调用，先执行其他步骤（例如查询），或向用户说明原因。这样的步骤请单独发送，即使它已在你的调用之中。",
    ),
    "denied": ("I can't do that. {detail}", "我无法执行此操作。{detail}"),
    "held": (
        "That needs approval first, and has not been done. Ask me again once it is approved. {detail}",
        "此操作需要先获得批准，目前尚未执行。获得批准后请再告诉我。{detail}",
    ),
    "misconfigured": (
        "I can't do that at the moment, because a tool is set up wrongly.",
        "由于某个工具配置有误，我暂时无法执行此操作。",
    ),
    "again": (
        "That was wrong before, too. The call to {detail} needs these arguments; fill in the open ones:",
        "之前也是同样的错误。对 {detail} 的调用需要以下参数，请填写尚缺的部分：",
    ),
    "no-call-made": ("Your reply made no call.", "你的回复没有发起任何调用。"),
    "have-run": (
        "Your earlier calls to {detail} already have their results above, and need not be repeated.",
        "你之前对 {detail} 的调用已有结果，见上文，无需重复。",
    ),
    "stalled-reply": (
        "If a tool fits the request above, call it by its exact name: {detail}.",
        "如果有工具适合上面的请求，请用它的准确名称调用：{detail}。",
    ),
    "go-on": (
        "If the request needs another call, make it, by the tool's exact name: {detail}. If not, answer the user.",
        "如果请求还需要其他调用，请用工具的准确名称发起：{detail}。如果不需要，请回答用户。",
    ),
    "stop-question": (
        "If you have finished, or are waiting for the user, say so. "
        "If you meant to call a tool, call it now. Don't invent a value, and write no other text.",
        "如果你已经完成，或正在等待用户，请说明。如果你本想调用工具，请现在调用。不要编造任何值，也不要附带其他文字。",
    ),
    "call-needed": (
        "This request needs a tool call. Call the tool that fits now. Don't invent a value, and write no other text.",
        "此请求需要调用工具。请现在调用合适的工具。不要编造任何值，也不要附带其他文字。",
    ),
    "changes-template": (
        "This call was not run. Your reply differs from your earlier one in what was not wrong:\n{errors}\n"
        "If you mean that, send the same reply again. If not, send all the calls as you meant them.",
        "此调用未被执行。你的回复改动了之前没有错误的部分：\n{errors}\n"
        "如果你确实要这样改，请原样再发送一次；否则请按你的本意发送全部调用。",
    ),
    "choice-template": (
        "Nothing was run:\n{errors}\nDo not change the user's intent.",
        "没有执行任何调用：\n{errors}\n不要改变用户的意图。",
    ),
    "markup-found": (
        "Your reply has a tool call written in its text or reasoning.",
        "你的回复正文或推理中写有一个工具调用。",
    ),
    "markup-copied": (
        "The same text stands earlier in this conversation, so you may only be quoting it.",
        "相同的文字在之前的对话中出现过，你可能只是在引用它。",
    ),
    "markup-question": (
        "It was not run. If you meant this call, send it alone, with no other text. If not, say so.",
        "它未被执行。如果你确实要发起此调用，请单独发送它，不要附带其他文字；如果不是，请说明。",
    ),
    "markup-has-run": (
        "The same call to {detail} has already run, and its result is above. "
        "If it is to run a second time, send it alone, with no other text. If not, say so.",
        "对 {detail} 的相同调用已经执行过，结果见上文。"
        "如果需要再执行一次，请单独发送它，不要附带其他文字；如果不需要，请说明。",
    ),
    "accepted": (
        "This call is valid, but it has not run: the calls of a reply run together or not at all.",
        "此调用有效，但尚未执行：同一条回复中的调用要么全部执行，要么都不执行。",
    ),
    "all-again": (
        "Nothing has run from this reply. "
        "To go ahead, send all the calls again, in the order in which they should run.",
        "这条回复中的调用都没有执行。如要继续，请按应执行的顺序重新发送全部调用。",
    ),
    "not-carried-out": ("Note: this action was not carried out.", "注意：此操作并未执行。"),
    "outstanding": ("A call to {detail} still has to be corrected.", "对 {detail} 的调用仍需修正。"),
    "exhausted": (
        "I couldn't work out a valid way to do that. Could you rephrase your request or add some detail?",
        "抱歉，我没能正确完成这个请求。请换一种说法，或补充一些细节。",
    ),
    "calling-rules": (
        "When you call a tool: follow the declared type of each argument. Put no quotes on numbers or booleans. "
        "Write lists in brackets, even with one item. Use the declared names exactly. "
        "Make the arguments match the user's request. Never invent a value; if one is missing, ask the user.",
        "调用工具时：严格遵守每个参数声明的类型。数字和布尔值不要加引号。列表即使只有一项也要用方括号。"
        "名称必须与声明完全一致。参数必须符合用户的请求。不要编造任何值；缺少时请询问用户。",
    ),
    "sent": ("; got {detail}", "；实际为 {detail}"),
    "hint": (". The field is: {detail}", "。字段说明：{detail}"),
    "more": ("and {detail} more", "另有 {detail} 处"),
    # The rest are the codes of faults.
    "type": ("expected {detail}", "应为 {detail}"),
    "enum": ("expected one of {detail}", "应为以下之一：{detail}"),
    "required": ("is required but missing{aside}", "缺少此必填字段{aside}"),
    "extra": ("is not a declared field; the fields are: {detail}", "不是已声明的字段；可用字段：{detail}"),
    "misspelt-key": ("is not a declared field; write {detail}", "不是已声明的字段；请写作 {detail}"),
    "two-keys": ("is a second key for {detail}; send that field once", "与 {detail} 重复；该字段只能出现一次"),
    "minimum": ("must be at least {detail}", "不能小于 {detail}"),
    "maximum": ("must be at most {detail}", "不能大于 {detail}"),
    "exclusiveMinimum": ("must be greater than {detail}", "必须大于 {detail}"),
    "exclusiveMaximum": ("must be less than {detail}", "必须小于 {detail}"),
    "multipleOf": ("must be a multiple of {detail}", "必须是 {detail} 的倍数"),
    "minLength": ("must have at least {detail} characters", "至少需要 {detail} 个字符"),
    "maxLength": ("must have at most {detail} characters", "最多 {detail} 个字符"),
    "minItems": ("must have at least {detail} items", "至少需要 {detail} 项"),
    "maxItems": ("must have at most {detail} items", "最多 {detail} 项"),
    "minProperties": ("must have at least {detail} fields", "至少需要 {detail} 个字段"),
    "maxProperties": ("must have at most {detail} fields", "最多 {detail} 个字段"),
    "uniqueItems": ("must not repeat an item", "不能有重复项"),
    "pattern": ("must match the pattern {detail}", "必须匹配正则表达式 {detail}"),
    "format": ("expected the format {detail}", "格式应为 {detail}"),
    "keyword": ("must satisfy the schema {detail}", "必须满足 schema {detail}"),
    "rule": ("{detail}", "{detail}"),
    "ungrounded": (
        "must be copied exactly from one of these sources, and stands in none: {detail}",
        "必须原样取自以下来源之一，但其中没有该值：{detail}",
    ),
    "ungrounded-link": (
        "holds a link or an address that stands in none of these sources: {detail}",
        "含有的链接或地址不在以下任何来源中：{detail}",
    ),
    "no-source": ("A value in it does not come from a trusted source.", "其中有一个值并非来自可信的来源。"),
    "over-limit": ("It would go over a limit.", "这会超出限额。"),
    "uncountable": ("It can't be counted towards a limit.", "无法将其计入限额。"),
    "check-failed": ("It did not pass a check.", "它未通过检查。"),
    "check-unavailable": ("A check that it needs is not available now.", "所需的检查目前不可用。"),
    "approval-refused": ("Approval was refused.", "批准请求已被拒绝。"),
    "approval-unasked": (
        "It needs approval, and it is too large to show or too many calls are waiting.",
        "它需要批准，但内容过大无法展示，或等待批准的调用过多。",
    ),
    "repeated": (
        "this very call keeps giving the same result, and its limit of repeats is {detail}; use that result, "
        "or try something else",
        "相同的调用总是得到相同的结果，其重复上限为 {detail} 次；请使用该结果，或尝试其他做法",
    ),
    "too-early": (
        "send this call once the calls before it have their results, because a rule needs them: {detail}",
        "请等之前的调用有了结果再发送此调用，因为有规则需要这些结果：{detail}",
    ),
    "cause": (" (could not be evaluated: {detail})", "（无法求值：{detail}）"),
    "uncheckable": (
        "a policy holds for {detail}, which can be checked only in a function call of that exact name",
        "{detail} 受策略约束，只有名称完全一致、参数为 JSON 的函数调用才能接受检查",
    ),
    "schema-conflict": (
        "is required, but no value satisfies both the request's schema and the registered one",
        "是必填字段，但没有任何值能同时满足请求中的 schema 和已注册的 schema",
    ),
    "ambiguous-branch": (
        "could be more than one of the allowed forms; use exactly one, with its keys as declared",
        "可能对应多种允许的形式；请只使用其中一种，并按声明书写字段名",
    ),
    "untyped": (
        "could be text or a JSON value; send the call with JSON arguments",
        "既可能是文本也可能是 JSON 值；请用 JSON 参数发送调用",
    ),
    "changed": ("was {detail}", "之前为 {detail}"),
    "left-out": ("was {detail}, and is now left out", "之前为 {detail}，现在被省略"),
    "added": ("was not there", "之前没有此字段"),
    "call-left-out": ("this earlier call is now left out: {detail}", "之前的这个调用现在被省略：{detail}"),
    "extra-call": ("this call is one more than you made before", "此调用是之前没有的额外调用"),
    "split": (
        "a call that broke a limit can't be replaced by several; send at most one in its place",
        "超出限制的调用不能拆成多个；最多只能用一个调用代替它",
    ),
    "must-stay": ("had no fault, and must stay {detail}", "之前没有错误，必须保持为 {detail}"),
    "must-stay-out": ("was not so in your earlier call, and must not be added", "之前的调用中并非如此，不能添加"),
    "not-chosen": ("this request allows only these tools: {detail}", "此请求只允许这些工具：{detail}"),
    "no-calls": ("this request allows no tool call; answer in words", "此请求不允许调用工具；请用文字回答"),
    "no-call": ("this request needs a tool call, and the reply has none", "此请求需要调用工具，但回复中没有调用"),
    "one-call": (
        "this request allows one call at a time; send only the one that should run first",
        "此请求每次只允许一个调用；请只发送应最先执行的那个",
    ),
    "one-input": (
        'this tool takes one argument, "input", with its whole input as text',
        '此工具只接受一个参数 "input"，其值是完整的文本输入',
    ),
    "unconfirmed": ("the call was written in the text, and may only be quoted", "调用写在正文中，可能只是引用"),
    "no-answer": ("it is not one JSON value with no words around it", "它不是一个不带其他文字的 JSON 值"),
    "stray": ("is not a declared field", "不是已声明的字段"),
    "earlier": ("was wrong in an earlier call; keep it right", "在之前的调用中有误；请保持正确"),
    "stalled": ("the reply stopped with no call", "回复在没有调用的情况下结束"),
    "stopped-short": ("the reply announced a call, and made none", "回复预告了调用，但没有发起"),
    "already-run": ("the same call has run since the user last spoke", "自用户上次发言以来，相同的调用已经执行过"),
    "undefined": ("undefined is not a JSON value", "undefined 不是 JSON 值"),
    "syntax": (
        "not valid JSON at character {detail}; write literal values, not expressions",
        "第 {detail} 个字符处不是有效的 JSON；请写出具体的值，不要写表达式",
    ),
    "escapes": (
        "a backslash is ambiguous; write each literal backslash as \\\\",
        "反斜杠有歧义；字面反斜杠请写成 \\\\",
    ),
    "comment": (
        "JSON has no comments (character {detail}); if you mean this call, send it with every value written out, "
        'all text in quotes, and each quote inside a string as \\"',
        "JSON 不支持注释（第 {detail} 个字符）；如果你确实要发起此调用，请写出所有的值，"
        '文本要加引号，字符串内的引号写成 \\"',
    ),
    "lost-backslash": (
        "has a control character where a backslash seems to be meant; write each literal backslash as \\\\, "
        "and a control character that you do mean in the form \\u0008",
        "含有控制字符，但此处似乎应为反斜杠；字面反斜杠请写成 \\\\，确实需要的控制字符请写成 \\u0008 的形式",
    ),
    "half-character": (
        "has a \\u escape that is only half of a character; write the character itself",
        "含有不完整的 \\u 转义；请直接写出该字符",
    ),
    "delimiter": (
        "has a string delimiter of the call's markup in it; send the text alone",
        "其中混入了调用标记的字符串定界符；请只发送文本本身",
    ),
    "nested-arguments": (
        "is not a declared field; if what it holds is meant as the arguments, send that without it",
        "不是已声明的字段；如果其中的内容就是参数，请去掉这一层再发送",
    ),
    "flattened-key": (
        "is not a declared field; write it nested, inside {detail}",
        "不是已声明的字段；请将其嵌套写在 {detail} 之内",
    ),
    "swallowed-field": (
        "holds the call's own markup and the field {detail}; send each field on its own",
        "其中混入了调用标记和字段 {detail}；请分别发送每个字段",
    ),
    "markup-in-key": (
        "has call markup in its name; send each field on its own, under its declared name",
        "字段名中混入了调用标记；请按声明的名称分别发送每个字段",
    ),
    "repeated-key": ("a key appears twice with different values", "同一个键出现两次且取值不同"),
    "several-objects": (
        "several different objects; send one object per call",
        "包含多个不同的对象；每次调用只能有一个对象",
    ),
    "markup": ("the call's markup is malformed", "调用的标记格式有误"),
    "cut-off": (
        "the call was cut off before its end; send it whole, and shorter if you can",
        "调用在结束前被截断；请完整发送，并尽量缩短",
    ),
    "unknown-tool": ("there is no such tool; the tools are: {detail}", "没有这个工具；可用工具：{detail}"),
    "refused": (
        "the provider could not accept the call; send it again as a well-formed tool call",
        "服务方无法接受该调用；请以格式正确的工具调用重新发送",
    ),
    "too-deep": ("nested more than {detail} levels deep", "嵌套超过 {detail} 层"),
    "number-size": (
        "a number is out of range, or longer than {detail} characters",
        "数字超出范围或长于 {detail} 个字符",
    ),
    "too-large": ("larger than {detail}", "超过 {detail}"),
    "too-many-calls": ("the reply has more than {detail} calls", "回复中的调用超过 {detail} 个"),
    "too-costly": ("too costly to check; send shorter or simpler values", "校验开销过大；请发送更短或更简单的值"),
}


def sentence(code: str, language: Language, detail: str = "") -> str:
    text = _SENTENCES[code][language == "zh"]
    return text.replace("{aside}", " ({detail})" if detail else "").replace("{detail}", detail)
