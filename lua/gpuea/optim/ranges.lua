-- Constraints that are foreign functions. Each of their values must lie in a range, and a range of
-- one number is an equality.
local array = require("gpuea.compute.array")
local broyden = require("gpuea.base.lazy").module("gpuea.optim.broyden")
local buffer = require("gpuea.optim.buffer")
local bundled = require("gpuea.compute.bundled")
local core = require("gpuea.core")
local foreign = require("gpuea.optim.foreign")
local object = require("gpuea.base.object")
local tables = require("gpuea.base.tables")

local ranges = {}

---A row of `values` has `before` items of the objective and of earlier constraints.
-- stylua: ignore
local weigh = bundled.kernel("ranges.weigh", "fp64[][] fp64[] fp64[] fp64[] fp64[] integer number",
function(i, values, violations, found, lower, upper, before, tolerance)
  local violation = before > 1 and violations[i] or 0
  for k = 1, #lower do
    local value, low, high = found[(i - 1) * #lower + k], lower[k], upper[k]
    local excess = value < low and low - value or value > high and value - high or 0
    if excess > (low == high and tolerance or 0) then violation = violation + excess end
    if value ~= value then violation = math.huge end
    values[i][before + k] = value
  end
  violations[i] = violation
end)

---@param f ea.Foreign
---@return integer[] # the numbers of its values that are equalities
function ranges.equalities_of(f)
  local numbers = {}
  for k = 1, f.width do
    numbers[#numbers + 1] = f.lower[k] == f.upper[k] and k or nil
  end
  return numbers
end

---@param t ea.Task
---@param on ea.Device of the run
---@return fun(rows: number[][], proposed: number[][]?) # which moves them onto the equalities
function ranges.projecting(t, on)
  local surface = { dim = t.dim, count = 0, lower = t.lower, upper = t.upper }
  surface.integer, surface.tolerance = t.is_integer, t.tolerance
  local parts, probes = {}, buffer.new()
  for k, f in
    ipairs(t.equalities --[[@as ea.Foreign[] ]])
  do
    parts[k] = { f = f, find = foreign.open(f, on), numbers = ranges.equalities_of(f) }
    parts[k].before, surface.count = surface.count, surface.count + #parts[k].numbers
  end
  local function residuals(items)
    local points, all = probes:rows(foreign.host_of(on), "fp64", #items / t.dim, t.dim), {}
    core.write_array(object.state(points, array.class, "equalities").handle, items)
    for _, part in ipairs(parts) do
      local f, found = part.f, part.find(points):get()
      for i = 0, points.rows - 1 do
        for place, k in ipairs(part.numbers) do
          all[i * surface.count + part.before + place] = found[i * f.width + k] - f.lower[k]
        end
      end
    end
    return all
  end
  return function(rows, proposed) broyden.project(surface, residuals, rows, proposed) end
end

---@param t ea.Task
---@return integer # of a batch's values
function ranges.columns(t) return 1 + tables.total(tables.pluck(t.ranges, "width")) end

---@param t ea.Task
---@param site ea.Launcher where the batches are
---@param on ea.Device of the run
---@return fun(points: ea.Array, values: ea.Array, violations: ea.Array)
function ranges.assessing(t, site, on)
  local parts = tables.map(t.ranges, function(f)
    local function list(values) return array.new({ values = values, device = site.device }) end
    return { find = foreign.open(f, on), lower = list(f.lower), upper = list(f.upper) }
  end)
  return function(points, values, violations)
    local before = 1
    for _, part in ipairs(parts) do
      -- stylua: ignore
      bundled.launch(site, weigh, points.rows, values, violations, part.find(points), part.lower,
        part.upper, before, t.tolerance)
      before = before + part.lower.rows
    end
  end
end

return ranges
