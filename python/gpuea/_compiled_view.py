"""A type for Numba: a genome as it would be after a move, which is read without making the move.

It is the ea_point of kernels/optim/walk_view.h, as walk_native.h passes it on.
"""

from __future__ import annotations

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import (
    intrinsic,
    make_attribute_wrapper,
    models,
    overload,
    overload_attribute,
    register_model,
)

PARTS = 3


class View(types.Type):  # type: ignore[misc]
    def __init__(self, length: int, is_order: bool) -> None:
        self.length, self.is_order = length, is_order
        noun = "order" if is_order else "string"
        super().__init__(f"{noun} of {length}, which allows only x[i] and len(x)")


@register_model(View)
class _Model(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: View) -> None:
        parts = types.UniTuple(types.int32, 2 * PARTS)
        super().__init__(manager, kind, [("genes", types.CPointer(types.int32)), ("parts", parts)])


make_attribute_wrapper(View, "genes", "_genes")
make_attribute_wrapper(View, "parts", "_parts")


def maker(kind: View) -> Any:
    """A function for compiled code, which makes a view of the genes and the results of an entry."""

    @intrinsic
    def view_of(_: Any, genes: Any, results: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
            made, integer = cgutils.create_struct_proxy(kind)(context, builder), ir.IntType(32)
            made.genes = builder.bitcast(given[0], integer.as_pointer())
            words = builder.bitcast(given[1], integer.as_pointer())
            parts = [builder.load(builder.gep(words, [integer(2 + k)])) for k in range(2 * PARTS)]
            made.parts = cgutils.pack_array(builder, parts)
            return made._getvalue()

        return kind(genes, results), generate

    return view_of


@overload(operator.getitem)
def _item(view: Any, index: Any) -> Any:
    if not (isinstance(view, View) and isinstance(index, types.Integer)):
        return None
    length, is_order = view.length, view.is_order

    def item(view: Any, index: Any) -> Any:
        at, parts = types.int64(index), view._parts
        at += length if at < 0 else 0
        if not 0 <= at < length:
            raise IndexError
        if is_order:
            for k in range(2 * PARTS - 2, -1, -2):
                at = parts[k] + parts[k + 1] - at if parts[k] <= at <= parts[k + 1] else at
            return view._genes[at] - 1
        gene = view._genes[at]
        for k in range(0, 2 * PARTS, 2):
            gene = parts[k + 1] if at == parts[k] else gene
        return types.int64(gene)

    return item


@overload(len)
def _length(view: Any) -> Any:
    if not isinstance(view, View):
        return None
    count = view.length

    def length(view: Any) -> Any:
        return count

    return length


overload_attribute(View, "size")(_length)


@overload_attribute(View, "shape")
def _shape(view: Any) -> Any:
    def shape(view: Any) -> Any:
        return (len(view),)

    return shape
