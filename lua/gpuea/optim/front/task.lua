-- The options of a search with several objectives, checked against the rest of its task.
local array = require("gpuea.compute.array")
local errors = require("gpuea.base.errors")
local pareto = require("gpuea.compute.pareto")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local front_task = {}

local USUAL_SIZE = 100
local SIGNS = { min = 1, max = -1 }

-- The options that cannot apply, each with the reason.
local REFUSED = {
  { "target", "a front has no single best value: stop by evaluations, seconds or stall" },
  { "noisy", "its estimates need a single best point: average in the objective instead" },
  { "data", "each front needs a search of its own" },
  { "fast_math", "it needs fp32, and a front is found in fp64" },
}

---@param t ea.Task
---@return integer[] # for each objective, what turns its value into a cost
local function signs_of(t)
  local given, signs = t.directions, {}
  if given and t.maximize then
    errors.fail("%s: directions already says which objectives to maximize", t.caller)
  elseif given and #given ~= t.objectives then
    local form = "%s: directions has %s, but objectives is %d"
    errors.fail(form, t.caller, text.count(#given, "item"), t.objectives)
  end
  for m = 1, t.objectives do
    local word = given and given[m] or t.maximize and "max" or "min"
    signs[m] = SIGNS[word]
      or errors.fail("%s: directions: expected min or max, got %s", t.caller, text.show(word))
  end
  return signs
end

---Names go into the headers of tables, beside those of the variables.
---@param t ea.Task
---@return string[]
local function names_of(t)
  local given, names, taken = t.objective_names, {}, {}
  if given and #given ~= t.objectives then
    local form = "%s: objective_names has %s, but objectives is %d"
    errors.fail(form, t.caller, text.count(#given, "item"), t.objectives)
  end
  for _, v in ipairs(given and type(t.variables) == "table" and t.variables or {}) do
    if type(v) == "table" and type(v.name) == "string" then taken[v.name] = true end
  end
  for m = 1, t.objectives do
    local name = given and tostring(given[m]) or "value" .. m
    if not name:find("^%C+$") or taken[name] then
      local form = "%s: objective_names: expected a line of text that names nothing else, got %s"
      errors.fail(form, t.caller, text.show(name))
    end
    names[m], taken[name] = name, true
  end
  return names
end

---@param t ea.Task
---@param values number[] of the objectives
---@return number[] # their costs. The same turns costs into values
function front_task.costs(t, values)
  local costs = {}
  for m, sign in ipairs(t.signs) do
    costs[m] = sign * values[m]
  end
  return costs
end

---@param t ea.Task as it was read, with `objectives`
function front_task.read(t)
  local function refuse(name, reason)
    errors.fail("%s: %s does not go with several objectives, as %s", t.caller, name, reason)
  end
  for _, each in ipairs(REFUSED) do
    if t[each[1]] then refuse(each[1], each[2]) end
  end
  if t.precision == "fp32" and not t.foreign then refuse("fp32", "a front is found in fp64") end
  t.objective_names = names_of(t)
  t.signs, t.front_size = signs_of(t), t.front_size or USUAL_SIZE
end

---Sets `t.starts` to the stored points, front by front, and `t.start` to the first of them.
---@param t ea.Task
function front_task.order_starts(t)
  if not t.stored[1] then return end
  local function on_host(values) return array.new({ values = values, device = "cpu" }) end
  local costs = tables.map(t.stored, function(point) return front_task.costs(t, point.value) end)
  local violations = on_host(tables.pluck(t.stored, "violation"))
  local order = on_host(pareto.ranks(on_host(costs), { violations = violations })):order()
  t.starts = tables.map(order, function(i) return t.stored[i].genes end)
  t.start = t.starts[1]
end

return front_task
