"""Compiling with numba, cached on disk where that can be written."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import EnumType
from functools import cache, partial
from numbers import Number
from pathlib import Path
from pickle import UnpicklingError
from types import FunctionType, ModuleType
from typing import Any, TypeVar, cast

import numpy as np
from llvmlite import ir
from numba import njit, typeof, types
from numba.core import cgutils
from numba.core.caching import FunctionCache
from numba.core.dispatcher import Dispatcher
from numba.extending import intrinsic, lower_builtin, overload, type_callable

from soc_sim.support.interrupts import careful_interrupts

Function = TypeVar("Function", bound=Callable[..., Any])

# For functions that make no array, numba need not count references to those that they are given.
_NO_ALLOCATION: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}
# Entry points for Python and C take a quarter of the compiling.
_NO_WRAPPERS: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
# An unsigned index spares numba its check for a negative one.
unsigned: Any = np.uint64
signed: Any = np.int64


def compiled(function: Function) -> Function:
    return _cached(function)


def kernel(function: Function) -> Function:
    """A compiled function that makes no array."""
    return _cached(function, **_NO_ALLOCATION)


def inlined(function: Function) -> Function:
    """A part of a kernel, which Python must not call. A true call would copy every array in the
    tuples that it takes."""
    return cast(Function, njit(forceinline=True, **_NO_WRAPPERS, **_NO_ALLOCATION)(function))


def called(function: Function) -> Function:
    """A part of a kernel that is too large to repeat wherever it is used."""
    return cast(Function, njit(**_NO_WRAPPERS, **_NO_ALLOCATION)(function))


def guarded(function: Function) -> Function:
    """A part of a user's compiled code: it checks its indices and divisors, and is not cached."""
    return cast(Function, njit(boundscheck=True, forceinline=True, **_NO_WRAPPERS)(function))


def by_types(stub: Callable[..., Any]) -> Callable[[Function], Function]:
    """Decorates what picks the compiled form of `stub`, from the types of its arguments."""
    options: Any = {"forceinline": True, **_NO_WRAPPERS}
    return cast(Callable[[Function], Function], overload(stub, options, strict=False))


@careful_interrupts()
def callable_at_address(function: Callable[[int, int, int], int]) -> tuple[int, object]:
    """For `call_at`. The address holds for as long as the second value is kept."""
    dispatcher: Any = njit(**_NO_WRAPPERS)(function)
    dispatcher.compile(types.int64(types.uintp, types.uintp, types.uintp))
    (result,) = dispatcher.overloads.values()
    return result.library.get_pointer_to_function(result.fndesc.llvm_func_name), dispatcher


def heed_interrupt() -> None:
    """Raises `KeyboardInterrupt` in compiled code after Ctrl-C, which otherwise waits for its end.

    It costs a call into C, so a hot loop asks only now and then.
    """


def _run_signal_handlers(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    returns_int = ir.FunctionType(ir.IntType(32), [])
    check = cgutils.get_or_insert_function(builder.module, returns_int, "PyErr_CheckSignals")
    with cgutils.if_unlikely(builder, cgutils.is_true(builder, builder.call(check, []))):
        context.call_conv.return_exc(builder)
    return context.get_dummy_value()


type_callable(heed_interrupt)(lambda context: lambda: types.none)
lower_builtin(heed_interrupt)(_run_signal_handlers)


@intrinsic
def _call_at(typing: Any, address: Any, first: Any, second: Any, third: Any) -> Any:
    parameters = (types.uintp,) * 3

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        convention = context.call_conv
        kind = convention.get_function_type(types.int64, parameters)
        function = builder.inttoptr(arguments[0], kind.as_pointer())
        status, result = convention.call_function(
            builder, function, types.int64, parameters, arguments[1:]
        )
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return result

    return types.int64(types.uintp, *parameters), generate


@intrinsic
def _record_at(typing: Any, address: Any, kind: Any, index: Any) -> Any:
    record = kind.instance_type

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start, _, place = arguments
        offset = builder.mul(place, context.get_constant(types.uintp, record.size))
        return builder.inttoptr(builder.add(start, offset), context.get_value_type(record))

    return record(types.uintp, kind, types.uintp), generate


@intrinsic
def _choose(typing: Any, condition: Any, first: Any, second: Any) -> Any:
    kind = typing.unify_types(types.unliteral(first), types.unliteral(second))

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        choice = builder.select(*arguments)
        choice.set_metadata("unpredictable", builder.module.add_metadata([]))
        return choice

    return kind(types.boolean, kind, kind), generate


@intrinsic
def _parked_at(typing: Any, kind: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        layout = context.get_value_type(kind.instance_type)
        return builder.load(builder.inttoptr(arguments[1], layout.as_pointer()))

    return kind.instance_type(kind, address), generate


@intrinsic
def _write_at(typing: Any, address: Any, value: Any) -> Any:
    """It returns the size, and writes nothing to address 0."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        place, parts = arguments
        with builder.if_then(cgutils.is_true(builder, place)):
            builder.store(parts, builder.inttoptr(place, parts.type.as_pointer()))
        return context.get_constant(types.int64, context.get_abi_sizeof(parts.type))

    return types.int64(address, value), generate


def _park(address: int, value: Any) -> Any:
    return _write_at(address, value)  # type: ignore[call-arg]


class Parked:
    """A tuple of arrays as compiled code holds it, for `parked_at`. Passing the tuple itself would
    cost each call tens of microseconds."""

    def __init__(self, value: tuple[Any, ...]) -> None:
        self._value, self._layout = value, _Layout(value)
        park = _entry_point(_parking(), _Layout(0), self._layout)
        self._memory = np.empty(park(0, value) // 8 + 1, np.int64)
        self.address: int = self._memory.ctypes.data
        park(self.address, value)

    def bound(self, function: Any, *examples: Any) -> Callable[..., Any]:
        """A kernel whose first two arguments are `kind` and `address`, for further arguments of the
        types of those examples. It does not check them, which is what makes it quick."""
        return partial(self.for_many(function, 0, *examples), self.address)

    def for_many(self, function: Any, *examples: Any) -> Callable[..., Any]:
        """The same for one that begins with `kind` alone."""
        return _with_kind(function, self._layout, *map(_Layout, examples))


class _Layout:
    """Equal for values of one type, and far quicker to work out than numba's."""

    def __init__(self, value: Any) -> None:
        self.example, self._key = value, _key_of(value)
        self._hash = hash(self._key)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: Any) -> bool:
        return bool(self._key == other._key)


def _key_of(value: Any) -> object:
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.c_contiguous, value.flags.writeable
    return (type(value), *map(_key_of, value)) if isinstance(value, tuple) else type(value)


@cache
def _parking() -> Any:
    return kernel(_park)


@cache
def _entry_point(dispatcher: Any, *layouts: _Layout) -> Any:
    return dispatcher.compile(tuple(typeof(layout.example) for layout in layouts))


@cache
def _with_kind(dispatcher: Any, parked: _Layout, *others: _Layout) -> Any:
    kind = typeof(parked.example)
    kinds = types.TypeRef(kind), *(typeof(layout.example) for layout in others)
    return partial(dispatcher.compile(kinds), kind)


parked_at: Any = _parked_at
"""From the `kind` and the `address` of a `Parked`, in a kernel."""
choose: Any = _choose
"""The first value if a condition holds, or else the second, without a branch."""
call_at: Any = _call_at
"""Calls the compiled function at an address, with three addresses. Its exceptions pass through."""
record_at: Any = _record_at
"""From an array's address, the numba type of its records, and an index."""


class _Cache(FunctionCache):
    """A file that is damaged, or cannot be written, costs only another compiling."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)  # type: ignore[no-untyped-call]
        except Exception:
            for path in Path(self.cache_path).glob(f"{self._impl.filename_base}.*"):
                with suppress(OSError):
                    path.unlink()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError, EOFError, UnpicklingError):
            super().save_overload(sig, data)  # type: ignore[no-untyped-call]


def _cached(function: Function, **options: Any) -> Function:
    """numba's cache notices edits to the function's own file only. It goes by the function's
    name, so that takes in a hash of all that may be compiled into the function."""
    ingredients = hashlib.sha256(Path(__file__).read_bytes())
    for module in _modules_called_from(function.__globals__):
        ingredients.update(Path(module["__file__"]).read_bytes())
        ingredients.update(repr(list(_constants(module))).encode())
    function.__qualname__ += f"_{ingredients.hexdigest()[:12]}"
    dispatcher: Any = njit(**options)(function)
    if dispatcher is function:
        # NUMBA_DISABLE_JIT is set.
        return function
    dispatcher.compile = careful_interrupts()(dispatcher.compile)
    # If numba finds no folder that it may write to, each process compiles for itself.
    with suppress(RuntimeError):
        dispatcher._cache = _Cache(function)  # type: ignore[no-untyped-call]
    return cast(Function, dispatcher)


def _modules_called_from(first: dict[str, Any]) -> list[dict[str, Any]]:
    modules = [first]
    for module in modules:
        for value in list(module.values()):
            if isinstance(value, Dispatcher | FunctionType) and hasattr(value, "py_func"):
                home = value.py_func.__globals__
            elif isinstance(value, ModuleType) and value.__name__.startswith("soc_sim."):
                home = vars(value)
            else:
                continue
            if all(home is not known for known in modules):
                modules.append(home)
    return modules


def _constants(module: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """By value, since one may come from any file, and the rest of that file does not matter."""
    for name, value in list(module.items()):
        if not name.startswith("__") and (frozen := _as_frozen(value)) is not None:
            yield name, frozen


def _as_frozen(value: Any) -> Any:
    """What compiled code keeps of a global, as plain data; None if it can keep nothing."""
    if isinstance(value, Number | str | bytes | np.generic | np.dtype):
        return value
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, tuple):
        return _as_frozen(type(value)), list(map(_as_frozen, value))
    if isinstance(value, EnumType):
        members: Any = value.__members__
        return [(name, _as_frozen(member.value)) for name, member in members.items()]
    if isinstance(value, type) and hasattr(value, "_fields") and hasattr(value, "_field_defaults"):
        defaults = list(_constants(value._field_defaults))
        return value._fields, defaults, list(_constants(value.__annotations__))
    return None
