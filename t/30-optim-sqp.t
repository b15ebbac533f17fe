#!/usr/bin/env t/run
-- The local search that follows constraints, and the repair of points onto equalities.
local core = require("gpuea.core")
local tables = require("gpuea.base.tables")
local tap = require("tap")

require("gpuea.base.context").quiet = true

-- LuaJIT evaluates the points, which spares a build for each problem.
local function solve(objective, options)
  local optimizer = ea.optimizer(options)
  for points in optimizer.ask, optimizer do
    optimizer:tell(tables.map(points, function(x) return objective(x, #x) end))
  end
  return optimizer:result()
end

local function reaches(result, want, gap, name)
  tap.ok(
    result.feasible and math.abs(result.best - want) <= gap,
    name,
    ("%.17g"):format(result.best)
  )
end

local function bowl(x) return (x[1] - 1) ^ 2 + (x[2] - 2) ^ 2 end
local function wall(x) return x[1] + x[2] - 1 end
local function square(more) return tables.copy({ dim = 2, lower = -5, upper = 5 }, more) end
local function sum_of(count, term)
  local sum = 0
  for j = 1, count do
    sum = sum + term(j)
  end
  return sum
end

for _, algorithm in ipairs({ "sqp", "polish" }) do
  local found =
    solve(bowl, square { inequalities = wall, start = { -3, 1 }, algorithm = algorithm })
  reaches(found, 2, 1e-10, algorithm .. " follows a wall")
  tap.is({ found.stopped, found.inequalities }, { "converged", { wall(found.x) } }, "to its end")
end

local SQP = square { algorithm = "sqp", inequalities = wall }
local function with(more) return tables.copy(SQP, more) end
reaches(solve(function(x) return -bowl(x) end, with { maximize = true }), -2, 1e-10, "a maximum")
reaches(solve(bowl, with { lower = -1e12, upper = 1e12 }), 2, 1e-9, "huge bounds")
reaches(solve(function(x) return 1e-20 * bowl(x) end, SQP), 2e-20, 1e-29, "a tiny objective")
reaches(solve(bowl, with { lower = { 3, -5 }, upper = { 3, 5 } }), 20, 1e-9, "a fixed variable")
reaches(solve(bowl, with { integer = { 1 }, start = { -2, 0 } }), 9, 1e-9, "an integer stays")
tap.is(solve(bowl, with { lower = { 0.5, -5 } }).x[1], 0.5, "it ends exactly on a bound")
reaches(
  solve(bowl, with { equalities = function(x) return x[1] - 1, 2 * x[1] - 2, 3 - 3 * x[1] end }),
  4,
  1e-7,
  "equalities that repeat each other"
)
reaches(
  solve(bowl, square { algorithm = "sqp", equalities = wall, tolerance = 0.1 }),
  1.9 ^ 2 / 2,
  1e-9,
  "it uses the tolerance"
)
reaches(
  solve(bowl, square { algorithm = "sqp", equalities = wall, tolerance = 0 }),
  2,
  1e-9,
  "an equality that must hold exactly"
)
local function printed_bowl(x) return tonumber(("%.6g"):format(bowl(x))) end
reaches(solve(printed_bowl, with { start = { -3, 1 } }), 2, 1e-5, "values of six digits")
local function tariff(x) return bowl(x) + (x[2] < 0.5 and 0 or 9) end
reaches(solve(tariff, with { start = { -3, 0 } }), 2.5, 1e-6, "it slides along a jump")
local hopeless = solve(bowl, with { inequalities = function(x) return 6 - x[1] end })
tap.is({ hopeless.feasible, hopeless.inequalities }, { false, { 1 } }, "no feasible point")

local function dome(x) return -(x[1] - 0.1) ^ 2 - (x[2] - 0.1) ^ 2 + (x[1] + x[2]) ^ 2 / 4 + x[1] end
local corners = { lower = { -5, -5 }, upper = { 1, 5 }, start = { 1, -5 } }
tap.ok(
  solve(dome, with(corners)).best > -40
    and solve(dome, with(tables.copy(corners, { instances = 12 }))).best < -50,
  "further instances find a better minimum"
)

-- Each problem's optimum is the published one, and the benchmark checks its definition.
for _, p in ipairs(require("bench.cec2006")) do
  if p.name ~= "g02" and p.name ~= "g17" and not (os.getenv("GPUEA_QUICK") and #p.lower > 5) then
    local options = tables.copy(p, { tolerance = 1e-4, target = p.best + 1e-4, evaluations = 5000 })
    options.name, options.best, options.objective = nil, nil, nil
    reaches(solve(p.objective, options), p.best, 1e-4, "auto solves " .. p.name)
  end
end

-- The Gibbs distribution has the greatest entropy for its mean.
local function weight(j)
  return math.exp(-0.7 * j) / sum_of(8, function(k) return math.exp(-0.7 * k) end)
end
local function entropy(p)
  return -sum_of(8, function(j) return p[j] * math.log(p[j]) end)
end
local function mean(p)
  return sum_of(8, function(j) return j * p[j] end)
end
local gibbs = tap.list_of(8, weight)
local SIMPLEX = { dim = 8, lower = 0, upper = 1, maximize = true, evaluations = 1500 }
function SIMPLEX.equalities(p)
  return sum_of(8, function(j) return p[j] end) - 1, mean(p) - mean(gibbs)
end
reaches(solve(entropy, SIMPLEX), entropy(gibbs), 1e-7, "an objective with no value on a bound")
local evolved = solve(entropy, tables.copy(SIMPLEX, { algorithm = "de", evaluations = 300 }))
tap.ok(evolved.feasible and evolved.best > 0, "repaired points stay off the bounds")

-- Returns the share of a first population that is feasible after the repair.
local function feasible_share(options)
  local points = ea.optimizer(tables.copy(options, { algorithm = "de", population = 100 })):ask()
  return #tables.filter(points, function(x)
    local misses = tables.any({ options.equalities(x) }, function(v) return math.abs(v) > 1e-8 end)
    for j, gene in ipairs(x) do
      local whole = options.integer == true or j <= #options.integer
      misses = misses or whole and gene % 1 ~= 0 or gene < options.lower or gene > options.upper
    end
    return not misses
  end) / #points
end

local function payment(x) return 4 * x[1] + 9 * x[2] + 25 * x[3] + 61 * x[4] - 777 end
-- stylua: ignore
for name, options in pairs({
  coins = { dim = 4, lower = 0, upper = 30, integer = true, equalities = payment },
  ["a number of items"] = { dim = 40, lower = 0, upper = 1, integer = true,
    equalities = function(x) return sum_of(40, function(j) return x[j] end) - 7 end },
  ["mixed variables"] = { dim = 4, lower = 0, upper = 9, integer = { 1, 2, 3 },
    equalities = function(x) return x[1] + x[2] + x[3] - 11, x[1] * x[4] + x[4] - x[2] end },
}) do
  local share = feasible_share(options)
  tap.ok(share >= 0.8, "integers move onto equalities: " .. name, share)
end

local fewest = math.huge
for a = 0, 30 do
  for b = 0, 30 do
    for c = 0, 30 do
      local d = -payment({ a, b, c, 0 }) / 61
      fewest = d >= 0 and d % 1 == 0 and math.min(fewest, a + b + c + d) or fewest
    end
  end
end
for _, device in ipairs({ ea.device("cpu"), tap.card() }) do
  require("gpuea.optim.run").most_host_genes = 0 -- so that a card repairs the points itself
  -- stylua: ignore
  local paid = ea.minimize { objective = function(x) return x[1] + x[2] + x[3] + x[4] end,
    equalities = payment, dim = 4, lower = 0, upper = 30, integer = true, algorithm = "de",
    target = fewest, evaluations = 20000, device = device }
  tap.is({ paid.best, paid.equalities }, { fewest, { 0 } }, "the fewest coins on " .. device.name)
end

local function circle(x) return x[1] ^ 2 + x[2] ^ 2 - 1 end
local function resumed(evaluations, path)
  local found =
    solve(bowl, with { equalities = circle, evaluations = evaluations, checkpoint = path })
  return { found.x, found.evaluations, found.inequalities, found.equalities }
end
local path = tap.write("sqp.checkpoint", "")
os.remove(path)
for evaluations = 2, 30, 4 do
  resumed(evaluations, path)
end
tap.is(resumed(999, path), resumed(999), "a checkpoint resumes in the middle of a round")

tap.raises("keep_feasible needs", ea.optimizer, with { keep_feasible = true })
tap.raises("sqp is for up to 1000 variables", ea.optimizer, with { dim = 1001 })

tap.write(
  "limits.lua",
  [[return { inequalities = function(x) return 1 - x[1], x[2] - 9 end,
             equalities = function(x) return x[2] - 2 end }]]
)
local RUN =
  "cd $TEST_FOLDER; gpuea run minimize --objective sphere --dim 2 --constraints limits.lua --evaluations 300 "
local printed = core.read_json(tap.shell(RUN .. "--json").out)
tap.is(
  { printed.inequalities, printed.equalities },
  { { 1 - printed.x[1], printed.x[2] - 9 }, { printed.x[2] - 2 } },
  "the script's JSON has each value"
)
tap.has(tap.shell(RUN .. "--report page.html").out, ", -7\nequalities: ")
tap.has(tap.read(tap.folder .. "/page.html"), "equalities[1]")
local WITHOUT = "export GPUEA_NLOPT=./absent.so; " .. RUN
tap.is(tap.shell(WITHOUT).status, 0, "auto does without NLopt")
tap.has(tap.shell(WITHOUT .. "--algorithm polish").err, "so polish stops where it meets")
tap.fails(WITHOUT .. "--algorithm sqp", 1, "sqp needs NLopt")

tap.done()
