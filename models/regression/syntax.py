"""Read a model formula such as `y ~ x * group + log(z)`.

Formulaic would run a function's text as Python. So it is shown only operators and stand-in names,
and each function goes to the arithmetic of `models.formula`, which runs nothing.
"""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

from bayescheck.models import formula
from bayescheck.models.errors import InputError

MOST_COEFFICIENTS = 200

_MOST_TERMS = 5_000
"""Before like terms are collected."""
_LONGEST = 10_000
_WORD = re.compile(
    r"`(?P<quoted>[^`]+)`|(?P<label>'[^']*'|\"[^\"]*\")|(?<![\w.])(?P<number>[\d.]+(e[+-]?\d+)?)(?![\w.])"
    r"|(?P<function>[\w.]+\s*\(|baseline\s*=(?!=)|\b(and|or)\b)|(?P<name>([^\W²]|\.)+)"
)


@dataclass(frozen=True)
class Variable:
    """A column, or a function of columns."""

    name: str
    tree: ast.expr
    """Its names are `column_0` and so on."""
    is_factor: bool = False
    """It was written in C(), so its numbers are labels."""
    baseline: str | None = None

    @property
    def column(self) -> str | None:
        """The key of its values among the rows, if it is no function."""
        if not isinstance(self.tree, ast.Name):
            return None
        return self.tree.id.replace("column", "label") if self.is_factor else self.tree.id

    @property
    def keys(self) -> list[str]:
        return [self.column] if self.column else sorted(formula.free_names(self.tree))


@dataclass(frozen=True)
class Formula:
    text: str
    response: Variable
    variables: tuple[Variable, ...]
    terms: tuple[tuple[int, ...], ...]
    """Each is a product of variables. The intercept is the empty one."""
    columns: tuple[str, ...]
    """Their names in the table."""

    @classmethod
    def parse(cls, text: str) -> Self:
        if not isinstance(text, str) or len(text) > _LONGEST:
            raise InputError(f"A formula is text of at most {_LONGEST:,} characters.")
        words = _Words()
        left, *right = _WORD.sub(words.stand_in, text).split("~")
        if len(right) != 1 or not left.strip() or not right[0].strip():
            raise InputError(f"Write the formula as in 'y ~ x + group', not as {text[:80]!r}.")
        try:
            response = words.variable(_tree(_tidied(left)))
            operators, variables = _outline(_tidied(right[0]), words)
        except InputError as error:
            raise InputError(f"In the formula: {words.restored(str(error))}") from None
        if response.is_factor or response.name in (one.name for one in variables):
            raise InputError(f"The response, {response.name}, cannot be a predictor or a factor.")
        terms = _terms(operators, text)
        used = sorted({i for term in terms for i in term})
        terms = tuple(tuple(map(used.index, term)) for term in terms)
        return cls(text, response, tuple(variables[i] for i in used), terms, tuple(words.columns))

    @property
    def predictors(self) -> list[str]:
        """The keys of the rows that the terms need."""
        return list(dict.fromkeys(key for variable in self.variables for key in variable.keys))

    def name_of(self, key: str) -> str:
        """The table's name for a key of the rows."""
        return self.columns[int(key.rpartition("_")[2])]


class _Words:
    """Columns and labels may be spelt anyhow, so plain names stand in for them."""

    def __init__(self) -> None:
        self.columns: list[str] = []
        self.labels: list[str] = []

    def stand_in(self, word: re.Match[str]) -> str:
        if word["label"]:
            self.labels.append(word[0][1:-1])
            return f"text_{len(self.labels) - 1}"
        if word[0] == ".":
            raise InputError("A formula cannot have a '.' for every other column. Name each one.")
        if (name := word["quoted"] or word["name"]) is None:
            return word[0]
        if name not in self.columns:
            self.columns.append(name)
        return f"column_{self.columns.index(name)}"

    def restored(self, text: str) -> str:
        text = re.sub(r"\btext_(\d+)", lambda found: repr(self.labels[int(found[1])]), text)
        return re.sub(r"\bcolumn_(\d+)", lambda found: self.columns[int(found[1])], text)

    def variable(self, tree: ast.expr) -> Variable:
        name = self.restored(formula.shown(tree))
        match tree:
            case ast.Call(ast.Name("C"), [ast.Name() as column, *others], keywords):
                given = [*others, *(keyword.value for keyword in keywords)]
                if len(given) > 1 or not all(isinstance(x, ast.Name | ast.Constant) for x in given):
                    raise InputError("C takes a column, and perhaps its baseline: C(group, 'b').")
                baselines = (self._label(x) for x in given)
                return replace(
                    self.variable(column), is_factor=True, baseline=next(baselines, None)
                )
            case ast.Call(ast.Name("offset")):
                raise InputError("offset() is not a function here. For counts, use --exposure.")
            case ast.Call(ast.Name("I"), [inner], []):
                tree = ast.UnaryOp(ast.UAdd(), inner)
        names = formula.free_names(tree)
        if not names or not all(one.startswith("column_") for one in names):
            raise InputError(f"{name} must be a function of numeric columns.")
        return Variable(name, tree)

    def _label(self, node: ast.expr) -> str:
        text = ast.unparse(node)
        return self.labels[int(text[5:])] if text.startswith("text_") else self.restored(text)


def _tidied(text: str) -> str:
    """With ASCII operators alone, and `@` for `:`, which Python's parser lacks."""
    if "|" in text:
        raise InputError("group effects, as in (1 | group), are for check_model or smooth.")
    text = text.replace("{", "I(").replace("}", ")").replace("^", "**").replace("²", "**2")
    if odd := re.search(r"[^\w\s.,:()*/+<>=!-]", text, re.ASCII):
        raise InputError(f"{odd[0]!r} has no meaning. Put a column's name in backticks, as `a b`.")
    return " ".join(text.replace(":", "@").split())


def _tree(text: str) -> ast.expr:
    """A long sum is no deeper for being long, so it is not held to the usual depth."""
    try:
        return ast.parse(text, mode="eval").body
    except SyntaxError, RecursionError, MemoryError:
        raise InputError(
            f"cannot read {text.replace('@', ':')[:200]!r}. Check the brackets, and put a column's "
            "name in backticks if it has spaces."
        ) from None


def _outline(text: str, words: _Words) -> tuple[str, list[Variable]]:
    """The right-hand side with v0, v1 and so on for its variables; and those."""
    tree = _tree(text)
    if len(re.findall(r"[-+*/@]", text)) > 3 * MOST_COEFFICIENTS or _most_terms(tree) > _MOST_TERMS:
        raise InputError(f"it has too many terms. The limit is {MOST_COEFFICIENTS} coefficients.")
    found: dict[tuple[str, bool], Variable] = {}
    pieces, done = [], 0
    for node in _leaves(tree):
        one = words.variable(formula.parse_tree(text[node.col_offset : node.end_col_offset]))
        found.setdefault(key := (one.name, one.is_factor), one)
        pieces += [text[done : node.col_offset], f"v{list(found).index(key)}"]
        done = node.end_col_offset or 0
    return "".join([*pieces, text[done:]]).replace("@", ":"), list(found.values())


def _leaves(tree: ast.expr) -> Iterator[ast.expr]:
    """From left to right."""
    match tree:
        case ast.BinOp(ast.Name() | ast.Call() as base, ast.Pow(), power):
            written = f"{formula.shown(base)}^{formula.shown(power)}"
            raise InputError(f"{written} would cross a term with itself. Write I({written}).")
        case ast.BinOp(left, _, right):
            yield from (*_leaves(left), *_leaves(right))
        case ast.UnaryOp(_, operand):
            yield from _leaves(operand)
        case ast.Name() | ast.Call():
            yield tree
        case ast.Constant():
            pass
        case _:
            raise InputError(f"{formula.shown(tree)} is no term. Put arithmetic in I().")


def _most_terms(tree: ast.expr) -> int:
    match tree:
        case ast.BinOp(left, ast.Pow(), ast.Constant(int() as power)):
            return int(_most_terms(left) ** min(power, 20) + power)
        case ast.BinOp(left, op, right):
            one, other = _most_terms(left), _most_terms(right)
            return one + other + one * other * isinstance(op, ast.Mult | ast.MatMult)
        case ast.UnaryOp(_, operand):
            return _most_terms(operand)
    return 1


def _terms(operators: str, text: str) -> tuple[tuple[int, ...], ...]:
    import formulaic

    unreadable = InputError(f"Cannot read the terms of {text[:80]!r}. Put arithmetic in I().")
    try:
        parsed: Any = formulaic.Formula(operators)
    except formulaic.errors.FormulaicError:
        raise unreadable from None
    terms = [[factor.expr for factor in term.factors if factor.expr != "1"] for term in parsed]
    if not all(name.startswith("v") for term in terms for name in term):
        raise unreadable
    if not terms:
        raise InputError(f"The formula {text[:80]!r} has no terms.")
    return tuple(tuple(int(name[1:]) for name in term) for term in terms)
