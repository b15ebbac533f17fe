-- A space stands between the genes that methods search and the points that a user sees, if these
-- differ by names, scales or choices. It rewrites a task in genes, so no method knows of it.
local bundled = require("gpuea.compute.bundled")
local array = require("gpuea.compute.array")
local checkpoint = require("gpuea.optim.checkpoint")
local errors = require("gpuea.base.errors")
local foreign = require("gpuea.optim.foreign")
local objective = require("gpuea.optim.objective")
local scales = require("gpuea.optim.scales")
local schema = require("gpuea.base.schema")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")
local variables = require("gpuea.optim.variables")

local space = {}

local MOST_WIDE_IN_LUA = 1000 -- variables: each thread of a compiled objective holds their values

-- stylua: ignore
local scale_rows = bundled.kernel("space.scale_rows", "real[][] real[][] fp64[][]",
function(i, numbers, points, all_scales)
  for j = 1, #points[i] do
    numbers[i][j] = scales.value(points[i][j], all_scales[j])
  end
end)

---@class ea.Space
---@field variables ea.Variable[]
---@field scales ea.GeneScale[]
---@field named boolean
---@field curved boolean some scale is not linear
---@field point fun(genes: number[]): table a new one, as the user's Lua sees it. It compiles
---@field on_card? ea.Array the scales
local Space = {}
Space.__index = Space

---The compiler needs each field's name as a constant, so this function is written out.
---@param list ea.Variable[]
---@param all ea.GeneScale[]
---@return fun(genes: number[]): table<string, any>
local function naming(list, all)
  local lines = { "local value, scales, variables = ... return function(genes) return {" }
  for j, v in ipairs(list) do
    local form = v.choices and "variables[J].choices[genes[J] + 1]"
      or scales.is_linear(all[j]) and "genes[J]"
      or "value(genes[J], scales[J])"
    lines[j + 1] = ("[%q] = %s,"):format(v.name, (form:gsub("J", j)))
  end
  return assert(load(table.concat(lines, "\n") .. "} end", "=variables"))(scales.value, all, list)
end

---@param all ea.GeneScale[]
---@return fun(genes: number[]): number[]
local function scaling(all)
  return function(genes)
    local x = {}
    for j = 1, #genes do
      x[j] = scales.value(genes[j], all[j])
    end
    return x
  end
end

---@param list ea.Variable[]
---@return ea.Space
function space.new(list)
  local all, named = tables.map(list, scales.new), list[1].name ~= nil
  local self = { variables = list, scales = all, named = named }
  self.curved = #tables.filter(all, scales.is_linear) < #all
  self.point = named and naming(list, all) or scaling(all)
  return setmetatable(self, Space)
end

---@return string[]? # of the variables, if they have any
function Space:names() return self.named and tables.pluck(self.variables, "name") or nil end

---@param v ea.Variable
---@param given any
---@param place string
---@return number # the value, or the position of the choice
local function number_of(v, given, place)
  if not v.choices then
    return schema.argument({ v.name, "number", min = v.lower, max = v.upper }, given, place)
  end
  local position = tables.positions(v.choices)[given]
  if position then return position - 1 end
  local known = table.concat(tables.map(v.choices, text.show), ", ")
  error(("%s: %s: expected one of %s, got %s"):format(place, v.name, known, text.show(given)), 0)
end

---Checks a user's point. A variable that it leaves out is in the middle of its scale.
---@param x any by name, or else a valid list
---@param place string for errors
---@param pinned? boolean the genes give exactly this point back
---@return number[] genes
function Space:genes(x, place, pinned)
  local names, genes = tables.pluck(self.variables, "name"), {}
  if self.named and (type(x) ~= "table" or x[1] ~= nil) then
    errors.fail("%s: expected values by name, as in { %s = ... }", place, names[1])
  end
  local known = tables.positions(names)
  for _, name in
    ipairs(
      self.named and tables.sorted_keys(x, function(a, b) return tostring(a) < tostring(b) end)
        or {}
    )
  do
    if not known[name] then
      local hint = text.suggest(tostring(name), names)
      errors.fail("%s: there is no variable %s%s", place, text.show(name), hint)
    end
  end
  for j, v in ipairs(self.variables) do
    local given, s = x[v.name or j], self.scales[j]
    local least, most = scales.range(s)
    local number = given ~= nil and (self.named and number_of(v, given, place) or given)
    genes[j] = number and scales.gene(number, s) or least / 2 + most / 2
    if number and pinned then scales.pin(number, s) end
  end
  return genes
end

---Turns a batch into the numbers that code other than Lua gets. A card rounds a little differently
---from LuaJIT, so LuaJIT does the CPU's batches, whose best point then is exactly the result's.
---@param points ea.Array of genes
---@param into ea.Buffer
---@return ea.Array # with each choice as its position from 0
function Space:numbers(points, into)
  if not self.curved then return points end
  local on = points.device
  local numbers = into:rows(on, points.type, points.rows, points.columns)
  if on.name == "cpu" then
    numbers:set(tables.map(points:get(), scaling(self.scales)))
    return numbers
  end
  self.on_card = self.on_card or array.new({ values = self.scales, device = on })
  local site = { device = on, seed = 0, round = 0 }
  bundled.launch(site, scale_rows, points.rows, numbers, points, self.on_card)
  return numbers
end

---@param value ea.Choice
---@return string
function space.written(value)
  return type(value) == "number" and text.number(value) or tostring(value)
end

---@param t ea.Task
---@param genes number[]
---@return table # a new one
function space.point(t, genes) return (t.space and t.space.point or tables.copy_list)(genes) end

---@param t ea.Task
---@param genes number[]
---@return string # what a command reads for that point, without the line's end
function space.line(t, genes)
  local x, words = t.space and t.space.point(genes) or genes, {}
  for j = 1, t.dim do
    local name = t.space and t.space.variables[j].name
    words[j] = name and name .. "=" .. space.written(x[name]) or ("%.17g"):format(x[j])
  end
  return table.concat(words, " ")
end

---A user's own method, and steps that are shares of the range, are meant for the box as it is. So
---is a checkpoint that was written without wide scales.
---@param t ea.Task
---@return boolean
local function may_widen(t)
  local fp32 = t.precision == "fp32" or t.foreign and t.foreign.type == "fp32"
  if t.own or fp32 or t.given.sigma or t.given.learning_rate then return false end
  local saved = t.checkpoint and not t.variables and checkpoint.identity_in(t.checkpoint)
  return not saved or saved.variables ~= nil
end

---@param t ea.Task with `variables`
---@return ea.Variable[]
local function named_variables(t)
  for _, name in ipairs({ "dim", "lower", "upper", "integer", "binary" }) do
    if t[name] ~= nil then errors.fail("%s: give variables or %s, not both", t.caller, name) end
  end
  local list, whole = variables.read(t.variables, t.caller), {}
  if may_widen(t) then variables.widen(list) end
  for j, v in ipairs(list) do
    whole[#whole + 1] = v.integer and v.scale ~= "log" and j or nil
    for _, choice in ipairs(t.command and v.choices or {}) do
      if tostring(choice):find("[%c ]") then
        local form = "%s: variable %s: a command's line cannot hold the white space in %s"
        errors.fail(form, t.caller, v.name, text.show(choice))
      end
    end
  end
  t.integer = whole[1] and whole
  return list
end

---@param t ea.Task
---@return ea.Variable[]?
---@return number[]? start
local function wide_variables(t)
  local list, start = variables.of_wide_box(t)
  if not (list and variables.widen(list) and may_widen(t)) then return nil end
  t.objective = objective.in_lua(t.objective) or t.objective
  local in_lua = type(t.objective) == "function" or t.constrained and not t.ranges
  return not (in_lua and #list > MOST_WIDE_IN_LUA) and list or nil, start
end

---Has each of the user's functions take genes.
---@param t ea.Task
local function wrap_functions(t)
  local self, made = assert(t.space), {}
  local function wrapped(f)
    made[f] = made[f]
      or foreign.is(f) and foreign.new(tables.copy(f, { space = self }))
      or objective.composed(f, self.point)
    return made[f]
  end
  local f = t.foreign or objective.in_lua(t.objective)
  t.objective = f and wrapped(f) or t.objective
  t.foreign, t.scaled_apart = t.foreign and t.objective, t.objective and not f and self.curved
  for _, name in ipairs({ "inequalities", "equalities", "ranges" }) do
    t[name] = t[name] and tables.map(t[name], wrapped)
  end
end

---Gives a task its `space` if it needs one, and then its box, first guess and functions in genes.
---@param t ea.Task as it was read
function space.adopt(t)
  local list, start
  if t.variables ~= nil then
    list, start = named_variables(t), t.start
  else
    list, start = wide_variables(t)
  end
  if not list then return end
  t.space, t.dim, t.lower, t.upper = space.new(list), #list, {}, {}
  for j, s in ipairs(t.space.scales) do
    t.lower[j], t.upper[j] = scales.range(s)
  end
  t.start = start ~= nil and t.space:genes(start, t.caller .. ": start", true) or nil
  wrap_functions(t)
end

return space
