-- Ranks and measures sets of points that have several objectives, all of which are minimised.
local array = require("gpuea.compute.array")
local errors = require("gpuea.base.errors")
local plain = require("gpuea.compute.pareto_plain")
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
local MEASURE_OPTIONS = { OBJECTIVES, INTO }

local function items(given, caller)
  if array.of(given) then return given:get() end
  if given ~= nil and type(given) ~= "table" then
    errors.fail("%s: expected an array or a list, got %s", caller, text.show(given))
  end
  return given
end

local function call(caller, work, values, other, settings)
  local function run()
    local points = items(values, caller)
    local objectives = settings.objectives or points[1] and #points[1]
    return work(points, objectives, items(other, caller), settings.enough)
  end
  if not settings.into then return run() end
  sequence.step(function()
    local result = run()
    settings.into:set(type(result) == "table" and result or { result })
  end)
end

---Each point's front, from 1 for those that no other dominates. Infeasible points follow in order
---of their violations. Points that `enough` leaves out get one more than the number of points.
---@param values ea.Array|number[][] a row for each point
---@param options? table
---@return any
function pareto.ranks(values, options)
  local settings = schema.apply(RANK_OPTIONS, options, "pareto_ranks")
  return call("pareto_ranks", plain.ranks, values, settings.violations, settings)
end

---How much room each point has in its front, as in NSGA-II. A front's ends get `math.huge`.
---@param values ea.Array|number[][] a row for each point
---@param options? table
---@return any
function pareto.crowding_distances(values, options)
  local settings = schema.apply(CROWDING_OPTIONS, options, "crowding_distances")
  return call("crowding_distances", plain.crowding, values, settings.ranks, settings)
end

---The volume that the points dominate, up to a reference point.
---@param values ea.Array|number[][] a row for each point
---@param reference ea.Array|number[] a list with an item for each objective
---@param options? table
---@return any
function pareto.hypervolume(values, reference, options)
  local settings = schema.apply(MEASURE_OPTIONS, options, "hypervolume")
  return call("hypervolume", plain.hypervolume, values, reference, settings)
end

---The inverted generational distance: the mean distance from a point of a reference front to the
---nearest of the points.
---@param values ea.Array|number[][] a row for each point
---@param front ea.Array|number[][]
---@param options? table
---@return any
function pareto.igd(values, front, options)
  local settings = schema.apply(MEASURE_OPTIONS, options, "igd")
  return call("igd", plain.igd, values, front, settings)
end

return pareto
