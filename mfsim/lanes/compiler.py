"""From Python to machine code.

Numba translates each function to LLVM's language. Left to itself it would also optimise each one and make machine
code of it, which takes most of the time and is of no use here. That is done once, for a whole kernel.
"""

import inspect
from collections.abc import Callable
from functools import cache
from time import perf_counter
from typing import Any, TypeVar

import numba
from llvmlite import binding as llvm
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.codegen import CPUCodeLibrary
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import register_pass
from numba.core.errors import NumbaError
from numba.core.typed_passes import NativeLowering
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate
from numba.extending import infer_getattr, intrinsic, lower_builtin, overload, register_jitable

from mfsim.lanes.mistakes import explaining, note_failure
from mfsim.lanes.processor import target_machine
from mfsim.lanes.words import ENTRY, RESULT, from_words

T = TypeVar("T")


class _Unoptimised(CPUCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True


@register_pass(mutates_CFG=True, analysis_only=False)
class _Translate(NativeLowering):
    _name = "mfsim_translate"

    def run_pass(self, state: Any) -> bool:
        state.library = _Unoptimised(state.targetctx.codegen(), state.func_id.func_qualname)
        state.flags.no_compile = True
        super().run_pass(state)
        state.cr = state.cr._replace(cfunc=[].clear)  # never called: Numba wants a unique built-in as its key
        state.targetctx.insert_user_function(state.cr.cfunc, state.cr.fndesc, [state.library])
        return True


class _Translator(CompilerBase):
    def define_pipelines(self) -> list[Any]:
        pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [(_Translate if kind is NativeLowering else kind, text) for kind, text in pipeline.passes]
        pipeline.finalize()
        return [pipeline]

    def compile_extra(self, function: Any) -> Any:
        try:
            return super().compile_extra(function)
        except NumbaError as error:
            note_failure(function, error)
            raise


_OPTIONS = {
    "pipeline_class": _Translator,
    "forceinline": True,
    "no_cfunc_wrapper": True,
    "_nrt": False,  # kernels allocate nothing, so they need no reference counts
    "error_model": "numpy",  # a division by zero gives infinity
}
_compile_times: list[float] = []
_methods: set[Any] = set()  # of all records


def inline(function: T) -> T:
    """Let compiled code call `function`, at no cost."""
    return register_jitable(**_OPTIONS)(function)  # type: ignore[no-any-return,unused-ignore]


def implements(*functions: Any) -> Callable[[T], T]:
    """Decorate what takes the types of these functions' arguments, and returns their implementation for those."""

    def register(chooser: T) -> T:
        for function in functions:
            overload(function, jit_options=_OPTIONS)(chooser)
        return chooser

    return register


def record(cls: type[T]) -> type[T]:
    """Let compiled code call the methods of a NamedTuple. Each class gets its own machine code."""
    for name, member in vars(cls).items():
        if inspect.isfunction(member) and not name.startswith("_") and member not in _methods:
            _methods.add(inline(member))
    return cls


def is_record(cls: type) -> bool:
    return any(inspect.isfunction(member) and member in _methods for member in vars(cls).values())


@infer_getattr
class _Methods(AttributeTemplate):
    key = types.BaseNamedTuple

    def generic_resolve(self, kind: Any, name: str) -> Any:
        method = vars(kind.instance_class).get(name)
        return (
            types.BoundFunction(_MethodCall.of(method), kind)
            if inspect.isfunction(method) and method in _methods
            else None
        )


class _MethodCall(AbstractTemplate):
    """As a call of the plain function, with the record for its first argument."""

    @classmethod
    @cache
    def of(cls, method: Any) -> type:
        @lower_builtin(method, types.VarArg(types.Any))
        def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return context.get_function(context.typing_context.resolve_value_type(method), signature)(builder, args)

        return type(method.__qualname__, (cls,), {"key": staticmethod(method)})

    def generic(self, args: Any, keywords: Any) -> Any:
        function = self.context.resolve_value_type(self.key)
        return function.get_call_type(self.context, (self.this, *args), keywords).as_method()


@intrinsic
def refill(_: Any, model: Any, values: Any) -> Any:
    """A record of the same class as `model`, with its numbers read from a table."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = builder.extract_value(args[1], 0)
        fields = [builder.load(builder.gep(data, [context.get_constant(types.intp, k)])) for k in range(len(model))]
        return context.make_tuple(builder, model, fields)

    return model(model, values), lower


@intrinsic
def rescale(_: Any, numbers: Any, factors: Any) -> Any:
    """A record of numbers, each times its entry of a table."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data, fields = builder.extract_value(args[1], 0), cgutils.unpack_tuple(builder, args[0], len(numbers))
        entries = (builder.load(builder.gep(data, [context.get_constant(types.intp, k)])) for k in range(len(fields)))
        return context.make_tuple(builder, numbers, list(map(builder.fmul, fields, entries)))

    return numbers(numbers, factors), lower


def machine_code(function: Any, bound: tuple[Any, ...], name: str) -> tuple[bytes, bool]:
    """An object file that defines the procedure `name`, and whether it can serve other processes.

    The first parameters of the function have the types `bound`, and the rest are integers.
    """
    began, signature = perf_counter(), (*bound, *[types.intp] * (function.__code__.co_argcount - len(bound)))
    with explaining():
        compiled = numba.njit(signature, no_cpython_wrapper=True, **_OPTIONS)(function).overloads[signature]
    module = llvm.parse_assembly(str(_entry_points(compiled, len(bound), name)))
    module.link_in(compiled.library._get_module_for_linking(), preserve=True)
    for symbol in *module.functions, *module.global_variables:
        if not symbol.is_declaration and not symbol.name.startswith(name):
            symbol.linkage = "internal"
    builder = llvm.create_pass_builder(target_machine(), llvm.create_pipeline_tuning_options(speed_level=3))
    builder.getModulePassManager().run(module, builder)
    code = target_machine().emit_object(module)
    _compile_times.append(perf_counter() - began)
    return code, not compiled.library.has_dynamic_globals


def _entry_points(compiled: Any, bound: int, name: str) -> ir.Module:
    """One for compiled callers, and one for Python that lets go of the GIL meanwhile."""
    context, signature = compiled.target_context, compiled.signature
    module = compiled.library.create_ir_module(name)
    procedure = ir.Function(module, ENTRY, name)
    procedure.attributes.add("noinline")
    builder, (words, *integers) = ir.IRBuilder(procedure.append_basic_block()), procedure.args
    arguments = [*from_words(context, builder, words, signature.args[:bound]), *integers][: len(signature.args)]
    status, result = context.call_internal_no_propagate(builder, compiled.fndesc, signature, arguments)
    if signature.return_type is not types.none:
        result = context.cast(builder, result, signature.return_type, types.intp)
        builder.store(result, cgutils.gep(builder, words, RESULT))
    builder.ret(status.is_error)

    for_python = ir.Function(module, ir.FunctionType(cgutils.int32_t, ENTRY.args), f"{name}_for_python")
    builder = ir.IRBuilder(for_python.append_basic_block())
    python = context.get_python_api(builder)
    thread, failed = python.save_thread(), builder.call(procedure, for_python.args)
    python.restore_thread(thread)
    builder.ret(builder.zext(failed, cgutils.int32_t))
    return module


def compiling_seconds() -> float:
    """What this process has spent on kernels that were not in the cache."""
    return sum(_compile_times)
