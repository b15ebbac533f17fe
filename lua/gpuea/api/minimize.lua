-- Searches for a host program. src/api/minimize.c calls it.
local array = require("gpuea.compute.array")
local core = require("gpuea.core")
local errors = require("gpuea.base.errors")
local ffi = require("ffi")
local foreign = require("gpuea.optim.foreign")
local minimize = require("gpuea.optim.minimize")
local object = require("gpuea.base.object")
local ranges = require("gpuea.optim.ranges")
local space = require("gpuea.optim.space")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")
local unfinished = require("gpuea.optim.unfinished")
local variables = require("gpuea.optim.variables")

local api = {}

local DOUBLE_BYTES = 8

---@param given any
---@return table
local function as_options(given)
  if type(given) ~= "table" or object.class_of(given) then
    errors.fail_as("type", "expected options, got %s", text.show(given))
  end
  return given
end

---@param role string
---@param call fun(...): integer the C function's result
---@param form table the other fields of an ea.Foreign
---@return ea.Foreign
local function adopt(role, call, form)
  function form.call(...)
    local status = call(...)
    if status ~= 0 then errors.fail_as("other", "%s failed with status %d", role, status) end
  end
  return foreign.new(form)
end

---@param options any
---@param call function
---@param form table
function api.set_objective(options, call, form)
  as_options(options).objective = adopt("the objective", call, form)
end

---@param options any
---@param call function
---@param form table
---@param lower number[]
---@param upper number[]
function api.add_constraint(options, call, form, lower, upper)
  local list = as_options(options).inequalities or {}
  if type(list) ~= "table" then errors.fail_as("type", "inequalities: expected a list") end
  local role = ("constraint %d"):format(#list + 1)
  for k, low in ipairs(lower) do
    if not (low <= upper[k] and low < math.huge and upper[k] > -math.huge) then
      local why = "%s: no number lies from %s to %s"
      errors.fail(why, role, text.number(low), text.number(upper[k]))
    end
  end
  form.lower, form.upper = lower, upper
  if form.type == "fp32" and ranges.equalities_of(form)[1] then
    errors.fail("%s: an equality needs fp64", role)
  end
  list[#list + 1], options.inequalities = adopt(role, call, form), list
end

---@param options any
---@param call fun(so_far: table): boolean
function api.set_monitor(options, call) as_options(options).callback = call end

api.minimize, api.optimizer = minimize.minimize, minimize.optimizer
api.unfinished_result = unfinished.result

---@param optimizer any
---@return ea.Result
function api.result(optimizer) return minimize.Optimizer.result(optimizer) end

---@param result ea.Result
---@return number[] # each entry's evaluations, best value or hypervolume, and violation
function api.history(result)
  local function row(entry)
    return { entry.evaluations, entry.best or entry.hypervolume or 0, entry.violation or 0 }
  end
  return tables.joined(tables.map(result.history, row))
end

---Checks the variables, for a host that needs a point before the search starts.
---@param options {variables: any, start: any}
---@return table<string, any> # the first guess, or else the centre
function api.first_point(options)
  local own = space.new(variables.read(options.variables, "minimize"))
  local genes = own:genes(options.start or {}, "minimize: x0", true)
  for j, v in ipairs(own.variables) do
    if v.integer and v.scale ~= "log" then genes[j] = math.floor(genes[j] + 0.5) end
  end
  return own.point(genes)
end

---@param optimizer any
---@return ea.Handle? points
function api.ask(optimizer)
  local points = minimize.asked(optimizer)
  return points and object.state(points, array.class, "ask").handle
end

---@param optimizer any
---@param values lightuserdata
---@param rows integer
function api.tell(optimizer, values, rows)
  minimize.told(optimizer, function(into)
    if rows ~= into.rows then
      local wanted = text.count(into.rows, into.columns and "row" or "value")
      errors.fail("tell: expected %s, got %d", wanted, rows)
    end
    local bytes = ffi.string(values, rows * (into.columns or 1) * DOUBLE_BYTES)
    core.restore_array(object.state(into, array.class, "tell").handle, bytes)
  end)
end

return api
