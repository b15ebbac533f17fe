-- Takes in a method that a user passes as `algorithm`.
local array = require("gpuea.compute.array")
local bundled = require("gpuea.compute.bundled")
local errors = require("gpuea.base.errors")
local methods = require("gpuea.optim.methods")
local object = require("gpuea.base.object")
local packing = require("gpuea.base.packing")
local schema = require("gpuea.base.schema")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local own_method = {}

local MEMBERS = {
  { "name", "string" },
  { "start", "function" },
  { "ask", "function" },
  { "tell", "function" },
  { "poll", "function" },
  { "fronts", "boolean" },
  { "options", "any", default = {} },
}
local REQUIRED = 4 -- of the members

-- stylua: ignore
local clamp = bundled.kernel("own_method.clamp", "fp64[][] fp64[] fp64[]",
function(i, points, lower, upper)
  local x = points[i]
  for j = 1, #x do
    x[j] = math.min(math.max(x[j], lower[j]), upper[j]) -- NaN goes to the lower bound
  end
end)

---Checks an array that a user's `ask` returned, and moves every gene into the box.
---@param points ea.Array
---@param run ea.Run
---@return ea.Array
local function checked_array(points, run)
  if points.type ~= "fp64" or points.columns ~= run.dim then
    local form = "%s: ask: expected an fp64 array with %s, got %s"
    errors.fail(form, run.task.algorithm, text.count(run.dim, "column"), points)
  end
  array.bring_together({ points, run.box.lower }, 0, run.task.algorithm .. ": ask")
  run:launch(clamp, points.rows, points, run.box.lower, run.box.upper)
  return points
end

---Checks what a user's `ask` returned, and copies it with every gene moved into the box.
---@param asked any
---@param t ea.Task
---@return number[][]
local function checked_points(asked, t)
  if type(asked) ~= "table" or asked[1] == nil then
    errors.fail("%s: ask: expected a list of at least one point, or an array", t.algorithm)
  end
  local points = tables.copy(asked)
  for i, x in ipairs(asked) do
    points[i] = {}
    for j = 1, t.dim do
      local gene = type(x) == "table" and #x == t.dim and x[j] ---@type any
      if type(gene) ~= "number" or gene ~= gene then
        local form = "%s: ask: point %d: expected a list of %s, none of them NaN"
        errors.fail(form, t.algorithm, i, text.count(t.dim, "number"))
      end
      points[i][j] = math.min(math.max(gene, t.lower[j]), t.upper[j])
    end
  end
  return points
end

---@param method ea.Method a user's
---@param several boolean the search has several objectives
---@param caller string
function own_method.check_objectives(method, several, caller)
  if several == (method.fronts or false) then return end
  local form = several and "%s: %s is for one objective: a method for several has `fronts = true`"
    or "%s: %s is for several objectives, so it needs the option objectives"
  errors.fail(form, caller, method.name)
end

---Checks a user's method, and wraps it so that a bad point or state is reported at once.
---@param given any
---@param caller string
---@return ea.Method
function own_method.adopt(given, caller)
  local own, options = schema.apply(MEMBERS, given, caller), {}
  for k = 1, REQUIRED do
    schema.argument(MEMBERS[k], own[MEMBERS[k][1]], caller)
  end
  if tables.positions(methods.NAMES)[own.name] then
    errors.fail("%s: name: %s is a built-in method", caller, own.name)
  end
  if type(own.options) ~= "table" or next(own.options) and not own.options[1] then
    errors.fail("%s: options: expected a list of options", caller)
  end
  for k, option in ipairs(own.options) do
    options[k] = schema.declare(option)
  end
  local method = { name = own.name, options = options, fronts = own.fronts }
  function method.start(run, last)
    local state = own.start(run, last and last.state)
    if type(state) == "table" then return { state = state } end
    if state or not last then errors.fail("%s: start: expected it to return a table", own.name) end
  end
  function method.ask(stage, run)
    local asked = own.ask(stage.state, run)
    return object.is(asked, array.class) and checked_array(asked, run)
      or checked_points(asked, run.task)
  end
  function method.tell(stage, run, ...)
    own.tell(stage.state, run, ...)
    stage.done = stage.state.done
    if run.checkpoint then
      packing.check(stage.state, own.name .. ": its state", "saved", 3, array.class)
    end
  end
  function method.poll(stage, run)
    if own.poll then own.poll(stage.state, run) end
    stage.done = stage.state.done
  end
  return method
end

return own_method
