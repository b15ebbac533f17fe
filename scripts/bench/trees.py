"""usage: trees.py JOB.json

The job has `trees` and their `columns`. Operon evaluates each tree with linear scaling, after at
most `steps` of Levenberg-Marquardt. This prints the errors, and the time and nodes of a mean tree.
"""

import json
import statistics
import sys
import time
from typing import Any

import numpy as np
import pyoperon as op

NAMES = {"+": "Add", "-": "Sub", "*": "Mul", "/": "Div"}


def nodes_of(tree: Any, hashes: list[int]) -> list[Any]:
    """Operon's postfix order has the first operand last."""
    if isinstance(tree, (int, float)):
        node = op.Node(op.NodeType.Constant)
        node.Value, node.Optimize = tree, True
        return [node]
    if isinstance(tree, dict):
        node = op.Node(op.NodeType.Variable, hashes[tree["variable"] - 1])
        node.Value, node.Optimize = 1.0, False
        return [node]
    operands = [node for each in reversed(tree[1:]) for node in nodes_of(each, hashes)]
    return [*operands, op.Node(getattr(op.NodeType, NAMES.get(tree[0], tree[0].title())))]


def measure(job: dict[str, Any]) -> dict[str, Any]:
    columns = np.array([*job["columns"]["inputs"], job["columns"]["targets"]], dtype=np.float32)
    data = op.Dataset(np.asfortranarray(columns.T))
    variables = sorted(data.Variables, key=lambda variable: variable.Index)
    hashes = [variable.Hash for variable in variables[:-1]]
    problem = op.Problem(data)
    problem.TrainingRange = problem.TestRange = op.Range(0, data.Rows)
    problem.Target, problem.InputHashes = variables[-1], hashes
    table, random, metric = op.DispatchTable(), op.RandomGenerator(1), op.NMSE()
    evaluate = op.Evaluator(problem, table, metric, True)
    optimizer = op.LMOptimizer(table, problem, job["steps"], 0)
    fit = op.CoefficientOptimizer(optimizer)
    trees = [op.Tree(nodes_of(tree, hashes)).UpdateNodes() for tree in job["trees"]]
    individual, times = op.Individual(), []
    for _ in range(job["repeats"]):
        start, errors = time.process_time(), []
        for tree in trees:
            individual.Genotype = fit(random, tree)[0] if job["steps"] else tree
            errors.append(min(evaluate(random, individual)[0], 1.0))
        times.append((time.process_time() - start) / len(trees))
    nodes = statistics.mean(tree.Length for tree in trees)
    return {"errors": errors, "seconds": statistics.median(times), "nodes": nodes}


if __name__ == "__main__":
    with open(sys.argv[1]) as file:
        print(json.dumps(measure(json.load(file))))
