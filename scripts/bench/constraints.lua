-- `ea.minimize` on the constrained problems of CEC 2006, with SciPy's SLSQP as the peer.
local core = require("gpuea.core")
local ea = require("gpuea")
local json = require("gpuea.base.json")
local measure = require("bench.measure")
local problems = require("bench.cec2006")
local tables = require("gpuea.base.tables")

local PEER_BUDGET = 2e4 -- Its objectives are a thousand times slower.
local BUDGET, TOLERANCE, GAP = 5e5, 1e-4, 1e-4
local SAMPLES = 5 -- points at which pymoo must agree with each definition

---@param p ea.CecProblem
---@param x number[]
---@return table # the point and its values
local function sample_at(p, x)
  local below = p.inequalities and { p.inequalities(x, #x) } or {}
  local level = p.equalities and { p.equalities(x, #x) } or {}
  return { x = x, values = tables.joined({ { p.objective(x, #x) }, below, level }) }
end

---@param p ea.CecProblem
---@param python string
---@param budget integer
---@param repeats integer
---@return number solved how many of the peer's runs were
---@return number evaluations their median
local function run_peer(p, python, budget, repeats)
  local samples = {}
  for k = 1, SAMPLES do
    local x = core.uniform(1, 0, k, #p.lower)
    for j, share in ipairs(x) do
      x[j] = p.lower[j] + share * (p.upper[j] - p.lower[j])
    end
    samples[k] = sample_at(p, x)
  end
  local given = { name = p.name, target = p.best + GAP, tolerance = TOLERANCE, samples = samples }
  given.budget, given.repeats = math.min(budget, PEER_BUDGET), repeats
  local script = measure.unpack_peer("slsqp.py")
  local output = measure.output_of({ python, script, json.encode(given) })
  os.remove(script)
  local solved, evaluations = output:match("^(%S+) (%S+)")
  return tonumber(solved) or error("the peer failed on " .. p.name, 0),
    assert(tonumber(evaluations))
end

---@param p ea.CecProblem
---@param settings table
---@return boolean solved as the problem's own functions say
---@return ea.Result
local function solve(p, settings)
  local options = tables.copy(p, settings, { tolerance = TOLERANCE, target = p.best + GAP })
  options.name, options.best = nil, nil
  local result = ea.minimize(options)
  local x, worst = result.x, 0
  for _, value in ipairs(p.inequalities and { p.inequalities(x, #x) } or {}) do
    worst = math.max(worst, value)
  end
  for _, value in ipairs(p.equalities and { p.equalities(x, #x) } or {}) do
    worst = math.max(worst, math.abs(value) - TOLERANCE)
  end
  return worst == 0 and p.objective(x, #x) <= p.best + GAP, result
end

---@param report ea.Report
---@param device ea.Device
---@param options table<string, any>
return function(report, device, options)
  local budget, wanted = math.ceil(BUDGET * options.scale), tables.positions(options.sets or {})
  local columns = { "problem", "solved", "median_evaluations", "most_evaluations", "worst_gap" }
  report:table(
    ("CEC 2006, %d seeds of up to %d evaluations"):format(options.repeats, budget),
    tables.joined({ columns, options.python and { "slsqp_solved", "slsqp_evaluations" } or {} })
  )
  for _, p in
    ipairs(tables.filter(problems, function(p) return not options.sets or wanted[p.name] end))
  do
    local solved, counts, gap = 0, {}, -math.huge
    for k = 1, options.repeats do
      local ok, result =
        solve(p, { evaluations = budget, seed = options.seed + k - 1, device = device })
      solved, counts[k] = solved + (ok and 1 or 0), result.evaluations
      gap = math.max(gap, result.feasible and result.best - p.best or math.huge)
    end
    local row = { p.name, solved, measure.middle(counts), math.max(unpack(counts)), gap }
    local peer = options.python and { run_peer(p, options.python, budget, options.repeats) } or {}
    report:row(unpack(tables.joined({ row, peer })))
  end
end
