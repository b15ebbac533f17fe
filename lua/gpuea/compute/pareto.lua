-- Ranks and measures sets of points that have several objectives, all of which are minimised.
local array = require("gpuea.compute.array")
local core = require("gpuea.core")
local device = require("gpuea.compute.device")
local errors = require("gpuea.base.errors")
local object = require("gpuea.base.object")
local schema = require("gpuea.base.schema")
local sequence = require("gpuea.compute.sequence")
local text = require("gpuea.base.text")

local pareto = {}

local OBJECTIVES =
  { "objectives", "integer", min = 1, help = "only this many of the first columns count" }
local INTO = { "into", "any", help = "an array that takes the result, which is then not returned" }

---@type ea.Option[]
local RANK_OPTIONS = {
  OBJECTIVES,
  { "violations", "any", help = "a list with an item for each point, above 0 if it is infeasible" },
  { "enough", "integer", min = 1, help = "stop after the front that brings the count to this" },
  INTO,
}

---@type ea.Option[]
local CROWDING_OPTIONS = {
  OBJECTIVES,
  { "ranks", "any", help = "those of pareto_ranks (default: all points are one front)" },
  INTO,
}

---@type ea.Option[]
local VOLUME_OPTIONS = {
  OBJECTIVES,
  {
    "exact",
    "boolean",
    help = "false for an estimate (default: exact if the points are few enough)",
  },
  INTO,
}

---@type ea.Option[]
local IGD_OPTIONS = { OBJECTIVES, INTO }

-- For each number of objectives, the most points whose exact hypervolume takes about a second.
local MOST_EXACT = { math.huge, math.huge, math.huge, 30000, 5000, 1000, 300, 150, 80, 60 }
local ALWAYS_EXACT = 20
local CARD_EXACT_OBJECTIVES = 3

---The arguments of one of the core's functions.
---@class (private) ea.ParetoCall
---@field name "pareto_ranks"|"crowding_distances"|"hypervolume"|"igd"
---@field values ea.Array
---@field objectives integer
---@field second? ea.Array
---@field reference? number[] takes the place of `second`
---@field setting? integer|boolean

---@param given any
---@return boolean
local function is_list(given) return type(given) == "table" and not object.class_of(given) end

---@param given any
---@return boolean
local function is_empty(given) return is_list(given) and next(given) == nil end

---A Lua list is copied to an array on the CPU, which then follows any others to their device.
---@param given any
---@param caller string
---@param name string
---@return ea.Array
local function array_of(given, caller, name)
  local found = array.of(given)
  if found then return found end
  if not is_list(given) or #given == 0 then
    local got = is_empty(given) and "an empty one" or text.show(given)
    errors.fail("%s: %s: expected an array or a list, got %s", caller, name, got)
  end
  device.forbid_recording(caller)
  local row = rawget(given, 1)
  if is_list(row) and row.values then
    errors.fail("%s: %s: expected rows of numbers: of a front, give each .values", caller, name)
  end
  local columns = type(row) == "table" and math.max(#row, 1) or nil
  local made = array.new({ rows = #given, columns = columns, device = "cpu" })
  local filled, problem = pcall(made.set, made, given)
  if not filled then
    errors.fail("%s: %s: %s", caller, name, tostring(problem):match("set: (.*)") or problem)
  end
  local state = object.state(made, array.class, caller)
  state.floating, state.insisted = true, false
  return made
end

---@param name string
---@param values any
---@param settings table<string, any>
---@param second_name string
---@param second any
---@return ea.ParetoCall
local function new_call(name, values, settings, second_name, second)
  values = array_of(values, name, "values")
  return {
    name = name,
    values = values,
    objectives = settings.objectives or values.columns or 1,
    second = second ~= nil and array_of(second, name, second_name) or nil,
  }
end

---@param given ea.Array
---@param caller string
---@return ea.Handle
local function handle_of(given, caller) return object.state(given, array.class, caller).handle end

---@param call ea.ParetoCall
---@param into ea.Array
local function run(call, into)
  local name, values, second = call.name, call.values, call.second
  if values.device ~= into.device or second and second.device ~= into.device then
    array.bring_together({ values, into, second }, 0, name)
  end
  local other = second and handle_of(second, name) or call.reference
  core[name](handle_of(values, name), call.objectives, other, handle_of(into, name), call.setting)
end

---Queues a call, or returns its result if there is no array for that.
---@param call ea.ParetoCall
---@param into any
---@param rows integer of the result
---@return number[]?
local function finish(call, into, rows)
  if into == nil then
    local shape = { like = call.values, rows = rows, type = "fp64" }
    return array.fetch(call.name, shape, function(to) run(call, to) end)
  end
  object.state(into, array.class, call.name .. ": into")
  if not device.recording then return run(call, into) end
  local arrays = { call.values, into, call.second }
  sequence.step(function() run(call, into) end, arrays, { heeds_latch = true })
end

---@param call ea.ParetoCall
---@param into any
---@return number?
local function finish_number(call, into)
  local result = finish(call, into, 1)
  return result and result[1]
end

---Each point's front, from 1 for those that no other dominates. Infeasible points follow in order
---of their violations. Points that `enough` leaves out get one more than the number of points.
---@param values ea.Array|number[][] a row for each point
---@param options? table
---@return any
function pareto.ranks(values, options)
  local settings = schema.apply(RANK_OPTIONS, options, "pareto_ranks")
  if is_empty(values) and not settings.into then return {} end
  local call = new_call("pareto_ranks", values, settings, "violations", settings.violations)
  call.setting = math.min(settings.enough or math.huge, call.values.rows)
  return finish(call, settings.into, call.values.rows)
end

---How much room each point has in its front, as in NSGA-II. A front's ends get `math.huge`.
---@param values ea.Array|number[][] a row for each point
---@param options? table
---@return any
function pareto.crowding_distances(values, options)
  local settings = schema.apply(CROWDING_OPTIONS, options, "crowding_distances")
  if is_empty(values) and not settings.into then return {} end
  local call = new_call("crowding_distances", values, settings, "ranks", settings.ranks)
  return finish(call, settings.into, call.values.rows)
end

---@param reference any[]
---@return number[] # a copy, as a recording would otherwise see later changes
local function finite_point(reference)
  local point = {}
  for m = 1, #reference do
    point[m] = reference[m]
    if type(point[m]) ~= "number" or point[m] - point[m] ~= 0 then
      errors.fail("hypervolume: reference: expected finite numbers, got %s", text.show(point[m]))
    end
  end
  return point
end

---Finds an exact hypervolume on the CPU, wherever its arrays are by the time that it runs.
---@param call ea.ParetoCall
---@param into any
---@return number?
local function measure_on_host(call, into)
  local function on_card(given) return given and given.device.name ~= "cpu" end
  local function measure()
    if not (on_card(call.values) or on_card(call.second) or on_card(into)) then
      return finish_number(call, into)
    end
    local copy = { name = call.name, objectives = call.objectives, setting = true }
    copy.values = array.new({ values = call.values:get(), device = "cpu" })
    copy.reference = call.second and call.second:get() or call.reference
    local volume = finish_number(copy, nil)
    if into then into:set({ volume }) end
    return volume
  end
  if into == nil then return measure() end
  object.state(into, array.class, "hypervolume: into")
  sequence.step(measure)
end

---The volume that the points dominate, up to a reference point.
---@param values ea.Array|number[][] a row for each point
---@param reference ea.Array|number[] a list with an item for each objective
---@param options? table
---@return any
function pareto.hypervolume(values, reference, options)
  local settings = schema.apply(VOLUME_OPTIONS, options, "hypervolume")
  local point = is_list(reference) and finite_point(reference) or nil
  local second = not point and array_of(reference, "hypervolume", "reference") or nil
  if is_empty(values) and not settings.into then return 0 end
  local call = new_call("hypervolume", values, settings, "reference", second)
  call.reference, call.setting = point, settings.exact
  if settings.exact == nil then
    call.setting = call.values.rows <= (MOST_EXACT[call.objectives] or ALWAYS_EXACT)
  end
  local needs_host = call.setting and call.objectives > CARD_EXACT_OBJECTIVES
  return (needs_host and measure_on_host or finish_number)(call, settings.into)
end

---The inverted generational distance: the mean distance from a point of a reference front to the
---nearest of the points.
---@param values ea.Array|number[][] a row for each point
---@param front ea.Array|number[][]
---@param options? table
---@return any
function pareto.igd(values, front, options)
  local settings = schema.apply(IGD_OPTIONS, options, "igd")
  front = array_of(front, "igd", "front")
  if is_empty(values) and not settings.into then return math.huge end
  local call = new_call("igd", values, settings, "front", front)
  if not settings.objectives and (front.columns or 1) ~= call.objectives then
    local form = "igd: front: expected points of %d objectives, got %d"
    errors.fail(form, call.objectives, front.columns or 1)
  end
  return finish_number(call, settings.into)
end

return pareto
