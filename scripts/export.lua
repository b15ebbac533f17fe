-- Prints a saved model as source text in another language.
local ea = require("gpuea")

local options = ea.options {
  about = "Prints a model as an SQL expression, as a function in Python, C or Lua, "
    .. "as the original BioHEL's rule text, or if it is a formula, for LaTeX or SymPy.",
  { "model", "path", help = "a file that a learner saved, or rule text" },
  {
    "format",
    { "sql", "python", "c", "lua", "biohel", "latex", "sympy" },
    default = "sql",
    help = "the language",
  },
  {
    "result",
    { "prediction", "confidence", "score", "rule" },
    default = "prediction",
    help = "what the code gives for a row",
  },
  { "class", "string", help = "the class whose probability the score is" },
  { "threshold", "string", help = "P or CLASS=P: the least probability that predicts a class" },
}
if not options.model then ea.usage_error("--model is missing") end

local model = ea.load_model(options.model)
if options.threshold then model = model:with_threshold(options.threshold) end
local wanted = { result = options.result, class = options.class }
assert(io.stdout:write(model:export(options.format, wanted)))
assert(io.stdout:flush())
