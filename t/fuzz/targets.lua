-- What each fuzz target does with its bytes, which are also in the file `path`. An input must be
-- read, or refused with a message that starts with the file's name.
local name, path = ...
jit.off()
require("gpuea.base.output").notice = function() end
local core = require("gpuea.core")
local data = require("gpuea.data")
local ea = require("gpuea")
require("gpuea.base.context").threads = 1

local function attempt(work, ...)
  local ok, result = pcall(work, ...)
  assert(ok or tostring(result):find("^" .. path .. ":"), result)
  return ok and result
end

local function check_table(loaded)
  local handle = data.handle(loaded, "fuzz")
  for a, attribute in ipairs(loaded.attributes) do
    local cells = core.column_cells(handle, a)
    assert(#cells == loaded.rows)
    assert(attribute.values or not cells[1] or cells[1] - cells[1] == 0)
  end
end

-- The input's length picks the options, so that all of its bytes can be the file.
local OPTIONS = {
  {},
  {},
  {},
  { target = 1, weights = 2 },
  { header = false, nominal = { 1 }, missing = { "x", 0 } },
  { header = true, delimiter = "blanks", decimal = "comma" },
  { skip = 1, ignore = { 1 }, encoding = "Windows-1250" },
}

local function read_table(bytes)
  local loaded = attempt(ea.load, path, OPTIONS[#bytes % #OPTIONS + 1])
  if not loaded then return end
  check_table(loaded)
  local again = attempt(ea.load, path, { like = loaded })
  if again then
    check_table(again)
    again:free()
  end
  loaded:free()
end

local function config(file)
  local options =
    { { "rate", "number" }, { "input", "path" }, { "names", "list" }, { "on", "boolean" } }
  return function(bytes)
    local ok, problem = pcall(require("gpuea.cli.config").parse, bytes, file, options)
    assert(ok or problem:find("^" .. file .. ":"), problem)
  end
end

local function read_model()
  local model = attempt(ea.load_model, path)
  if model then assert(model:export("sql") and tostring(model)) end
end

-- Any formula that parses must also become a kernel that runs.
local function read_formula(bytes)
  local formula = require("gpuea.optim.fit.formula")
  local parsed = attempt(formula.parse, bytes, path)
  if not (parsed and attempt(formula.resolve, parsed, { "x" }, nil, path)) then return end
  local parameters, inputs = formula.resolve(parsed, { "x" }, nil, path)
  local point, out = { [#parameters + 1] = 0 }, { { false } }
  for k = 1, #parameters do
    point[k], out[k + 1] = k, { false }
  end
  local kernel = require("gpuea.optim.fit.source").of_formula(parsed.tree, parameters, inputs)
  kernel(1, out, { point }, { { 0.5 } })
  for _, row in ipairs(out) do
    assert(type(row[1]) == "number")
  end
end

local targets = {
  arff = read_table, -- these three differ in their seeds
  delimited = read_table,
  encodings = read_table,
  yaml_config = config("c.yaml"),
  lua_config = config("c.lua"),
  original_config = function(bytes)
    attempt(require("gpuea.learn.original_config").parse, bytes, path)
  end,
  rule_text = read_model,
  model = read_model,
  formula = read_formula,
}
return assert(targets[name], "no such target")
