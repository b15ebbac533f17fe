-- Prints a saved model as source text in another language.
local ea = require("gpuea")

local options = ea.options {
  about = "Prints a model as an SQL expression, as a function in Python, C or Lua, "
    .. "or as the original BioHEL's rule text.",
  { "model", "path", help = "a file that biohel --model saved, or rule text" },
  { "format", { "sql", "python", "c", "lua", "biohel" }, default = "sql", help = "the language" },
}
if not options.model then ea.usage_error("--model is missing") end

assert(io.stdout:write(ea.load_model(options.model):export(options.format)))
assert(io.stdout:flush())
