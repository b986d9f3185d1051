"""Finds what, in a tool's definition, leads models to make bad calls."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace

from tool_registry.combined import combined
from tool_registry.lint_severities import SEVERITIES, Severity
from tool_registry.policy import Policy
from tool_registry.schema.document import Schema
from tool_registry.schema.misspellings import meant_by
from tool_registry.schema.positions import Branch, SchemaPosition
from tool_registry.schema.sloppy import left_blank
from tool_registry.soundness import positions_at
from tool_registry.tool import Tool
from tool_registry.values import Path, pointer

_ABBREVIATIONS = frozenset(
    "acct addr amt arr attr btn cat cfg cnt ctx cur curr cust dept desc dest dst dt fn idx len lim loc msg nm num "  # noqa: SIM905
    "obj ord pg prio prod pwd qry qty req res resp src str sz tbl tgt tmp ts txn txt usr val wx".split()
)
_SHORT_WORDS = frozenset(("id", "to", "cc", "on", "at", "by", "ip", "os", "x", "y", "z"))
_NUMERIC_WORDS = frozenset(
    "age amount count days height limit offset page percent price qty quantity size total weight width".split()  # noqa: SIM905
)
_DATE_WORDS = frozenset(("date", "datetime", "birthday", "deadline", "timestamp", "dob"))
_WORD = r"""["'`]?[\w-]+["'`]?"""
_QUOTED = r"""["'`][\w -]{1,40}["'`]"""
_CHOICES = re.compile(
    rf"\b(?:one of|either|(?:allowed|valid|possible|supported) values|options|choices)\b.{{0,80}}?(?:,| or |\|)"
    rf"|{_QUOTED}\s*(?:,|\||/|,? or )\s*{_QUOTED}"
    rf"|[:(]\s*{_WORD}(?:\s*[,|/]\s*{_WORD})*(?:,? or |\s*[|/]\s*){_WORD}\s*[).]?\s*$"
    rf"|\b{_WORD}, {_WORD},? or {_WORD}\.?$|可选值|之一",
    re.I,
)
_EXAMPLE = re.compile(r"e\.g\.|such as|for example|\blike\b|例如", re.I)
_MAX_FIELDS = 2000


@dataclass(frozen=True)
class LintFinding:
    name: str
    path: str
    advice: str

    def shown(self) -> dict[str, str]:
        return asdict(self) | {"severity": self.severity}

    @property
    def severity(self) -> Severity:
        return SEVERITIES.get(self.name, "warning")


@dataclass(frozen=True)
class _Field:
    path: Path
    branches: list[Branch]
    description: str

    @property
    def is_item(self) -> bool:
        return self.path[-1:] == ("*",)

    @property
    def is_abbreviated(self) -> bool:
        return bool(self.path) and not self.is_item and _is_abbreviated(str(self.path[-1]))

    @property
    def words(self) -> list[str]:
        """The words of its name. The tool itself, and a list's item, have none."""
        return _words(str(self.path[-1])) if self.path else []

    @property
    def types(self) -> set[str]:
        return {name for branch in self.branches if branch.stated("type") for name in branch.types} - {"null"}

    @property
    def is_free_text(self) -> bool:
        constrained = any(self.states(keyword) for keyword in ("enum", "const", "format", "pattern"))
        return self.types == {"string"} and not constrained

    def states(self, keyword: str) -> bool:
        return any(branch.stated(keyword) for branch in self.branches)

    def of_type(self, name: str) -> list[Branch]:
        return [branch for branch in self.branches if name in branch.types and (branch.stated("type") or branch.fields)]


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def _is_abbreviated(name: str) -> bool:
    too_short = 0 < len(name) <= 2 and name.isascii() and name.lower() not in _SHORT_WORDS
    return too_short or any(word in _ABBREVIATIONS for word in _words(name))


def _is_thin(description: str) -> bool:
    # Chinese and Japanese have no spaces; two characters are about a word.
    return bool(description) and len(description.split()) + len(re.findall(r"[\u3040-\u9fff]", description)) / 2 < 3


def _is_map(branch: Branch) -> bool:
    return any(
        isinstance(other, dict) for other in branch.stated("additionalProperties") + branch.stated("patternProperties")
    )


def _is_closed(branch: Branch) -> bool:
    return False in branch.stated("additionalProperties") + branch.stated("unevaluatedProperties")


def _declares_required(branch: Branch) -> bool:
    return all(any(name in fields for fields in branch.stated("properties")) for name in branch.required)


def _holds_number(field: _Field) -> bool:
    words = field.words
    return bool(words and words[-1] in _NUMERIC_WORDS) or bool(re.match(r"(the )?number of", field.description, re.I))


def _holds_date(field: _Field) -> bool:
    words = field.words
    named = bool(words) and (words[-1] in _DATE_WORDS or words[0] == "date" or (len(words) > 1 and words[-1] == "at"))
    return named or bool(re.search(r"yyyy-mm|iso[ -]?8601", field.description, re.I))


def _opens_third_level(field: _Field) -> bool:
    return sum(step != "*" for step in field.path) == 2 and any(branch.fields for branch in field.of_type("object"))


_CHECKS: tuple[tuple[str, Callable[[_Field], object], str], ...] = (
    ("abbreviated-name", lambda f: f.is_abbreviated, "Spell the name out: models guess at short forms."),
    (
        "missing-description",
        lambda f: not f.is_item and not f.description,
        "Add a description: it is all that the model knows.",
    ),
    ("thin-description", lambda f: _is_thin(f.description), "Say what it means, in which unit, and when to use it."),
    (
        "no-required",
        lambda f: any(b.fields and not b.stated("required") for b in f.of_type("object")),
        "List the fields that a call needs under `required`; write `required: []` if there are none.",
    ),
    (
        "open-object",
        lambda f: any(b.fields and not _is_closed(b) and not _is_map(b) for b in f.of_type("object")),
        "Set `additionalProperties: false`, or invented keys pass as valid.",
    ),
    (
        "no-properties",
        lambda f: any(not b.fields and not _is_closed(b) and not _is_map(b) for b in f.of_type("object")),
        "Declare the `properties`, or close the object if it has none.",
    ),
    (
        "list-without-items",
        lambda f: any(not b.stated("items") and not b.positions for b in f.of_type("array")),
        "Say under `items` what the list holds.",
    ),
    (
        "list-without-max-items",
        lambda f: any(not b.stated("maxItems") for b in f.of_type("array")),
        "Set `maxItems`, so that a runaway list is refused.",
    ),
    (
        "enum-on-list",
        lambda f: any(b.stated("type") == [["array"]] and b.stated("enum") and not b.types for b in f.branches),
        "Move `enum` under `items`: to other validators, no list satisfies it.",
    ),
    (
        "required-undeclared",
        lambda f: any(b.stated("properties") and not _declares_required(b) for b in f.of_type("object")),
        "`required` names a field that `properties` lacks. Is one of them misspelt?",
    ),
    ("deep-nesting", _opens_third_level, "Flatten this: models misplace fields three or more levels down."),
    (
        "string-or-number",
        lambda f: "string" in f.types and f.types & {"integer", "number"},
        'Choose one type: with both allowed, "3" and 3 both reach the tool.',
    ),
    ("number-as-string", lambda f: f.is_free_text and _holds_number(f), "Use the type `integer` or `number`."),
    ("date-without-format", lambda f: f.is_free_text and _holds_date(f), "Add `format: date` or `format: date-time`."),
    (
        "choices-not-enum",
        lambda f: f.is_free_text and _CHOICES.search(f.description[:500]) and not _EXAMPLE.search(f.description),
        "Move the choices into an `enum`, where they can be checked and repaired.",
    ),
)


def lint(tool: Tool, others: Sequence[Tool] = ()) -> list[LintFinding]:
    """A finding's path is that of the argument: `/address/city`, `/labels/*`, or `/` for the tool itself.

    `others` are the registrations that apply to it by their patterns.
    """
    own = _own_findings(tool)
    for other in others:
        applied = Tool(name=other.name, parameters=tool.parameters or other.parameters, policy=other.policy)
        together = combined([tool, other], "enforce").policy
        found = [*_policy_findings(together), *_rule_findings(applied), *_denial_findings(applied)]
        own += [
            replace(one, advice=f"With the policy of `{other.name}`: {one.advice}") for one in found if one not in own
        ]
    return own


def _own_findings(tool: Tool) -> list[LintFinding]:
    if tool.parameters is None:
        return list(dict.fromkeys([*_policy_findings(tool.policy), *_denial_findings(tool)]))

    findings = []
    if _is_abbreviated(tool.name):
        findings.append(LintFinding("abbreviated-name", "/", "Spell the tool's name out: models guess at short forms."))
    schema = Schema(tool.parameters, literal=True)
    places: dict[int, Path] = {}
    for field in _fields(SchemaPosition.root(schema), tool.description):
        places |= {id(node.body): field.path for branch in field.branches for node in branch.nodes}
        for name, applies, advice in _CHECKS:
            if applies(field):
                findings.append(LintFinding(name, pointer(field.path) or "/", advice))
    for subschema in schema.known:
        place = pointer(places.get(id(subschema.body), ())) or "/"
        for key in left_blank(subschema.written):
            findings.append(LintFinding("blank-keyword", place, f"`{key}` has no value, and so has no effect."))
        for key in subschema.body:
            if meant := meant_by(key):
                advice = f"`{key}` is no keyword, and so has no effect. Is `{meant}` meant?"
                findings.append(LintFinding("misspelt-keyword", place, advice))

    findings += _policy_findings(tool.policy)
    findings += _rule_findings(tool)
    findings += _denial_findings(tool)
    return list(dict.fromkeys(findings))


def _policy_findings(policy: Policy) -> Iterator[LintFinding]:
    for name, field in policy.fields.items():
        path = tuple(name.split("."))
        if policy.is_critical(path) and (field.key_aliases or field.value_aliases or field.default_expr):
            advice = "Aliases and defaults never apply to a critical field; such calls are re-prompted."
            yield LintFinding("policy-on-critical", pointer(path), advice)


def _rule_findings(tool: Tool) -> Iterator[LintFinding]:
    if not tool.policy.rules:
        return
    root = SchemaPosition.root(Schema(tool.parameters, literal=True))
    advice = "A rule uses this field as a number, but it may be a string, which is none. Wrap it in `double()`."
    for rule in tool.policy.rules:
        for comparison in rule.expression.comparisons:
            own = _types_at(comparison.field, root)
            others = _types_at(comparison.other_field, root) if comparison.other_field else set()
            if "string" in own and (comparison.is_with_number or (own | others) & {"integer", "number"}):
                yield LintFinding("rule-on-string", pointer(comparison.field), advice)


def _denial_findings(tool: Tool) -> Iterator[LintFinding]:
    """With a schema, a misspelt field is refused outright. With none, it can't be told from a right one."""
    root = SchemaPosition.root(Schema(tool.parameters, literal=True))
    for rule in tool.policy.rules:
        for steps in rule.expression.untested_fields if rule.on_fail == "deny" else ():
            if _is_required(steps, root):
                continue
            advice = (
                f"A deny rule reads `args.{'.'.join(steps)}`, and no registered schema requires it. If it is misspelt "
                "or absent, the call is denied. Register `parameters`, or test for the field with `has()`."
            )
            yield LintFinding("deny-on-absent", pointer(steps), advice)


def _is_required(steps: tuple[str, ...], root: SchemaPosition) -> bool:
    for depth, step in enumerate(steps):
        holders = [branch for position in positions_at(root, steps[:depth]) for branch in position.branches()]
        if not holders or not all(step in branch.required for branch in holders):
            return False
    return True


def _types_at(steps: tuple[str, ...], root: SchemaPosition) -> set[str]:
    branches = [branch for position in positions_at(root, steps) for branch in position.branches()]
    return _Field(steps, branches, "").types


def _fields(root: SchemaPosition, description: str) -> Iterator[_Field]:
    waiting: list[tuple[Path, SchemaPosition]] = [((), root)]
    seen: set[SchemaPosition] = set()
    while waiting and len(seen) < _MAX_FIELDS:
        path, position = waiting.pop(0)
        branches = position.branches()
        text = _description(branches) if path else description
        yield _Field(path, branches, text.strip())
        for branch in branches:
            inner = _children(branch)
            # A definition that several fields share, or that holds itself, is reported once.
            waiting += [((*path, step), child) for step, child in inner if child not in seen]
            seen.update(child for _, child in inner if child.nodes)


def _description(branches: list[Branch]) -> str:
    stated = (text for branch in branches for text in branch.stated("description") if isinstance(text, str))
    return next(stated, "")


def _children(branch: Branch) -> list[tuple[str, SchemaPosition]]:
    children = [(name, branch.child(name)) for fields in branch.stated("properties") for name in fields]
    if branch.describes_list:
        children.append(("*", branch.item(0)))
    return children
