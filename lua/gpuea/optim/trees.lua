-- A kind of expression trees has their operators and limits, and the primitives of genetic
-- programming. Those work on fp32 arrays with a tree in each row, and only queue their work.
local array = require("gpuea.compute.array")
local context = require("gpuea.base.context")
local core = require("gpuea.core")
local device = require("gpuea.compute.device")
local errors = require("gpuea.base.errors")
local object = require("gpuea.base.object")
local operators = require("gpuea.optim.trees.operators")
local schema = require("gpuea.base.schema")
local sequence = require("gpuea.compute.sequence")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")
local tree_data = require("gpuea.optim.trees.data")

require("gpuea.compute.indexing") -- for array.watch_faults

local trees = {}

local MOST_NODES, HEAD, LARGEST = 255, 4, 3.4e38

-- These are numbered as in kernels/optim/tree_job.h.
local TASKS = { evaluate = 0, fit = 1, predict = 2, bounds = 3 }
local VARIATIONS = text.matches(
  "crossover subtree point constant insert delete hoist prune factor term graft random",
  "%S+"
)
local VARIATION_NUMBERS = tables.positions(VARIATIONS)

---@type ea.Option[]
local OPTIONS = {
  { "variables", "integer", min = 1, max = 1e6, help = "how many a tree can use" },
  { "operators", "any", help = "a list of names, or of your own (default: + - * /)" },
  { "max_size", "integer", default = 40, min = 1, max = MOST_NODES, help = "the most nodes" },
  { "max_depth", "integer", min = 1, max = MOST_NODES, help = "the most from the root to a leaf" },
  { "max_nesting", "integer", min = 0, max = MOST_NODES, help = "the most functions among those" },
  { "constants", "number", default = 0.2, min = 0, max = 1, help = "the part of new leaves" },
  { "factors", "number", default = 0.3, min = 0, max = 1, help = "of new variables, that get one" },
  { "seed", "integer", min = 0, help = "of its random numbers (default: --seed)" },
  { "device", "any", help = "a device or its name (default: --device)" },
}

---@type ea.Option[]
local EVALUATE = {
  { "where", "any", help = "a list of integers, with 0 for each tree to leave alone" },
  { "check", "boolean", default = true, help = "refuse a tree that may have a pole in the ranges" },
}
local FIT = tables.joined({
  EVALUATE,
  { { "steps", "integer", default = 10, min = 0, max = 1000, help = "at most, for each tree" } },
})

---A number, `{ variable = j }`, or an operator's name and then its operands.
---@alias ea.Tree number|table

---@class ea.Trees
---@field variables integer
---@field max_size integer
---@field columns integer of its arrays
---@field codes table<string, integer> of the operators, by their names
---@field variations string[] in the order of their numbers
local Trees = object.class("a kind of trees")

---@class (private) ea.TreesState: ea.OperatorSet
---@field variables integer
---@field max_size integer
---@field max_depth integer
---@field max_nesting integer
---@field constants number
---@field factors number
---@field seed integer
---@field round integer
---@field stream integer
---@field device any

---Describes expression trees, and gives the operations on them.
---@param options table
---@return ea.Trees
function trees.new(options)
  local s = schema.apply(OPTIONS, options, "trees")
  if not s.variables then errors.fail("trees: give the number of variables") end
  local listed = s.operators or { "+", "-", "*", "/" }
  if type(listed) ~= "table" then
    errors.fail("trees: operators: expected a list, got %s", text.show(listed))
  end
  local state = tables.copy(s, operators.read(listed), { round = 0, stream = 0 })
  state.max_depth, state.max_nesting = s.max_depth or MOST_NODES, s.max_nesting or MOST_NODES
  state.seed = s.seed or context.seed
  if bit.band(state.chosen, 2 ^ state.codes["*"]) == 0 then state.factors = 0 end
  return object.new(Trees, {
    variables = s.variables,
    max_size = s.max_size,
    columns = HEAD + 2 * s.max_size,
    codes = tables.copy(state.codes),
    variations = tables.copy_list(VARIATIONS),
  }, state)
end

---@param k ea.TreesState
---@param tree any
---@param row number[] gets its nodes
---@param depth integer
local function append(k, tree, row, depth)
  if depth > k.max_size or #row >= HEAD + 2 * k.max_size then
    errors.fail("pack: the tree has more than %s", text.count(k.max_size, "node"))
  end
  local code, value = 0, 0
  if type(tree) == "number" and math.abs(tree) <= LARGEST then
    value = tree
  elseif type(tree) ~= "table" then
    errors.fail(
      "pack: expected a finite number, a variable or an operator, got %s",
      text.show(tree)
    )
  elseif tree.variable ~= nil then
    local variable = { "variable", "integer", min = 1, max = k.variables }
    code = -schema.argument(variable, tree.variable, "pack")
  else
    code = k.codes[tree[1]] or errors.fail("pack: the operator %s is unknown", text.show(tree[1]))
    local arity = k.list[code].arity
    if #tree ~= arity + 1 then
      errors.fail("pack: %s takes %s, got %d", tree[1], text.count(arity, "operand"), #tree - 1)
    end
    for place = 2, #tree do
      append(k, tree[place], row, depth + 1)
    end
  end
  row[#row + 1], row[#row + 2] = code, value
end

---Checks a tree, and returns it as a row of an array holds it.
---@param tree ea.Tree
---@return number[]
function Trees:pack(tree)
  local k, row = object.state(self, Trees, "pack"), { 0, math.huge, 0, 1 }
  append(k, tree, row, 1)
  row[1] = (#row - HEAD) / 2
  if row[1] > k.max_size then
    errors.fail("pack: the tree has more than %s", text.count(k.max_size, "node"))
  end
  for column = #row + 1, HEAD + 2 * k.max_size do
    row[column] = 0
  end
  return row
end

---The tree in a row of an array, without its offset and scale.
---@param row number[]
---@return ea.Tree? # nil if the row is empty
function Trees:unpack(row)
  local k, stack = object.state(self, Trees, "unpack"), {}
  local size = type(row) == "table" and row[1]
  local valid = type(size) == "number" and size % 1 == 0 and size >= 0 and #row >= HEAD + 2 * size
  for node = 1, valid and size or 0 do
    local code = row[HEAD + 2 * node - 1]
    local made = row[HEAD + 2 * node] ---@type ea.Tree
    local operator = k.list[code]
    if operator and #stack >= operator.arity then
      made = { operator.name }
      for place = operator.arity + 1, 2, -1 do
        made[place] = table.remove(stack)
      end
    elseif code ~= 0 then
      valid = valid and type(code) == "number" and code % 1 == 0 and code < 0
      valid, made = valid and -code <= k.variables, { variable = valid and -code }
    end
    stack[#stack + 1] = made
  end
  if not valid or #stack > 1 then errors.fail("unpack: the row holds no tree of this kind") end
  return stack[1]
end

---Makes an array of trees.
---@param given integer|ea.Tree[] how many, which are then random, or else the trees
---@return ea.Array
function Trees:array(given)
  local k = object.state(self, Trees, "array")
  local options = { type = "fp32", columns = HEAD + 2 * k.max_size, device = k.device }
  if type(given) == "table" then
    options.values = tables.map(given, function(tree) return self:pack(tree) end)
    return array.new(options)
  end
  options.rows = schema.argument({ "rows", "integer", min = 1 }, given, "array")
  local made = array.new(options)
  self:randomize(made)
  return made
end

---Packs the rows on which trees are evaluated and fitted.
---@param options table `inputs`, `targets`, `weights`, `lower` and `upper`
---@return ea.TreeData
function Trees:data(options)
  local k = object.state(self, Trees, "data")
  return tree_data.new(options, k.variables, k.device)
end

---Later calls draw numbers that depend only on the seed, this round and the calls since.
---@param round integer
function Trees:set_round(round)
  local k = object.state(self, Trees, "set_round")
  k.round, k.stream = schema.argument({ "round", "integer", min = 0 }, round, "set_round"), 0
end

---Runs a call of the core, whose tables are arrays. A recording replays it from the host.
---@param k ea.TreesState
---@param operation function
---@param call table
---@param caller string
local function queue(k, operation, call, caller)
  local function run()
    local arrays, apart, handles = {}, false, tables.copy(call)
    for _, each in pairs(call) do
      if type(each) == "table" then
        arrays[#arrays + 1] = each
        apart = apart or each.device ~= arrays[1].device
      end
    end
    if apart then array.bring_together(arrays, 0, caller) end
    for key, each in pairs(call) do
      if type(each) == "table" then
        handles[key] = object.state(each, array.class, caller).handle
      end
    end
    if operation == core.vary_trees then k.stream = (k.stream + 1) % 2 ^ 32 end
    operation(handles, k, caller)
    array.watch_faults(arrays[1].device)
  end
  if device.recording then return sequence.step(run) end
  run()
end

---@param given any
---@param caller string
---@param name string
---@return ea.Array
local function expect(given, caller, name)
  if not object.is(given, array.class) then
    errors.fail("%s: %s: expected an array, got %s", caller, name, text.show(given))
  end
  return given
end

---@param k ea.TreesState
---@param given any
---@param caller string
---@return ea.Array|integer
local function limits_of(k, given, caller)
  if type(given) == "table" then return expect(given, caller, "limits") end
  return schema.argument(
    { "limits", "integer", min = 1, max = k.max_size },
    given or k.max_size,
    caller
  )
end

---Fills an array with random trees, whose sizes are spread evenly up to the limit.
---@param population ea.Array
---@param limits? integer|ea.Array the most nodes, or a list of integers with each tree's own
function Trees:randomize(population, limits)
  local k = object.state(self, Trees, "randomize")
  local call = { children = expect(population, "randomize", "trees"), how = #VARIATIONS }
  call.limits = limits_of(k, limits, "randomize")
  queue(k, core.vary_trees, call, "randomize")
end

---Makes each child from its parents, by a crossover or a mutation.
---@param children ea.Array
---@param parents ea.Array
---@param mates ea.Array integers, with the rows of each child's first and second parent
---@param how string|ea.Array a variation, or each child's number of one; 0 copies the first parent
---@param limits? integer|ea.Array the most nodes, or a list of integers with each child's own
function Trees:vary(children, parents, mates, how, limits)
  local k = object.state(self, Trees, "vary")
  queue(k, core.vary_trees, {
    children = expect(children, "vary", "children"),
    parents = expect(parents, "vary", "parents"),
    mates = expect(mates, "vary", "mates"),
    how = object.is(how, array.class) and how
      or VARIATION_NUMBERS[schema.argument({ "how", VARIATIONS }, how, "vary")],
    limits = limits_of(k, limits, "vary"),
  }, "vary")
end

---@param self ea.Trees
---@param caller string
---@param population any
---@param data any
---@param s {where: any, check: boolean?, steps: integer?, into: any}
local function run_on_data(self, caller, population, data, s)
  local k, d = object.state(self, Trees, caller), object.state(data, tree_data.class, caller)
  if not (s.into or d.has_targets) then errors.fail("%s: the data has no targets", caller) end
  if d.ranges.rows ~= k.variables then
    local got = text.count(d.ranges.rows, "variable")
    errors.fail("%s: the data has %s, and the trees have %d", caller, got, k.variables)
  end
  queue(k, core.run_trees, {
    task = TASKS[caller],
    trees = expect(population, caller, "trees"),
    where = s.where ~= nil and expect(s.where, caller, "where") or nil,
    into = s.into,
    check = s.check,
    steps = s.steps or 0,
    data = d.items,
    ranges = d.ranges,
    rows = d.rows,
    mean = d.mean,
    spread = d.spread,
  }, caller)
end

---Stores in each row the tree's best offset and scale, and the error that they leave.
---@param population ea.Array
---@param data ea.TreeData
---@param options? {where: ea.Array?, check: boolean?}
function Trees:evaluate(population, data, options)
  run_on_data(self, "evaluate", population, data, schema.apply(EVALUATE, options or {}, "evaluate"))
end

---Fits each tree's constants by Levenberg-Marquardt, and stores what `evaluate` does.
---@param population ea.Array
---@param data ea.TreeData
---@param options? {where: ea.Array?, check: boolean?, steps: integer?}
function Trees:fit(population, data, options)
  run_on_data(self, "fit", population, data, schema.apply(FIT, options or {}, "fit"))
end

---@param self ea.Trees
---@param caller "predict"|"bounds"
---@param population any
---@param data any
---@param into any
---@return number[][]?
local function run_into(self, caller, population, data, into)
  local function fill(to)
    local s = { into = expect(to, caller, "into"), check = caller == "bounds" }
    run_on_data(self, caller, population, data, s)
  end
  if into ~= nil then return fill(into) end
  local columns = caller == "bounds" and 2 or object.state(data, tree_data.class, caller).rows
  local like = expect(population, caller, "trees")
  return array.fetch(
    caller,
    { like = like, rows = like.rows, columns = columns, type = "fp64" },
    fill
  )
end

---Each tree's offset plus its scale times its value, with a column for each row of the data.
---@param population ea.Array
---@param data ea.TreeData
---@param into? ea.Array takes them, and they are then not returned
---@return any
function Trees:predict(population, data, into)
  return run_into(self, "predict", population, data, into)
end

---A lower and an upper bound of each tree's values within the data's ranges, without its offset
---and scale. Both are infinite if it may have a pole or an undefined value there.
---@param population ea.Array
---@param data ea.TreeData
---@param into? ea.Array takes them, and they are then not returned
---@return any
function Trees:bounds(population, data, into)
  return run_into(self, "bounds", population, data, into)
end

function Trees:__tostring()
  local nodes = text.count(self.max_size, "node")
  return ("trees of up to %s over %s"):format(nodes, text.count(self.variables, "variable"))
end

return trees
