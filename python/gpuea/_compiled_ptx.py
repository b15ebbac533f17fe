"""Turns what Numba compiled for the CPU into a device function for the engine's kernels.

Numba's LLVM IR, with its checks of bounds and its exceptions, goes through LLVM's back end for
NVIDIA's cards, which llvmlite carries. The PTX becomes inline assembly in the objective's source.
So NVRTC needs no linker, the kernel cache sees all the code, and no version of PTX is named.
"""

from __future__ import annotations

import functools
import re
from typing import Any

import llvmlite.binding as llvm

from . import _compiled_runtime as runtime
from ._compiled_survey import Refusal

TRIPLE, OLDEST_CARD = "nvptx64-nvidia-cuda", "sm_70"
OLDEST_LLVM = 20  # which Numba 0.62 has
FUNCTION = "ea_phase"
MOST_STACK_BYTES = 16384  # A card sets this much aside for every thread that it can hold.

# NVRTC supplies these, with an f for floats. LLVM and Numba put prefixes before their names.
MATHS = """sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh exp exp2 exp10 expm1
    log log2 log10 log1p pow powi fmod hypot cbrt erf erfc gamma lgamma ldexp nextafter
    fmin fmax rint round copysign""".split()
C_NAMES = {"powi": "pow", "gamma": "tgamma"}
C_TYPES = {"double": "double", "float": "float", "i32": "int"}
# The back end has instructions for these. For any other it might end the process.
INTRINSICS = re.compile(
    r"llvm\.(lifetime|assume|experimental\.noalias|mem(cpy|set|move)|f?abs|sqrt|floor|ceil|trunc"
    r"|rint|nearbyint|round|roundeven|fma|fmuladd|copysign|(min|max)num|[su](min|max|cmp)|ct(pop|lz|tz)"
    r"|fsh[lr]|[su](add|sub|mul)\.(with\.overflow|sat)|is\.fpclass|masked|vector\.reduce)\b"
)
DECLARATION = re.compile(r"(?m)^declare [^@]*?(\S+) @([^(]+)\((.*)\)")
VECTOR_FUNCTION = re.compile(r"(?m)^declare <(\d+) x (\w+)> @(llvm\.\w+)\.v\d+(f\d+)\((.*?)\).*")

CALL = """asm volatile(R"ptx({{
{}
}})ptx" : "=r"(failed), {} : "l"(genes), "l"(arrays), "r"(lane), "r"(team) : "memory");"""

SOURCE = """#define EA_PHASES {phases}
#define EA_RESULTS {results}
{maths}
EA_INLINE int ea_native_phase(const void *genes, const void *arrays, double *results, int phase,
                              uint32_t lane, uint32_t team)
{{
int failed = 0;
{calls}
return failed;
}}

EA_INLINE void ea_native_gather(double *results, int phase)
{{
{gathers}
}}

#include "native.h"
"""

FUNCTION_OF_PHASE = """
static __device__ __noinline__ int ea_native_{}(const void *genes, const void *arrays,
                                                double *results, uint32_t lane, uint32_t team)
{{
int failed = 0;
{}
return failed;
}}
"""


@functools.cache
def _machine() -> Any:
    if llvm.llvm_version_info[0] < OLDEST_LLVM:
        raise Refusal("a card needs Numba 0.62 or later")
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    return llvm.Target.from_triple(TRIPLE).create_target_machine(cpu=OLDEST_CARD, opt=3)


def _caller(entry: str, phase: int, count: int) -> str:
    """A function that takes its inputs from the operands of CALL, and leaves its results there."""

    def take(name: str, kind: str, instruction: str, letter: str, operand: int) -> str:
        return (
            f'%{name} = call {kind} asm sideeffect "{instruction} $0, @{operand};", "={letter}"()'
        )

    def give(name: str, kind: str, instruction: str, letter: str, operand: int) -> str:
        return (
            f'call void asm sideeffect "{instruction} @{operand}, $0;", "{letter}"({kind} %{name})'
        )

    before, after = [], []
    for k in range(count):
        before.append(f"%at{k} = getelementptr double, ptr %results, i32 {k}")
        before += [
            take(f"in{k}", "double", "mov.b64", "d", k + 1),
            f"store double %in{k}, ptr %at{k}",
        ]
        after += [
            f"%out{k} = load double, ptr %at{k}",
            give(f"out{k}", "double", "mov.b64", "d", k + 1),
        ]
    lines = [
        f"\ndefine void @{FUNCTION}() {{",
        f"%results = alloca [{count} x double]",
        *before,
        take("genes", "ptr", "mov.b64", "l", count + 1),
        take("global", "ptr addrspace(1)", "cvta.to.global.u64", "l", count + 2),
        take("lane", "i32", "mov.b32", "r", count + 3),
        take("team", "i32", "mov.b32", "r", count + 4),
        "%arrays = addrspacecast ptr addrspace(1) %global to ptr",
        f'%failed = call i32 @"{entry}"(ptr %genes, ptr %arrays, ptr %results, i32 {phase},',
        "    i32 %lane, i32 %team)",
        *after,
        give("failed", "i32", "mov.b32", "r", 0),
        "ret void }",
    ]
    return "\n".join(lines)


def _inlined(text: str) -> str:
    """The module with only FUNCTION left in it, optimised for a card."""
    machine = _machine()
    module = llvm.parse_assembly(re.sub(r"(?m)^(attributes .*)\bnoinline\b", r"\1nounwind", text))
    module.triple, module.data_layout = TRIPLE, str(machine.target_data)
    for each in (*module.functions, *module.global_variables):
        if not each.is_declaration and each.name != FUNCTION:
            each.linkage = "internal"
    for each in module.functions:
        if not each.is_declaration:
            each.add_function_attribute("alwaysinline")
    tuning = llvm.create_pipeline_tuning_options(speed_level=3)
    tuning.loop_vectorization = tuning.slp_vectorization = False
    builder = llvm.create_pass_builder(machine, tuning)
    builder.getModulePassManager().run(module, builder)
    return str(module)


def _lane_by_lane(declared: re.Match[str]) -> str:
    """Defines a function of the CPU's vectors, such as a sine, by its scalar form."""
    lanes, kind, name, suffix, listed = declared.groups()
    vector, count = f"<{lanes} x {kind}>", listed.count("<")
    parameters = ", ".join(f"{vector} %a{k}" for k in range(count))
    lines, result = [f"define {vector} @ea.{name}.v{lanes}{suffix}({parameters}) {{"], "poison"
    for lane in range(int(lanes)):
        lines += [f"%a{k}.{lane} = extractelement {vector} %a{k}, i32 {lane}" for k in range(count)]
        passed = ", ".join(f"{kind} %a{k}.{lane}" for k in range(count))
        lines.append(f"%b{lane} = call {kind} @{name}.{suffix}({passed})")
        lines.append(f"%c{lane} = insertelement {vector} {result}, {kind} %b{lane}, i32 {lane}")
        result = f"%c{lane}"
    return "\n".join([*lines, f"ret {vector} {result} }}"])


def _without_vector_maths(text: str) -> str:
    for declared in VECTOR_FUNCTION.finditer(text):
        symbol = f"{declared[3]}.v{declared[1]}{declared[4]}"
        text = text.replace(declared[0], _lane_by_lane(declared))
        text = text.replace(f"@{symbol}(", f"@ea.{symbol}(")
    return text


def _as_intrinsic(call: re.Match[str]) -> str:
    return f"{call[1]} @llvm.{call[2]}.{'f64' if call[1] == 'double' else 'f32'}("


def _with_maths(text: str, maths: dict[str, str]) -> str:
    """Makes the module call our functions for its maths, and puts their C in `maths`."""
    text = re.sub(r"(?m)^declare .*@(sqrt|fabs|floor|ceil|trunc)f?\(.*", "", text)
    text = re.sub(r"(double|float) @(sqrt|fabs|floor|ceil|trunc)f?\(", _as_intrinsic, text)
    # The back end's own remainder is not exact.
    for kind, name in (("double", "fmod"), ("float", "fmodf")):
        text, uses = re.subn(
            rf"= frem {kind} (\S+), ([^\s,]+)",
            rf"= call {kind} @{name}({kind} \1, {kind} \2)",
            text,
        )
        if uses and not re.search(rf"^declare .*@{name}\(", text, re.MULTILINE):
            text += f"\ndeclare {kind} @{name}({kind}, {kind})\n"
    for result, symbol, listed in DECLARATION.findall(text):
        if INTRINSICS.match(symbol):
            continue
        name = re.sub(r"^(llvm\.|numba_)|\.f(32|64)(\.i32)?$", "", symbol)
        name = name if name in MATHS else name.removesuffix("f")
        kinds = [each.split()[0] for each in listed.split(",") if each]
        if name not in MATHS or not {result, *kinds} <= set(C_TYPES):
            raise Refusal(f"it needs a library that only the CPU has, for {symbol}")
        ours = "ea_" + symbol.replace(".", "_")
        parameters = ", ".join(f"{C_TYPES[kind]} a{k}" for k, kind in enumerate(kinds))
        passed = ", ".join(f"a{k}" for k in range(len(kinds)))
        maths[ours] = (
            f'extern "C" __device__ __attribute__((used)) {result} {ours}({parameters}) '
            f"{{ return {C_NAMES.get(name, name)}({passed}); }}"
        )
        text = text.replace(f"@{symbol}(", f"@{ours}(")
    return text


def _assembly(text: str) -> str:
    """The PTX of a module's data and of FUNCTION's body, as the text of an asm statement."""
    ptx = re.sub(r"//.*", "", _machine().emit_assembly(llvm.parse_assembly(text)))
    data = re.findall(r"^\.global .*", ptx, re.MULTILINE)
    body = ptx[ptx.index("\n{\n") :].replace("\tret;", "\tbra ea_end;")
    body = re.sub(r"\b(add|sub|mul)\.rn\.", r"\1.", body)  # which lets ptxas fuse them, as for Lua
    body = body.replace("%", "%%n_")  # Our registers must not hide the operands'.
    return "\n".join([*data, re.sub(r"@(\d)", r"%\1", body), "ea_end:"])


def _module(entry: Any, phase: int, count: int, maths: dict[str, str], shared: bool = False) -> str:
    """The IR of one phase, with `count` results. It needs only what it adds to `maths`."""
    text = entry.inspect_llvm()
    if "numba.dynamic.globals" in text:
        raise Refusal("it captures an array of over 1 MB, which belongs in args")
    text = re.sub(r", !llvm\.loop !\d+", "", text)  # These forbid unrolling a loop once more.
    text = runtime.with_library(_without_vector_maths(text))
    text = _inlined(text + _caller(entry.native_name, phase, count))
    if len(re.findall(r"(?m)^define ", text)) > 1:  # A list has a destructor.
        raise Refusal("it makes a list, or is recursive")
    if runtime.ALLOCATION.search(text):
        if shared:  # One iteration could leave something in an array for the next.
            raise Refusal("a team cannot share the loops of a function that makes arrays")
        text = _inlined(text)  # A second pass finds the sizes that come from a reshaped array.
        text = _inlined(runtime.with_stack_arrays(text, FUNCTION))
    stack_bytes = sum(map(int, re.findall(r"alloca \[(\d+) x i8\]", text)))
    if stack_bytes > MOST_STACK_BYTES:
        raise Refusal(f"its arrays take {stack_bytes} bytes, and a thread has {MOST_STACK_BYTES}")
    return _with_maths(text, maths)


def check(entry: Any, width: int = 1, phase: int = 0) -> None:
    """Refuses what a card cannot run. It takes a few hundredths of a second."""
    _module(entry, phase, width, {})


def _call(entry: Any, phase: int, count: int, maths: dict[str, str], shared: bool) -> str:
    results = ", ".join(f'"+d"(results[{k}])' for k in range(count))
    return CALL.format(_assembly(_module(entry, phase, count, maths, shared)), results)


def source_of(entry: Any, loops: list[list[str]], width: int = 1) -> str:
    """The engine's source for an entry. `loops` has the operators of each shared loop's results."""
    maths: dict[str, str] = {}
    gathers: list[str] = []
    for phase, operators in enumerate(loops):
        for operator in operators:
            result, gather = f"results[{len(gathers) + 1}]", "sum" if operator == "+" else "product"
            gathers.append(f"if (phase == {phase}) {result} = ea_team_{gather}({result});")
    phases, count = len(loops) + 1, len(gathers) + width
    calls = [
        f"if (phase == {p}) {_call(entry, p, count, maths, bool(loops))}" for p in range(phases)
    ]
    return SOURCE.format(
        phases=phases,
        results=count,
        maths="\n".join(maths.values()),
        calls="\n".join(calls),
        gathers="\n".join(gathers),
    )


def functions_of(entry: Any, phases: int, count: int) -> str:
    """A function for each phase. They are not inlined, as each copy would repeat what it captures."""
    maths: dict[str, str] = {}
    made = [
        FUNCTION_OF_PHASE.format(p, _call(entry, p, count, maths, False)) for p in range(phases)
    ]
    return "\n".join([*maths.values(), *made])
