"""Reads a rule's function, and all that it calls, as code that numba can compile.

Whatever depends only on `self` and on globals is worked out here, and becomes a field of the record
`CONSTANTS`. So new values of the options need no new compiling. A task or a PE becomes a pair of
records: the facts that change, and the fixed ones.
"""

import ast
import builtins
import inspect
import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from copy import copy
from functools import cached_property, lru_cache
from numbers import Real
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from soc_sim.scheduling.rules import facts
from soc_sim.scheduling.rules.source import UNKNOWN, definition_of, evaluate, place_in, scope_of

CONSTANTS = "_constants"
# The compiled engine defines these names, so that each behaves as it does in Python.
PRODUCT, POWER, HEED_INTERRUPT = "_product", "_power", "_heed_interrupt"
FITTING, NUMBER = "_fitting", "_number"

_BUILTINS = "abs bool enumerate float int len max min pow range round sum zip"
_NEW_ARRAYS = "zeros ones empty full array arange copy zeros_like ones_like full_like"
_LONGEST_TUPLE = 100
_OF_CONSTANTS = (
    *(ast.Constant, ast.Attribute, ast.Subscript, ast.Slice, ast.Tuple, ast.List),
    *(ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp),
    *(ast.operator, ast.unaryop, ast.boolop, ast.cmpop, ast.Load),
)
_UNDERSTOOD = (
    *_OF_CONSTANTS,
    *(ast.Name, ast.Store, ast.Call, ast.keyword, ast.NamedExpr, ast.comprehension, ast.Expr),
    *(ast.ListComp, ast.Assign, ast.AnnAssign, ast.AugAssign, ast.If, ast.For),
    *(ast.While, ast.Return, ast.Break, ast.Continue, ast.Pass, ast.Raise, ast.Assert),
)
_Lookup = tuple[Any, ast.expr]
"""An expression, with the helper that it stands in, or None for the function itself."""


class Translation:
    def __init__(self, function: Callable[..., Any], in_ticks: bool) -> None:
        self.in_ticks = in_ticks
        self.definitions: list[tuple[str, ast.FunctionDef]] = []
        """With the file of each. The function itself is the last."""
        self.constants: list[np.ndarray] = []
        self.library: dict[str, Any] = {}
        self.reads: dict[str, str] = {}
        """The attributes that it reads of its arguments, and where it first does."""
        self.may_read_all = False
        """Whether its arguments go to code that cannot be read."""
        self.problem = ""
        """Where and why it cannot be compiled."""
        self.has_source = True
        self.formula: list[ast.expr] = []
        """The terms that it adds up, if it is a single line of arithmetic that cannot fail."""
        self.looked_up: dict[_Lookup, object] = {}
        """The kind of value that each expression of `self` and globals had."""
        self.hoisted: list[_Lookup] = []
        """Those that `constants` are the values of."""
        self._names: dict[Any, str] = {}
        self.name_of(function)

    @cached_property
    def _identity(self) -> tuple[object, ...]:
        text = [(file, ast.dump(each), each.lineno) for file, each in self.definitions]
        return self.in_ticks, *text

    def __hash__(self) -> int:
        return hash(self._identity)

    def __eq__(self, other: object) -> bool:
        """Whether they give the same machine code, for constants of the same types."""
        return isinstance(other, Translation) and self._identity == other._identity

    def refuse(self, where: str, problem: str) -> None:
        self.problem = self.problem or f"{where}: {problem}"

    def name_of(self, function: Any) -> str:
        """Translates it on first use. The name is empty while that goes on."""
        function = getattr(function, "py_func", function)
        if function in self._names:
            return self._names[function]
        code = getattr(function, "__code__", None)
        node = code and definition_of(function)
        if not (code and node):
            where = place_in(code.co_filename, code.co_firstlineno) if code else repr(function)
            self.has_source &= bool(self.problem)
            self.refuse(where, "its source is not in a file, or has changed since it was imported")
            self.may_read_all = True
            return "unreadable"
        reader = _FunctionReader(self, function, node, is_helper=bool(self._names))
        self._names[function] = ""
        definition = reader.definition()
        definition.name = self._names[function] = f"_function{len(self.definitions)}"
        self.definitions.append((code.co_filename, ast.fix_missing_locations(definition)))
        self.formula = reader.terms() if len(self.definitions) == 1 else []
        return definition.name


def translated(function: Any, in_ticks: bool) -> Translation:
    """An earlier one serves if only numbers differ, since a short run takes no longer than this."""
    code = getattr(function, "__code__", None)
    earlier = _earlier(code, code and code.co_filename, in_ticks)
    for known in earlier:
        scopes = {helper: scope_of(helper or function) for helper in dict(known.looked_up.keys())}
        values = {
            (helper, node): evaluate(node, helper or function, scopes[helper])
            for helper, node in known.looked_up
        }
        if all(_kind(value) == known.looked_up[each] for each, value in values.items()):
            renewed = copy(known)
            renewed.constants = [np.asarray(values[each]) for each in known.hoisted]
            return renewed
    new = Translation(function, in_ticks)
    if not (new.problem or any(map(inspect.ismethod, list(new._names)[1:]))):
        # Its copies then share the text that identifies it.
        hash(new)
        earlier[:] = [new]
    return new


@lru_cache(maxsize=256)
def _earlier(code: CodeType | None, file: str | None, in_ticks: bool) -> list[Translation]:
    return []


def _kind(value: Any) -> object:
    """All of a value that the translation depends on."""
    if isinstance(value, int | float):
        return np.asarray(value).dtype, value == 0, abs(value) < math.inf
    if isinstance(value, list | tuple | np.ndarray):
        with suppress(ValueError):
            if (array := np.asarray(value)).dtype.kind == "f":
                return type(value), array.shape
    is_lasting = value is UNKNOWN or isinstance(value, BuiltinFunctionType | FunctionType | type)
    return value if is_lasting else object()


def _name(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def _call(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(_name(name), list(arguments), [])


def _constant(field: str) -> ast.expr:
    return ast.Attribute(_name(CONSTANTS), field, ast.Load())


def _tuple_of(array: ast.expr, shape: tuple[int, ...]) -> ast.expr:
    """A list adds, compares and counts as true as a tuple does, and unlike an array."""
    if not shape:
        return array
    rows = (ast.Subscript(array, ast.Constant(n), ast.Load()) for n in range(shape[0]))
    return ast.Tuple([_tuple_of(row, shape[1:]) for row in rows], ast.Load())


def _failure() -> ast.stmt:
    """Python then runs the function again, for the real exception."""
    return ast.Raise(_name("ValueError"), None)


class _FunctionReader(ast.NodeTransformer):
    """It goes on after a problem, so that SimPy learns which facts are read."""

    def __init__(
        self, whole: Translation, function: Any, node: ast.FunctionDef | ast.Lambda, is_helper: bool
    ):
        self._whole, self._function, self._node = whole, function, node
        self._helper = function if is_helper else None
        code = function.__code__
        self._parameters = list(code.co_varnames[inspect.ismethod(function) : code.co_argcount])
        self._scope = scope_of(function)
        self._locals = {*self._parameters, *code.co_varnames[code.co_argcount :]}
        self._locals |= set(code.co_cellvars) - self._scope.keys()
        self._surely_set = set(self._parameters)
        self._made_here: set[str] = set()
        """The arrays that it may change."""
        if isinstance(node, ast.Lambda):
            self._body: list[ast.stmt] = [ast.copy_location(ast.Return(node.body), node)]
        else:
            self._body = node.body[ast.get_docstring(node) is not None :]

    def definition(self) -> ast.FunctionDef:
        given, defaults = self._node.args, self._function.__defaults__ or ()
        if given.vararg or given.kwarg or given.kwonlyargs:
            self._refuse(self._node, "a function's parameters must be plain ones, without a *")
            self._whole.may_read_all = True
        names = ", ".join([CONSTANTS, *self._parameters])
        definition: Any = ast.parse(f"def function({names}): pass").body[0]
        if all(isinstance(value, int | float) for value in defaults):
            definition.args.defaults = [ast.Constant(value + 0) for value in defaults]
        else:
            self._refuse(self._node, "the defaults of its parameters must be numbers")
        definition.body = self._block(self._body) or [ast.Pass()]
        return ast.copy_location(definition, self._node)

    def terms(self) -> list[ast.expr]:
        only = self._body[0] if len(self._body) == 1 else None
        if isinstance(only, ast.Return) and only.value and self._is_arithmetic(only.value):
            return _terms(only.value)
        return []

    def _is_arithmetic(self, node: ast.expr) -> bool:
        if (value := self._value(node)) is not UNKNOWN:
            return isinstance(value, Real) and math.isfinite(value)
        match node:
            case ast.Attribute(value=ast.Name()):
                return True
            case ast.UnaryOp(op=ast.USub()):
                return self._is_arithmetic(node.operand)
            case ast.BinOp(op=ast.Div()):
                divisor = self._value(node.right)
                is_safe = isinstance(divisor, Real) and divisor != 0
                return is_safe and self._is_arithmetic(node.left)
            case ast.BinOp(op=ast.Add() | ast.Sub() | ast.Mult()):
                return self._is_arithmetic(node.left) and self._is_arithmetic(node.right)
        return False

    def _refuse(self, node: Any, problem: str) -> None:
        self._whole.refuse(self._where(node), problem)

    def _where(self, node: Any) -> str:
        return place_in(self._function.__code__.co_filename, node.lineno)

    def _is_constant(self, node: ast.AST) -> bool:
        match node:
            case ast.Name():
                return node.id not in self._locals
            case ast.Call(func=ast.Name("super"), args=[]):
                return True
        children = ast.iter_child_nodes(node)
        return isinstance(node, _OF_CONSTANTS) and all(map(self._is_constant, children))

    def _value(self, node: ast.expr) -> Any:
        if not self._is_constant(node):
            return UNKNOWN
        value = evaluate(node, self._function, self._scope)
        self._whole.looked_up[self._helper, node] = _kind(value)
        return value

    def _hoisted(self, node: ast.expr, indices: int = 0) -> ast.expr | None:
        """Its place in `CONSTANTS`, if it is constant. It is about to be indexed so often."""
        if isinstance(node, ast.Slice) or (value := self._value(node)) is UNKNOWN:
            return None
        is_sequence = isinstance(value, list | tuple)
        is_written_out = any(isinstance(part, ast.List | ast.Tuple) for part in ast.walk(node))
        if is_sequence and is_written_out and not indices:
            return None
        try:
            array = np.asarray(value)
        except ValueError:
            array = np.asarray(None)
        as_tuple = is_sequence and indices < array.ndim
        if as_tuple and not array.size:
            return ast.Tuple([], ast.Load())
        if array.dtype.kind not in "bif" or not array.size:
            self._refuse(node, f"{ast.unparse(node)} is neither a number nor an array of numbers")
        elif as_tuple and array.size > _LONGEST_TUPLE:
            self._refuse(node, f"{ast.unparse(node)} is a long list; make it a NumPy array")
        else:
            self._whole.constants.append(array)
            self._whole.hoisted.append((self._helper, node))
            field = _constant(f"value{len(self._whole.constants) - 1}")
            return ast.copy_location(_tuple_of(field, array.shape) if as_tuple else field, node)
        return node

    def visit(self, node: Any) -> Any:
        if isinstance(node, ast.Constant) and isinstance(node.value, int | float):
            return node
        if isinstance(node, ast.expr) and (field := self._hoisted(node)):
            return field
        shifts = isinstance(getattr(node, "op", None), ast.LShift | ast.Invert)
        if shifts or not isinstance(node, _UNDERSTOOD):
            if hasattr(node, "lineno"):
                self._refuse(node, f"'{ast.unparse(node).splitlines()[0]}' cannot be compiled")
            self._whole.may_read_all |= isinstance(node, ast.Match | ast.Import | ast.ImportFrom)
        result = super().visit(node)
        return ast.copy_location(result, node) if hasattr(node, "lineno") else result

    def generic_visit(self, node: ast.AST) -> Any:
        """On a copy, since the parsed source is shared."""
        node = copy(node)
        for field, value in ast.iter_fields(node):
            setattr(node, field, list(value) if isinstance(value, list) else value)
        return super().generic_visit(node)

    def _block(self, statements: Iterable[ast.stmt]) -> list[ast.stmt]:
        return list(map(self.visit, statements))

    def _indexed(self, node: ast.expr, indices: int) -> ast.expr:
        """A list that is only indexed down to a number can stay an array, which is faster."""
        if field := self._hoisted(node, indices):
            return field
        if isinstance(node, ast.Subscript) and not isinstance(node.slice, ast.Slice):
            inner = self._indexed(node.value, indices + 1)
            return ast.Subscript(inner, self.visit(node.slice), ast.Load())
        return self.visit(node)

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if isinstance(node.ctx, ast.Store):
            self._surely_set.add(node.id)
        elif node.id not in self._surely_set:
            self._refuse(node, f"{node.id} may have no value here")
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        if not isinstance(node.ctx, ast.Load):
            self._refuse(node, f"it changes {ast.unparse(node)}, and compiled code keeps no state")
        elif self._is_constant(node):
            self._refuse(node, f"{ast.unparse(node)} is a property, or has no value yet")
        name, owner = node.attr, self.visit(node.value)
        if name in facts.OF_ARRAYS:
            return ast.Attribute(owner, name, node.ctx)
        self._whole.reads.setdefault(name, self._where(node))
        record = ast.Subscript(owner, ast.Constant(int(name not in facts.CHANGING)), ast.Load())
        value = ast.Attribute(record, name, ast.Load())
        if name in facts.CHANGING and name in facts.TIMES and not self._whole.in_ticks:
            scaled = ast.BinOp(value, ast.Mult(), _constant("coarser"))
            return ast.BinOp(scaled, ast.Div(), _constant("finer"))
        return value

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        if not isinstance(node.ctx, ast.Load) and ast.unparse(node.value) not in self._made_here:
            problem = f"it changes {ast.unparse(node.value)}, and compiled code keeps no state"
            self._refuse(node, problem)
        is_slice = isinstance(node.slice, ast.Slice)
        container = self.visit(node.value) if is_slice else self._indexed(node.value, 1)
        return ast.Subscript(container, self.visit(node.slice), node.ctx)

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        return self._operation(self.visit(node.left), node.op, self.visit(node.right))

    def _operation(self, left: ast.expr, op: ast.operator, right: ast.expr) -> ast.expr:
        if isinstance(op, ast.Mult | ast.Pow):
            return _call(PRODUCT if isinstance(op, ast.Mult) else POWER, left, right)
        return ast.BinOp(left, op, right)

    def visit_Call(self, node: ast.Call) -> ast.expr:
        callee, whole = self._value(node.func), self._whole
        arguments, keywords = (
            list(map(self._argument, node.args)),
            list(map(self.visit, node.keywords)),
        )
        name = str(getattr(callee, "__name__", ""))
        if callee is UNKNOWN and isinstance(node.func, ast.Attribute):
            owner = self.visit(node.func.value)
            if node.func.attr in ("sum", "min", "max", "mean", "argmin", "argmax"):
                return ast.Call(
                    ast.Attribute(owner, node.func.attr, ast.Load()), arguments, keywords
                )
        elif home := _home_of(callee, name):
            alias = f"_{home.__name__}_{name}"
            whole.library[alias] = callee
            is_plain = not keywords and (callee is not round or len(arguments) == 1)
            if is_plain or callee not in (min, max, round):
                return ast.Call(_name(alias), arguments, keywords)
        elif _is_users_own(callee):
            if not (alias := whole.name_of(callee)):
                self._refuse(node, f"{name} calls itself")
            return ast.Call(_name(alias), [_name(CONSTANTS), *arguments], keywords)
        self._refuse(node, f"the call of {ast.unparse(node.func)} cannot be compiled")
        whole.may_read_all |= any(map(self._hands_over, [*node.args, *node.keywords]))
        return node

    def _argument(self, node: ast.expr) -> ast.expr:
        if isinstance(node, ast.GeneratorExp):
            return self.visit(ast.copy_location(ast.ListComp(node.elt, node.generators), node))
        return self.visit(node)

    def _hands_over(self, node: ast.AST) -> bool:
        """Whether it holds a variable as a whole, and not just one of its attributes."""
        if isinstance(node, ast.Name):
            return node.id in self._locals
        is_fact = isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name)
        return not is_fact and any(map(self._hands_over, ast.iter_child_nodes(node)))

    def visit_ListComp(self, node: ast.ListComp) -> ast.expr:
        before = set(self._surely_set)
        targets = [name for each in node.generators for name in ast.walk(each.target)]
        self._locals |= {name.id for name in targets if isinstance(name, ast.Name)}
        generators = list(map(self.visit, node.generators))
        result = ast.ListComp(self.visit(node.elt), generators)
        self._surely_set = before
        return result

    def visit_Assign(self, node: ast.Assign | ast.AnnAssign) -> ast.stmt:
        if not node.value:
            return ast.Pass()
        value = self.visit(node.value)
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        names = set(map(ast.unparse, targets))
        is_new = isinstance(node.value, ast.List | ast.ListComp | ast.BinOp)
        if isinstance(node.value, ast.Call):
            is_new = any(
                self._value(node.value.func) is getattr(np, n) for n in _NEW_ARRAYS.split()
            )
        self._made_here = self._made_here | names if is_new else self._made_here - names
        return self._assignment(targets, value)

    def _assignment(self, targets: Sequence[ast.expr], value: ast.expr) -> ast.stmt:
        stored = [ast.NodeTransformer.visit(self, target) for target in targets]
        if isinstance(stored[0], ast.Subscript) and len(stored) == 1:
            value = _call(FITTING, stored[0].value, value)
        elif any(isinstance(part, ast.Subscript) for each in stored for part in ast.walk(each)):
            self._refuse(targets[0], "a list's entries must be set one at a time")
        return ast.Assign(stored, value)

    visit_AnnAssign = visit_Assign

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt:
        read: Any = copy(node.target)
        read.ctx = ast.Load()
        old = _call(NUMBER, self.visit(read))
        return self._assignment(
            [node.target], self._operation(old, node.op, self.visit(node.value))
        )

    def visit_If(self, node: ast.If) -> ast.stmt:
        test, before, ends, blocks = self.visit(node.test), self._surely_set, [], []
        for block in (node.body, node.orelse):
            self._surely_set = set(before)
            blocks.append(self._block(block))
            leaves = ast.Return | ast.Raise | ast.Break | ast.Continue
            if not (block and isinstance(block[-1], leaves)):
                ends.append(self._surely_set)
        self._surely_set = set.intersection(*ends) if ends else before
        return ast.If(test, *blocks)

    def visit_For(self, node: ast.For | ast.While) -> ast.stmt:
        before = set(self._surely_set)
        # Only these can go on for ever, and asking costs more than a short loop's own work.
        may_be_long = isinstance(node, ast.While) or "range" in ast.unparse(node.iter)
        loop = self.generic_visit(node)
        if may_be_long:
            loop.body.insert(0, ast.Expr(_call(HEED_INTERRUPT)))
        self._surely_set = before
        return loop

    visit_While = visit_For

    def visit_Raise(self, node: ast.Raise) -> ast.stmt:
        self._note_reads(node)
        return _failure()

    def visit_Assert(self, node: ast.Assert) -> ast.stmt:
        self._note_reads(node)
        return ast.If(self.visit(node.test), [ast.Pass()], [_failure()])

    def _note_reads(self, node: ast.AST) -> None:
        """The facts that only a message needs."""
        for part in ast.walk(node):
            if isinstance(part, ast.Attribute) and part.attr in facts.OF_TASK + facts.OF_PE:
                self._whole.reads.setdefault(part.attr, self._where(part))


def _home_of(callee: Any, name: str) -> ModuleType | None:
    homes = [math, np, *([builtins] if name in _BUILTINS.split() else [])]
    return next((home for home in homes if getattr(home, name, UNKNOWN) is callee and name), None)


def _is_users_own(callee: Any) -> bool:
    function = getattr(callee, "__func__", getattr(callee, "py_func", callee))
    if not isinstance(function, FunctionType):
        return False
    return str(function.__module__).split(".")[0] not in {"numpy", "random"}


def _terms(node: ast.expr) -> list[ast.expr]:
    match node:
        case ast.BinOp(op=ast.Add()):
            return _terms(node.left) + _terms(node.right)
        case ast.BinOp(op=ast.Sub()):
            return [*_terms(node.left), ast.UnaryOp(ast.USub(), node.right)]
    return [node]
