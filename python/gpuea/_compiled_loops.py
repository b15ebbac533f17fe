"""Rewrites an objective so that a team of threads shares its loops (see kernels/optim/native.h).

A loop is shared if its iterations meet only in sums and products. The function is then called once
for each such loop and once more for its value, so that no thread waits for another inside it:

    for i in range(n):          if _phase == 0:
        total += x[i]               total = 0.0
                                    for i in range(_lane, n, _team):
                                        total += x[i]
                                    _results[1] = total
                                    return 0.0
                                total += _results[1]    # by now, the sum over all lanes
"""

from __future__ import annotations

import ast
import inspect
from dataclasses import dataclass, field
from types import CodeType, FunctionType
from typing import Any

from ._compiled_survey import Profile, instructions

PARAMETERS = ["_ea_results", "_ea_phase", "_ea_lane", "_ea_team"]  # before the function's own
OPERATORS = {ast.Add: "+", ast.Sub: "+", ast.Mult: "*"}
IDENTITIES = {"+": 0.0, "*": 1.0}
HELPERS = {"_ea_len": len, "_ea_min": min, "_ea_range": range}
PLAIN_STATEMENTS = (
    *(ast.Assign, ast.AugAssign, ast.AnnAssign, ast.Expr, ast.Pass, ast.Raise, ast.Assert),
    *(ast.If, ast.For, ast.While, ast.Continue, ast.Break),
)


@dataclass
class Sharing:
    code: CodeType | None = None
    loops: list[list[str]] = field(default_factory=list)  # "+" or "*" for each result of each loop
    parallelism: int = 0

    def function(self, copy: FunctionType) -> FunctionType:
        """The rewritten function, which sees the same globals and cells as `copy`."""
        assert self.code
        cells = zip(copy.__code__.co_freevars, copy.__closure__ or ())
        captured = {name: cell.cell_contents for name, cell in cells}
        return FunctionType(self.code, {**copy.__globals__, **captured, **HELPERS})


def _names(node: ast.AST | None, use: type) -> set[str]:
    found = ast.walk(node) if node else ()
    return {each.id for each in found if isinstance(each, ast.Name) and isinstance(each.ctx, use)}


def _live(statements: list[ast.stmt], assigned: set[str]) -> set[str]:
    """The names that may be read before they are assigned. Those that surely are join `assigned`."""
    live: set[str] = set()
    for each in statements:
        if isinstance(each, (ast.If, ast.While, ast.For)):
            head = each.iter if isinstance(each, ast.For) else each.test
            taken = assigned | _names(getattr(each, "target", None), ast.Store)
            other = set(assigned)
            live |= _names(head, ast.Load) - assigned
            live |= _live(each.body, taken) | _live(each.orelse, other)
            if isinstance(each, ast.If):
                assigned |= taken & other
        else:
            updated = _names(each.target, ast.Store) if isinstance(each, ast.AugAssign) else set()
            live |= (_names(each, ast.Load) | updated) - assigned
            if isinstance(each, ast.Assign):
                assigned.update(*(_names(target, ast.Store) for target in each.targets))
    return live


def _update_of(node: ast.AST) -> tuple[ast.Name, str, int] | None:
    """The name, the operator and the mentions of the name in `a += b`, `a = a + b - c` and so on."""
    if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
        return node.target, OPERATORS.get(type(node.op), ""), 1
    if not isinstance(node, ast.Assign) or not isinstance(node.targets[-1], ast.Name):
        return None
    first, operators = node.value, set[str]()
    while isinstance(first, ast.BinOp):
        operators.add(OPERATORS.get(type(first.op), ""))
        first = first.left
    if len(node.targets) == len(operators) == 1 and getattr(first, "id", "") == node.targets[-1].id:
        return node.targets[-1], operators.pop(), 2
    return None


def _reduction(loop: ast.For, name: str) -> str:
    """The operator with which the loop accumulates in `name`, or "" if it uses it otherwise."""
    nodes = [node for part in (loop.target, *loop.body) for node in ast.walk(part)]
    updates = [each for each in map(_update_of, nodes) if each and each[0].id == name]
    mentions = sum(isinstance(node, ast.Name) and node.id == name for node in nodes)
    operators = {operator for _, operator, _ in updates}
    alone = len(operators) == 1 and mentions == sum(count for _, _, count in updates)
    return operators.pop() if alone else ""


def _breaks(statements: list[ast.stmt]) -> bool:
    return any(
        isinstance(each, ast.Break)
        or _breaks(getattr(each, "orelse", []))
        or (isinstance(each, ast.If) and _breaks(each.body))
        for each in statements
    )


def _reductions(loop: ast.For, rest: list[ast.stmt]) -> dict[str, str]:
    """The operator of each variable that outlives an iteration. It is empty for a serial loop."""
    for node in ast.walk(loop):
        stores_item = isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store)
        if stores_item or (isinstance(node, ast.stmt) and not isinstance(node, PLAIN_STATEMENTS)):
            return {}
    if loop.orelse or _breaks(loop.body):
        return {}
    live = _live(loop.body, _names(loop.target, ast.Store)) | _live(rest, set())
    found = {name: _reduction(loop, name) for name in sorted(live & _names(loop, ast.Store))}
    return found if all(found.values()) else {}


def _indexed(iterated: ast.expr, sequences: dict[str, str], prefix: str) -> str:
    """Returns the text of item `_ea_k`, and notes the sequences that it is taken from."""
    call = iterated if isinstance(iterated, ast.Call) and not iterated.keywords else None
    called, given = (ast.unparse(call.func), call.args) if call else ("", [])
    if called == "enumerate" and len(given) == 1:
        return f"(_ea_k, {_indexed(given[0], sequences, prefix)})"
    if called == "zip":
        return "(" + "".join(_indexed(each, sequences, prefix) + ", " for each in given) + ")"
    name = f"{prefix}_{len(sequences)}"
    if called in ("range", "prange", "numba.prange", "nb.prange"):
        sequences[name] = f"_ea_range({', '.join(map(ast.unparse, given))})"
        return f"{name}.start + _ea_k * {name}.step"
    sequences[name] = ast.unparse(iterated)
    return f"{name}[_ea_k]"


def _phase(loop: ast.For, reductions: dict[str, str], before: list[list[str]]) -> list[ast.stmt]:
    """It counts with `while`, as a range with a step that is not a constant costs a division."""
    phase, first = len(before), 1 + sum(map(len, before))
    sequences: dict[str, str] = {}
    item = _indexed(loop.iter, sequences, f"_ea_{phase}")
    lengths = "".join(f"_ea_len({name}), " for name in sequences)
    places = {name: f"_ea_results[{k}]" for k, name in enumerate(reductions, first)}
    lines = [
        f"if _ea_phase == {phase}:",
        *(f" {name} = {value}" for name, value in sequences.items()),
        *(f" {name} = {IDENTITIES[operator]}" for name, operator in reductions.items()),
        f" _ea_k, _ea_n = _ea_lane, _ea_min(({lengths}))",
        " while _ea_k < _ea_n:",
        f"  {ast.unparse(loop.target)} = {item}",
        "  _ea_k += _ea_team",
        *(f" {place} = {name}" for name, place in places.items()),
        " return 0.0",
        *(f"{name} {reductions[name]}= {place}" for name, place in places.items()),
    ]
    made: Any = ast.parse("\n".join(lines)).body
    next(each for each in made[0].body if isinstance(each, ast.While)).body += loop.body
    return made


def _code_of(definition: ast.FunctionDef, file: str) -> CodeType:
    module = ast.fix_missing_locations(ast.Module([definition], []))
    constants = compile(module, file, "exec", dont_inherit=True).co_consts
    return next(
        each for each in constants if isinstance(each, CodeType) and each.co_name == definition.name
    )


def _operands(code: CodeType) -> list[Any]:
    kinds = ("LOAD_", "STORE_", "BINARY_", "COMPARE_")
    steps = [step for step in instructions(code) if step.opname.startswith(kinds)]
    return [step.argval for step in steps if not isinstance(step.argval, CodeType)]


def _definition_of(code: CodeType) -> ast.FunctionDef | None:
    """There is none for a lambda, or if the file is missing or has changed since it was loaded."""
    try:
        tree = ast.parse("".join(inspect.findsource(code)[0]))
    except (OSError, SyntaxError):
        return None
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef) and node.name == code.co_name:
            start = min([node.lineno, *(each.lineno for each in node.decorator_list)])
            if start == code.co_firstlineno:
                same = _operands(_code_of(node, code.co_filename)) == _operands(code)
                return node if same else None
    return None


def share(code: CodeType, profile: Profile) -> Sharing:
    """Each phase repeats the serial work before it, so a loop is shared only if it outweighs that."""
    definition, sharing = _definition_of(code), Sharing()
    if not definition or code.co_cellvars:
        return sharing
    body, serial, heaviest = [], 0.0, 0.0
    for k, each in enumerate(definition.body):
        cost = sum(profile.costs[line] for line in range(each.lineno, (each.end_lineno or 0) + 1))
        reductions = (
            _reductions(each, definition.body[k + 1 :]) if isinstance(each, ast.For) else {}
        )
        if not isinstance(each, ast.For) or not reductions or cost <= serial:
            body.append(each)
            serial += cost
            continue
        body += _phase(each, reductions, sharing.loops)
        sharing.loops.append(list(reductions.values()))
        if cost > heaviest:
            heaviest, sharing.parallelism = cost, profile.hits[each.lineno] - 1
    if heaviest <= serial:
        return Sharing()
    definition.body = body
    definition.args.posonlyargs[:0] = [ast.arg(name) for name in PARAMETERS]
    sharing.code = _code_of(definition, code.co_filename)
    return sharing
