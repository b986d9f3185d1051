"""Parses CEL into the nodes of `tree`."""

import re
from functools import cache
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput, v_args

from tool_registry.cel import tree
from tool_registry.cel.times import GETTERS
from tool_registry.cel.tree import Term

_GRAMMAR = r"""
?expression: either | either "?" either ":" expression -> choice
?either: both | either "||" both
?both: relation | both "&&" relation
!?relation: sum | relation ("<" | "<=" | ">" | ">=" | "==" | "!=" | "in") sum -> infix
!?sum: product | sum ("+" | "-") product -> infix
!?product: unary | product ("*" | "/" | "%") unary -> infix
?unary: member | "!" unary -> inverse | "-" unary -> negative
?member: primary
    | member "." NAME -> field
    | member "." NAME "(" terms ")" -> method
    | member "[" expression "]" -> index
?primary: "(" expression ")"
    | "."? NAME -> name
    | "."? NAME "(" terms ")" -> function
    | "[" terms ","? "]" -> list_of
    | "{" entries ","? "}" -> map_of
    | INTEGER -> integer
    | DOUBLE -> double
    | TEXT -> text
terms: | expression | terms "," expression -> more_terms
entries: | expression ":" expression | entries "," expression ":" expression -> more_terms

NAME: /[A-Za-z_][A-Za-z0-9_]*/
INTEGER: /(0[xX][0-9a-fA-F]+|[0-9]+)[uU]?/
DOUBLE.2: /[0-9]*\.[0-9]+([eE][-+]?[0-9]+)?|[0-9]+[eE][-+]?[0-9]+/
TEXT.2: /[bB]?[rR]("{3}[\s\S]*?"{3}|'{3}[\s\S]*?'{3}|"[^"\r\n]*"|'[^'\r\n]*')/
    | /[bB]?("{3}(\\.|[^\\])*?"{3}|'{3}(\\.|[^\\])*?'{3}|"(\\.|[^"\\\r\n])*"|'(\\.|[^'\\\r\n])*')/
%ignore /\s+|\/\/[^\n]*/
"""

_CONSTANTS = {"true": True, "false": False, "null": None}
_QUOTED = re.compile(r"""([bBrR]*)("{3}|'{3}|"|')(.*)\2""", re.S)
_ESCAPE = re.compile(r"\\([xX][0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|[0-3][0-7]{2}|.)")
_ESCAPED = dict(zip("abfnrtv\\?\"'`", "\a\b\f\n\r\t\v\\?\"'`", strict=True))


def parse(source: str) -> Term:
    """Raises ValueError for a source that is not CEL."""
    try:
        return _parser().parse(source)  # type: ignore[return-value]
    except UnexpectedInput as error:
        raise ValueError(f"does not compile: syntax error at column {error.column}") from None


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, start="expression", parser="lalr", transformer=_Builder())


@v_args(inline=True)
class _Builder(Transformer[Token, Term]):
    """One method for each named rule of the grammar."""

    def choice(self, condition: Term, if_true: Term, if_false: Term) -> Term:
        return tree.Choice(condition, if_true, if_false)

    def either(self, left: Term, right: Term) -> Term:
        return tree.Logic(True, left, right)

    def both(self, left: Term, right: Term) -> Term:
        return tree.Logic(False, left, right)

    def infix(self, left: Term, sign: Token, right: Term) -> Term:
        return tree.Call(str(sign), left, right)

    def inverse(self, operand: Term) -> Term:
        return tree.Not(operand)

    def negative(self, operand: Term) -> Term:
        return tree.Call("unary -", operand)

    def field(self, holder: Term, name: Token) -> Term:
        return tree.Lookup(holder, tree.Constant(str(name)))

    def index(self, holder: Term, key: Term) -> Term:
        return tree.Lookup(holder, key)

    def name(self, name: Token) -> Term:
        if name in _CONSTANTS:
            return tree.Constant(_CONSTANTS[name])
        return tree.Variable(str(name))

    def method(self, receiver: Term, name: Token, operands: list[Term]) -> Term:
        if name not in tree.LOOPS:
            return self.function(name, [receiver, *operands])
        is_filtering_map = name == "map" and len(operands) == 3
        if not (len(operands) == 2 or is_filtering_map) or not isinstance(operands[0], tree.Variable):
            raise ValueError(f"does not compile: {name} takes a variable and an expression")
        if is_filtering_map:
            receiver = tree.Filter(receiver, operands[0].name, operands[1])
        return tree.LOOPS[name](receiver, operands[0].name, operands[-1])

    def function(self, name: Token, operands: list[Term]) -> Term:
        if name == "timestamp" or name in GETTERS:
            return tree.Call(str(name), tree.Variable(tree.ZONE), *operands)
        if name != "has":
            return tree.Call(str(name), *operands)
        if len(operands) != 1 or not isinstance(operands[0], tree.Lookup):
            raise ValueError("does not compile: has takes a field, as in has(args.name)")
        return tree.Has(operands[0])

    def list_of(self, items: list[Term]) -> Term:
        return tree.Call("[]", *items)

    def map_of(self, keys_and_values: list[Term]) -> Term:
        return tree.Call("{}", *keys_and_values)

    def terms(self, *first: Term) -> list[Term]:
        return list(first)

    entries = terms

    def more_terms(self, earlier: list[Term], *more: Term) -> list[Term]:
        if not earlier:
            raise ValueError("does not compile: a comma with nothing before it")
        return [*earlier, *more]

    def integer(self, token: Token) -> Term:
        digits = token.lower().removesuffix("u")
        return tree.Constant(int(digits, 16 if "x" in digits else 10))

    def double(self, token: Token) -> Term:
        return tree.Constant(float(token))

    def text(self, token: Token) -> Term:
        return tree.Constant(_unquoted(token))


def _unquoted(literal: str) -> Any:
    prefix, _, text = _QUOTED.findall(literal)[0]
    is_bytes = "b" in prefix.lower()
    if is_bytes:
        # One character for each byte, which is what an escape stands for here.
        text = text.encode().decode("latin-1")
    if "r" not in prefix.lower():
        text = _ESCAPE.sub(_unescaped, text)
    return text.encode("latin-1") if is_bytes else text


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1]
    if code in _ESCAPED:
        return _ESCAPED[code]
    if len(code) == 1:
        raise ValueError(f"does not compile: unknown escape \\{code}; write a pattern as r'...'")
    if code.isdigit():
        return chr(int(code, 8))
    return chr(int(code[1:], 16))
