"""Stands in for Numba's run-time library on a card, so that an objective can make small arrays.

Each place that allocates gets SLOTS arrays on the thread's stack, and takes one that nothing refers
to. Outside loops LLVM sees that the first is always free, and drops the others.
"""

from __future__ import annotations

import re

from ._compiled_survey import Refusal

SLOTS = 3  # enough for `a, b = b, step(a, b)`; with none free, the objective fails
ALLOCATION = re.compile(
    r"(%\S+) = (?:tail )?call [^@\n]*@NRT_MemInfo_alloc_aligned\(i64 ([^,]+), .*"
)
DATA_WORD = 3  # Numba's record of an allocation has its count of references first, and this later

COUNTER = """
define void @NRT_{name}(ptr %record) {{
  %none = icmp eq ptr %record, null
  br i1 %none, label %end, label %count
count:
  %old = load i64, ptr %record
  %new = add i64 %old, {change}
  store i64 %new, ptr %record
  br label %end
end:
  ret void
}}"""

# Numba reshapes only contiguous arrays, so the new strides follow from the new shape alone.
RESHAPE = """
define i32 @numba_attempt_nocopy_reshape(i64 %old_rank, ptr %old_shape, ptr %old_strides,
    i64 %rank, ptr %shape, ptr %strides, i64 %item_bytes, i32 %fortran) {
start:
  %backwards = icmp eq i32 %fortran, 0
  br label %test
test:
  %k = phi i64 [0, %start], [%next, %axis]
  %stride = phi i64 [%item_bytes, %start], [%wider, %axis]
  %more = icmp slt i64 %k, %rank
  br i1 %more, label %axis, label %end
axis:
  %next = add i64 %k, 1
  %from_end = sub i64 %rank, %next
  %at = select i1 %backwards, i64 %from_end, i64 %k
  %stride_at = getelementptr i64, ptr %strides, i64 %at
  store i64 %stride, ptr %stride_at
  %length_at = getelementptr i64, ptr %shape, i64 %at
  %length = load i64, ptr %length_at
  %wider = mul i64 %stride, %length
  br label %test
end:
  ret i32 1
}"""

TAKE = """
define ptr @ea_take(ptr %record, ptr %taken) {
  %count = load i64, ptr %record
  %free = icmp eq i64 %count, 0
  %wanted = icmp eq ptr %taken, null
  %takes = and i1 %free, %wanted
  %new = select i1 %takes, i64 1, i64 %count
  store i64 %new, ptr %record
  %result = select i1 %takes, ptr %record, ptr %taken
  ret ptr %result
}"""


def with_library(text: str) -> str:
    """Replaces the functions that Numba's module has for the CPU, or leaves to the process."""
    text = re.sub(r"(?ms)^define [^\n]*@NRT_(incref|decref)\(.*?^}", "", text)
    text = re.sub(r"(?m)^declare .*@numba_attempt_nocopy_reshape\(.*", "", text)
    counters = COUNTER.format(name="incref", change=1) + COUNTER.format(name="decref", change=-1)
    return text + counters + RESHAPE


def with_stack_arrays(text: str, function: str) -> str:
    """Takes a module whose calls have all been inlined into `function`."""
    made: list[str] = []

    def take(call: re.Match[str]) -> str:
        if not call[2].isdigit():
            raise Refusal("it makes an array whose size varies")
        lines, taken = [], "null"
        for slot in range(SLOTS):
            name = f"%ea.{len(made)}"
            made.append(
                f"{name} = alloca [{DATA_WORD + 2} x i64]\n"
                f"{name}.data = alloca [{call[2]} x i8], align 32\n"
                f"{name}.at = getelementptr i64, ptr {name}, i32 {DATA_WORD}\n"
                f"store i64 0, ptr {name}\nstore ptr {name}.data, ptr {name}.at\n"
            )
            result = call[1] if slot == SLOTS - 1 else f"{name}.taken"
            lines.append(f"{result} = call ptr @ea_take(ptr {name}, ptr {taken})")
            taken = result
        return "\n".join(lines)

    text = ALLOCATION.sub(take, text)
    start = re.compile(rf"(?m)^define .*@{function}\(.*\n(\S+:.*\n)?")
    return start.sub(lambda head: head[0] + "".join(made), text) + TAKE
