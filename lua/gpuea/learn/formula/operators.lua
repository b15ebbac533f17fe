-- The operators of a search: those that the user chose and defined, and their names in a model.
local defined = require("gpuea.model.formula.operators")
local errors = require("gpuea.base.errors")
local expression = require("gpuea.learn.formula.expression")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")
local tree_operators = require("gpuea.optim.trees.operators")

local operators = {}

local MODEL_NAMES = { ["+"] = "add", ["-"] = "sub", ["*"] = "mul", ["/"] = "div" }
local OWN_NAMES = { add = "+", sub = "-", mul = "*", div = "/", ["^"] = "pow", ln = "log" }
local ALWAYS = text.word_set("+ - * neg") -- a formula's scale, offset and signs need them
local AQ = { "/", { variable = 1 }, { "sqrt", { "+", 1, { "square", { variable = 2 } } } } }

---@class (private) ea.FormulaOperators
---@field list {name: string, arity: integer, given: string|table}[] `given` is for `ea.trees`
---@field chosen table<string, integer> their positions
---@field allowed table<string, any> in a printed formula, where definitions are written out
---@field definitions table<string, ea.Expression> of the variables 1 and 2

---@param node ea.FormulaTerm of the names x and y
---@return ea.Expression
local function from_model(node)
  if node.op == "number" then return node.value end
  if node.op == "name" then return { variable = node.name == "x" and 1 or 2 } end
  if node.op == "pow" and node[2].value == 2 then return { "square", from_model(node[1]) } end
  return { OWN_NAMES[node.op] or node.op, from_model(node[1]), node[2] and from_model(node[2]) }
end

---@param tree ea.Expression
---@param variables ea.FormulaVariable[]
---@return ea.FormulaTerm
function operators.for_model(tree, variables)
  local function leaf(each)
    return type(each) == "number" and { op = "number", value = each }
      or variables[each.variable].leaf
  end
  return expression.fold(
    tree,
    leaf,
    function(name, a, b) return { op = MODEL_NAMES[name] or name, a, b } end
  )
end

---@param definition ea.Expression
---@return function # plain Lua, which the compiler can read
local function function_of(definition)
  local forms = { neg = "-(%s)", square = "(%s)^2", cube = "(%s)^3", pow = "(%s)^(%s)" }
  local function leaf(each)
    return type(each) == "number" and ("%.17g"):format(each) or each.variable == 1 and "x" or "y"
  end
  local function node(name, a, b)
    if MODEL_NAMES[name] then return ("(%s) %s (%s)"):format(a, name, b) end
    return forms[name] and forms[name]:format(a, b)
      or ("math.%s(%s)"):format(name, b and a .. ", " .. b or a)
  end
  local body = expression.fold(definition, leaf, node)
  local parameters = body:find("y") and "x, y" or "x"
  return assert(loadstring(("return function(%s) return %s end"):format(parameters, body)))()
end

---A flag's list is cut at every comma, also at the one in `min(x, y)`.
---@param items any[]
---@return string[]
local function rejoined(items)
  local whole, open = {}, false
  for _, item in ipairs(items) do
    local last = open and #whole or #whole + 1
    whole[last] = (open and whole[last] .. ", " or "") .. tostring(item)
    open = whole[last]:gsub("%b()", ""):find("(", 1, true) ~= nil
  end
  return whole
end

---@param given table by name, or a list of NAME=FORMULA and of files that return such a table
---@return table<string, string|function>
local function definitions_in(given)
  local all = {}
  for key, item in pairs(given) do
    if type(key) == "string" then all[key] = item end
  end
  for _, item in ipairs(rejoined(given)) do
    local name, formula = tostring(item):match("^%s*([%w_]+)%s*=(.*)$")
    local own = name and { [name] = formula } or tostring(item):find("%.lua$") and dofile(item)
    if type(own) ~= "table" or own[1] ~= nil then
      local form =
        "--define: expected NAME=FORMULA, or a .lua file that returns operators by name, got %s"
      errors.usage(form, text.show(item))
    end
    tables.update(all, own)
  end
  return all
end

---@param names (string|number)[] of built-in operators
---@param own? table as for `definitions_in`
---@return ea.FormulaOperators
function operators.choose(names, own)
  local set = { list = {}, chosen = {}, allowed = {}, definitions = { aq = AQ } }
  local built_in, known = tree_operators.BUILT_IN, tables.pluck(tree_operators.BUILT_IN, "name")
  local function add(name, arity, given)
    if set.chosen[name] then return end
    table.insert(set.list, { name = name, arity = arity, given = given })
    set.chosen[name] = #set.list
    tables.update(
      set.allowed,
      set.definitions[name] and expression.operators(set.definitions[name]) or { [name] = true }
    )
  end
  local users = definitions_in(own or {})
  for _, written in ipairs(names) do
    local name = OWN_NAMES[written] or tostring(written)
    local operator = built_in[tables.positions(known)[name]]
    if operator then
      add(name, operator.arity, name)
    elseif not users[name] then
      local form = "--operators: unknown operator %s%s; the built-in ones are %s"
      errors.usage(form, text.show(name), text.suggest(name, known), table.concat(known, " "))
    end
  end
  for _, name in ipairs(tables.sorted_keys(users)) do
    local operator = defined.define(name, users[name])
    set.definitions[name] = from_model(operator.tree)
    local value = function_of(set.definitions[name])
    add(name, operator.arity, { name = name, arity = operator.arity, value = value })
  end
  if not set.list[1] then errors.usage("--operators: expected at least one") end
  return set
end

---@param set ea.FormulaOperators
---@param tree ea.Expression
---@return ea.Expression # with definitions written out
function operators.expanded(set, tree)
  return expression.fold(tree, function(leaf) return leaf end, function(name, a, b)
    if not set.definitions[name] then return { name, a, b } end
    local function operand(leaf)
      return type(leaf) == "number" and leaf or leaf.variable == 1 and a or b
    end
    return expression.fold(set.definitions[name], operand)
  end)
end

---@param tree ea.Expression
---@param allowed table<string, any>
---@param nesting integer
---@return boolean # whether it keeps to those operators and that nesting
function operators.keeps(tree, allowed, nesting)
  for name in pairs(expression.operators(tree)) do
    if not (allowed[name] or ALWAYS[name]) then return false end
  end
  return expression.nesting(tree) <= nesting
end

return operators
