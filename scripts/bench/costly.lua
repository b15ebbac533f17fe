-- What `auto` finds with few evaluations. The sets are hartmann, workers, constrained, and for BBOB
-- any VARIABLESxBUDGET, whose budget is evaluations for each variable.
local coco = require("bench.coco")
local ea = require("gpuea")
local measure = require("bench.measure")
local tables = require("gpuea.base.tables")

local USUAL_SETS = { "hartmann", "workers", "constrained", "10x100", "10x1000", "20x1000" }
local MOST_PEER_EVALUATIONS = 2000 -- pycma takes milliseconds for each
local SEEDS = 20
local WORKERS = 8 -- for the constrained problems

local DEPTHS = { 1, 1.2, 3, 3.2 }
local WIDTHS = {
  { 10, 3, 17, 3.5, 1.7, 8 },
  { 0.05, 10, 17, 0.1, 8, 14 },
  { 3, 3.5, 1.7, 10, 17, 8 },
  { 17, 8, 0.05, 10, 0.1, 14 },
}
local CENTRES = {
  { 0.1312, 0.1696, 0.5569, 0.0124, 0.8283, 0.5886 },
  { 0.2329, 0.4135, 0.8307, 0.3736, 0.1004, 0.9991 },
  { 0.2348, 0.1451, 0.3522, 0.2883, 0.3047, 0.6650 },
  { 0.4047, 0.8828, 0.8732, 0.5743, 0.1091, 0.0381 },
}

---@param x number[]
---@return number # at least -3.32237
local function hartmann(x)
  local sum = 0
  for i, depth in ipairs(DEPTHS) do
    local distance = 0
    for j = 1, 6 do
      distance = distance + WIDTHS[i][j] * (x[j] - CENTRES[i][j]) ^ 2
    end
    sum = sum - depth * math.exp(-distance)
  end
  return sum
end

---@param f fun(x: number[], n: integer): number
---@param options table
---@return ea.Result
---@return integer rounds in which the workers each evaluate at most one point
local function search_in_rounds(f, options)
  local optimizer, rounds = ea.optimizer(options), 0
  for points in optimizer.ask, optimizer do
    local values = {}
    for i, x in ipairs(points) do
      values[i] = f(x, #x)
    end
    optimizer:tell(values)
    rounds = rounds + math.ceil(#points / options.workers)
  end
  return optimizer:result(), rounds
end

---@param report ea.Report
---@param cases {[1]: string, [2]: integer, costly: boolean?}[] an algorithm, and the workers
---@param options table<string, any>
local function tabulate_hartmann(report, cases, options)
  local seeds = math.ceil(SEEDS * options.scale)
  local title = "Hartmann's function of 6 variables in 200 evaluations, %d seeds (target: -3.31)"
  report:table(title:format(seeds), { "algorithm", "costly", "workers", "median", "worst", "busy" })
  for _, case in ipairs(cases) do
    local found, rounds, costly = {}, 0, case.costly ~= false
    for k = 1, seeds do
      local settings = { dim = 6, lower = 0, upper = 1, evaluations = 200, costly = costly }
      settings.algorithm, settings.workers, settings.seed = case[1], case[2], options.seed + k - 1
      local result, own = search_in_rounds(hartmann, settings)
      found[k], rounds = result.best, rounds + own
    end
    local median, busy = measure.middle(found), 200 * seeds / (rounds * case[2])
    report:row(case[1], tostring(costly), case[2], median, found[seeds], math.min(busy, 1))
  end
end

---@param report ea.Report
---@param options table<string, any>
local function tabulate_constrained(report, options)
  local title = "CEC 2006 with %d workers, in up to 1,000 evaluations, %d seeds"
  report:table(title:format(WORKERS, options.repeats), { "problem", "solved", "rounds", "busy" })
  local problems, mean = require("bench.cec2006"), 0
  for _, p in ipairs(problems) do
    local settings = tables.copy(p, { evaluations = 1000, costly = true, workers = WORKERS })
    settings.tolerance, settings.target = 1e-4, p.best + 1e-4
    settings.name, settings.best, settings.objective = nil, nil, nil
    local solved, rounds, evaluations = 0, 0, 0
    for k = 1, options.repeats do
      settings.seed = options.seed + k - 1
      local result, own = search_in_rounds(p.objective, settings)
      solved = solved + (result.stopped == "target" and 1 or 0)
      rounds, evaluations = rounds + own, evaluations + result.evaluations
    end
    local busy = evaluations / (rounds * WORKERS)
    report:row(p.name, solved, rounds / options.repeats, busy)
    mean = mean + busy / #problems
  end
  report:row("all", nil, nil, mean)
end

---@param path string of COCO's library
---@param search {dim: integer, evaluations: integer}
---@param options table<string, any>
---@return number[] shares by function; none if the peer is not to run
local function peer_shares(path, search, options)
  if not options.python or search.evaluations > MOST_PEER_EVALUATIONS then return {} end
  local script, shares = measure.unpack_peer("lq_cma.py"), {}
  -- stylua: ignore
  local printed = measure.output_of({
    options.python, script, path, search.dim, search.evaluations, options.repeats, options.seed,
  })
  os.remove(script)
  for line in printed:gmatch("[^\n]+") do
    shares[#shares + 1] = tonumber(line)
  end
  assert(#shares == coco.FUNCTIONS, "pycma failed")
  return shares
end

---@param report ea.Report
---@param set string
---@param options table<string, any>
local function tabulate_bbob(report, set, options)
  local dim, each = set:match("^(%d+)x(%d+)$")
  if not dim then
    error("--sets: expected hartmann, workers, constrained or one like 10x100, got " .. set, 0)
  end
  local search = { dim = tonumber(dim), evaluations = dim * each }
  coco.with_library(options.python or "python3", function(library, path)
    local title = "BBOB, %s variables, %s evaluations for each, %d instances: share of targets"
    report:table(title:format(dim, each, options.repeats), { "function", "gpuea", "lq_cma_es" })
    local peer, mean, peer_mean = peer_shares(path, search, options), 0, nil
    for number = 1, coco.FUNCTIONS do
      local share = coco.score(library, number, search, { math.huge }, options)[1]
      report:row(number, share, peer[number])
      mean = mean + share / coco.FUNCTIONS
      peer_mean = peer[number] and (peer_mean or 0) + peer[number] / coco.FUNCTIONS
    end
    report:row("all", mean, peer_mean)
  end)
end

local HARTMANN_CASES = {
  hartmann = { { "auto", 1 }, { "bobyqa", 1 }, { "surrogate", 1 }, { "auto", 1, costly = false } },
  workers = { { "auto", 4 }, { "auto", 8 }, { "auto", 20 }, { "auto", 8, costly = false } },
}

---@param report ea.Report
---@param _ ea.Device
---@param options table<string, any>
return function(report, _, options)
  for _, set in ipairs(options.sets or USUAL_SETS) do
    local cases = HARTMANN_CASES[set]
    if cases then
      tabulate_hartmann(report, cases, options)
    elseif set == "constrained" then
      tabulate_constrained(report, options)
    else
      tabulate_bbob(report, tostring(set), options)
    end
  end
end
