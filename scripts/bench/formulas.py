"""Prints whether SymPy finds two formulas equal, up to a constant factor or offset.

The arguments are the true formula, the one found, and the variables, each as NAME:LOWER:UPPER.
"""

import signal
import sys

import sympy
from sympy.parsing.sympy_parser import convert_xor, parse_expr, standard_transformations

PATIENCE_SECONDS = 20


def read(formula: str, names: dict[str, object]) -> sympy.Expr:
    """Decimals become fractions, or multiples of pi if they are such to 14 digits."""
    tree = parse_expr(formula, dict(names), (*standard_transformations, convert_xor))
    return tree.xreplace({number: exact(number) for number in tree.atoms(sympy.Float)})


def exact(number: sympy.Float) -> sympy.Expr:
    for unit in (1, sympy.pi, 1 / sympy.pi):
        near = sympy.Rational(str(sympy.N(number / unit, 17))).limit_denominator(1000) * unit
        if abs(sympy.N(near - number)) <= 1e-14 * abs(number):
            return near
    return sympy.Rational(str(number))


def main(truth: str, found: str, variables: str) -> None:
    names: dict[str, object] = {"arcsin": sympy.asin, "min": sympy.Min, "max": sympy.Max}
    for variable in variables.split():
        name, lower, _ = variable.split(":")
        names[name] = sympy.Symbol(name, real=True, positive=float(lower) > 0 or None)
    a, b = read(truth, names), read(found, names)
    signal.alarm(PATIENCE_SECONDS)
    print(any(not sympy.simplify(each).free_symbols for each in (b / a, b - a)))


if __name__ == "__main__":
    main(*sys.argv[1:])
