"""Runs the files that are named on standard input, one a line, as parts of one program.

What each prints goes to FILE.out and FILE.err. The answer, a line on descriptor 3, is 0, or else
"lacks PACKAGE". Any other failure ends the process.
"""

import os
import sys
import types

requests, answers = os.fdopen(os.dup(0)), os.fdopen(os.dup(3), "w")
os.close(3)  # or a worker that outlives us would hold it open
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
sys.path[0] = os.getcwd()
program = sys.modules["__main__"] = types.ModuleType("__main__")

for path in map(str.rstrip, requests):
    for descriptor, suffix in (1, ".out"), (2, ".err"):
        with open(path + suffix, "w") as file:
            os.dup2(file.fileno(), descriptor)
    answer = "0"
    try:
        with open(path) as file:
            exec(compile(file.read(), path, "exec"), vars(program))  # noqa: S102
    except ModuleNotFoundError as error:
        if not error.name or error.name.startswith("gpuea"):
            raise
        answer = f"lacks {error.name}"
    sys.stdout.flush()
    print(answer, file=answers, flush=True)
