"""A model of any kind. It is kept as the text of its file, so it can be pickled and shared freely."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Mapping, Sequence
from ctypes import byref, c_char_p, c_size_t, c_void_p
from typing import Any

import numpy as np

from ._engine import Context, Object, declare, decode, encode
from ._frames import Column, Frame, Table

_load = declare("gpuea_load_model", c_void_p, c_char_p, c_void_p)
_parse = declare("gpuea_parse_model", c_void_p, c_char_p, c_void_p)
_save = declare("gpuea_save_model", c_void_p, c_char_p)
_export = declare("gpuea_export_model", c_void_p, c_void_p, c_char_p, c_void_p)
_predict = declare("gpuea_predict", c_void_p, c_void_p, c_void_p, c_char_p, c_void_p, c_size_t)

ASK = 'local request = ... return require("gpuea.api.python")[request.call](request)'


def _exported(model: Object, form: str, options: Object | None = None) -> str:
    text = c_char_p()
    model.context.call(_export, model, options, encode(form, "format"), byref(text))
    return decode(text.value)


def _ask(model: Object, call: str, **request: Any) -> Object:
    """Calls a function of lua/gpuea/api/python.lua."""
    return model.context.run(ASK, model.context.options(request, model=model, call=call))


def _path_of(path: Any) -> bytes:
    if not isinstance(path, (str, bytes, os.PathLike)):
        raise TypeError(f"path: expected a file's name, got a value of type {type(path).__name__}")
    return encode(path, "path")


class Model:
    def __init__(self, model: Object) -> None:
        about = _ask(model, "describe").get()
        self.text = _exported(model, "json")
        self.kind: str = about["kind"]
        self.unit = float(about.get("unit", 1))
        self.formula: str = about.get("formula", "")
        self.size = int(about.get("size", 0))  # of a formula
        self.otherwise = float(about.get("otherwise", "nan"))  # where that is undefined
        self.classes: list[str] = about["classes"]
        self.attributes: list[str] = about["attributes"]  # those that it uses
        self.importance: list[float] = about["importance"]

    @classmethod
    def load(cls, path: Any) -> Model:
        model = Object(Context())
        model.context.call(_load, model.context, _path_of(path), model.out)
        return cls(model)

    def _open(self) -> Object:
        model = Object(Context())
        model.context.call(_parse, model.context, encode(self.text, "model"), model.out)
        return model

    def save(self, path: Any) -> None:
        model = self._open()
        model.context.call(_save, model, _path_of(path))

    def export(self, form: str, result: str = "prediction", name: str | None = None) -> str:
        """`name` is that of the class whose score is wanted."""
        model, wanted = self._open(), None if result == "prediction" else result
        return _exported(model, form, model.context.options({"result": wanted, "class": name}))

    def rules(self) -> dict[str, list[Any]]:
        return _ask(self._open(), "rules").get()

    def with_threshold(self, threshold: str) -> Model:
        return Model(_ask(self._open(), "with_threshold", threshold=threshold))

    def _used_columns(self, frame: Frame, names: Sequence[str]) -> list[tuple[str, Column]]:
        """If a name is absent, the engine gets to look for a like one among all the columns."""
        used = set(self.attributes)
        exact, columns = used <= set(names), []
        for c, name in enumerate(names):
            if name in used:
                columns.append((name, frame.column(c, name)))
            elif not exact:
                with contextlib.suppress(TypeError, ValueError):
                    columns.append((name, frame.column(c, name)))
        return columns

    def ask_about(
        self,
        call: str,
        frame: Frame,
        names: Sequence[str],
        more: Mapping[str, Column],
        **request: Any,
    ) -> Object:
        """A call on a frame whose columns have these names, with more columns beside them."""
        model = self._open()
        columns = [*self._used_columns(frame, names), *more.items()]
        table = Table(model.context, columns, frame.rows)
        return _ask(model, call, table=table, **request)

    def predict(
        self, frame: Frame, names: Sequence[str], output: str, **options: Any
    ) -> np.ndarray:
        """An output of gpuea_predict, for a frame whose columns have these names."""
        model = self._open()
        context = model.context
        table = Table(context, self._used_columns(frame, names), frame.rows)
        values = np.empty((frame.rows, len(self.classes)) if output == "scores" else frame.rows)
        given = context.options(options)
        context.call(_predict, model, table, given, output.encode(), values.ctypes, values.size)
        return values
