-- Measures gpuea. The suites are in scripts/bench/; each checks its results before it times them.
local ea = require("gpuea")
local measure = require("bench.measure")

-- stylua: ignore
local options = ea.options {
  about = "Measures speed, on the first card if there is one and --device does not say otherwise.",
  { "suite", { "rules", "learning", "auto", "small", "ensembles", "calibration", "values",
    "predict", "loading", "layouts", "islands", "generations", "work", "compiler", "bbob",
    "constraints", "clock", "scaling", "sums", "fitting", "costly", "variables", "ranking",
    "fronts", "discrete", "formulas", "trees", "profile" },
    default = "rules", help = "what to measure" },
  { "scale", "number", default = 1, min = 1e-6, max = 100, help = "shrinks or grows the sizes" },
  { "data", "path", help = "a folder of NAME-train.arff and NAME-test.arff, or other cases" },
  { "sets", "list", help = "those names, or a suite's parts, dimensions or values" },
  { "other", "path", help = "small: another build of gpuea, to time it too" },
  { "python", "string", help = "a Python that has the suite's peers, to time them too" },
  { "until_target", "boolean", default = false,
    help = "discrete: end each run at its target, and give the time that took" },
  { "every", "integer", default = 1, min = 1, help = "formulas: take only every so many cases" },
  { "first", "integer", default = 1, min = 1, help = "formulas: the case to start with" },
  { "repeats", "integer", default = 5, min = 1, help = "timings behind each median" },
}

local device = require("gpuea.compute.device").resolve(options.device, math.huge)

local report = measure.report(options.repeats)
require("bench." .. options.suite)(report, device, options)
ea.result({ suite = options.suite, device = device.name, rows = report.rows }, report:text())
