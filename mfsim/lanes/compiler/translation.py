"""From Python to LLVM's language, by Numba.

Left to itself it would also optimise each function and make machine code of it, which takes most of the time and is of
no use here. That is done once, for a whole kernel.
"""

import operator
from functools import cache
from importlib import import_module
from typing import Any

import numba
from numba import types
from numba.core.codegen import CPUCodeLibrary
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import register_pass
from numba.core.errors import NumbaError
from numba.core.registry import cpu_target
from numba.core.typed_passes import NativeLowering, NopythonRewrites
from numba.extending import overload, register_jitable, typeof_impl

from mfsim.lanes.compiler.arithmetic import common
from mfsim.lanes.compiler.mistakes import explaining, note_failure
from mfsim.lanes.dependencies import Dependencies, Description
from mfsim.lanes.functions import real_power, whole_power
from mfsim.lanes.marks import Primitive, inlined, unregistered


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
        pipeline.passes = [
            (_Translate if kind is NativeLowering else kind, text)
            for kind, text in pipeline.passes
            if kind is not NopythonRewrites  # of array expressions, which kernels do not have
        ]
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


_as_translated: dict[Any, Description] = {}  # each function as it was when Numba last saw it


def forget_outdated(dependencies: Dependencies) -> None:
    """Numba keeps each function with the constants that it first saw, so all are dropped if any of those changed."""
    if any(_as_translated.get(function, now) != now for function, now in dependencies.functions.items()):
        for function in inlined.intersection(_as_translated).difference(unregistered):
            for template in cpu_target.typing_context.resolve_value_type(function).templates:
                template._impl_cache.clear()
        _as_translated.clear()
    _as_translated.update(dependencies.functions)


def translated(function: Any, signature: tuple[Any, ...]) -> Any:
    while unregistered:
        register_jitable(**_OPTIONS)(unregistered.pop())
    with explaining():
        return numba.njit(signature, no_cpython_wrapper=True, **_OPTIONS)(function).overloads[signature]


@typeof_impl.register(Primitive)
def _type_of_primitive(primitive: Primitive, _: Any) -> Any:
    return _type_of_definition(primitive.path, primitive.arguments)


@cache
def _type_of_definition(path: str, arguments: tuple[Any, ...]) -> Any:
    module, name = path.split(".")
    definition = getattr(import_module(f"{__package__}.{module}"), name)
    definition = definition(*arguments) if arguments else definition
    cpu_target.typing_context.refresh()
    return cpu_target.typing_context.resolve_value_type(definition)


@overload(operator.pow, jit_options=_OPTIONS)
@overload(operator.ipow, jit_options=_OPTIONS)
def _power(x, y):  # type: ignore[no-untyped-def]
    if not common(x, y):
        return None
    if isinstance(y, types.Integer):
        return lambda x, y: whole_power(x, y)
    if isinstance(y, types.Float):
        return lambda x, y: whole_power(x, int(y)) if y == int(y) else real_power(x, y)
    return lambda x, y: real_power(x, y)
