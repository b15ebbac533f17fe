-- The operators of expression trees: those that are built in, and a user's own.
local errors = require("gpuea.base.errors")
local schema = require("gpuea.base.schema")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local operators = {}

---@class ea.TreeOperator
---@field name string
---@field arity integer its operands, 1 or 2
---@field value fun(a: number, b: number): number
---@field derivative? fun(a: number, b: number): number, number? by each operand
---@field interval? function of the ends of each operand's range; it returns those of the value's

---An operator's code is its place here, as in kernels/optim/tree_job.h.
---@type ea.TreeOperator[]
operators.BUILT_IN = {
  { name = "+", arity = 2, value = function(a, b) return a + b end },
  { name = "-", arity = 2, value = function(a, b) return a - b end },
  { name = "*", arity = 2, value = function(a, b) return a * b end },
  { name = "/", arity = 2, value = function(a, b) return a / b end },
  { name = "min", arity = 2, value = math.min },
  { name = "max", arity = 2, value = math.max },
  { name = "pow", arity = 2, value = function(a, b) return math.exp(b * math.log(a)) end },
  { name = "aq", arity = 2, value = function(a, b) return a / math.sqrt(1 + b * b) end },
  { name = "square", arity = 1, value = function(a) return a * a end },
  { name = "cube", arity = 1, value = function(a) return a * a * a end },
  { name = "sqrt", arity = 1, value = math.sqrt },
  { name = "exp", arity = 1, value = math.exp },
  { name = "log", arity = 1, value = function(a) return math.log(a) end },
  { name = "sin", arity = 1, value = math.sin },
  { name = "cos", arity = 1, value = math.cos },
  { name = "tanh", arity = 1, value = math.tanh },
  { name = "abs", arity = 1, value = math.abs },
  { name = "asin", arity = 1, value = math.asin },
  { name = "atan", arity = 1, value = math.atan },
}

local MOST_OWN = 8

---@type ea.Option[]
local OWN = {
  { "name", "string" },
  { "arity", "integer", default = 1, min = 1, max = 2 },
  { "value", "function" },
  { "derivative", "function" },
  { "interval", "function" },
}

---@param given table
---@param codes table<string, integer>
---@return ea.TreeOperator
local function read_own(given, codes)
  local own = schema.apply(OWN, given, "trees: operators")
  if not own.name or not own.value then
    errors.fail("trees: operators: an operator of your own needs a name and a value")
  elseif codes[own.name] then
    errors.fail("trees: operators: the name %s is taken", text.show(own.name))
  end
  return own
end

---Sets of operators have a bit for each code.
---@class (private) ea.OperatorSet
---@field list ea.TreeOperator[] all that a tree may hold, by their codes
---@field codes table<string, integer>
---@field known integer
---@field binary integer
---@field chosen integer those that new nodes get
---@field own? string the source of the user's own

---@param given (string|ea.TreeOperator)[]
---@return ea.OperatorSet
function operators.read(given)
  local list, names = tables.copy_list(operators.BUILT_IN), tables.pluck(operators.BUILT_IN, "name")
  local set = { list = list, codes = tables.positions(names), known = 0, binary = 0, chosen = 0 }
  if #given == 0 then errors.fail("trees: operators: expected at least one") end
  for _, each in ipairs(given) do
    if type(each) == "table" then
      list[#list + 1] = read_own(each, set.codes)
      each = list[#list].name
      set.codes[each] = #list
    elseif not set.codes[each] then
      local form = "trees: operators: %s is unknown; choose from %s"
      errors.fail(form, text.show(each), table.concat(names, " "))
    end
    set.chosen = bit.bor(set.chosen, bit.lshift(1, set.codes[each]))
  end
  if #list > #names + MOST_OWN then
    errors.fail("trees: operators: at most %d may be your own, got %d", MOST_OWN, #list - #names)
  end
  for code, each in ipairs(list) do
    set.known, set.binary = set.known + 2 ^ code, set.binary + (each.arity - 1) * 2 ^ code
  end
  if #list > #names then set.own = require("gpuea.optim.trees.own").source(list, #names + 1) end
  return set
end

return operators
