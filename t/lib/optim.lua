-- Plain references for the optimisers' tests.
local ea = require("gpuea")
local program = require("gpuea.compute.program")
local tap = require("tap")

local optim = {}

-- The methods for costly objectives take only small problems, and memetic only discrete ones. They
-- have tests of their own.
optim.ALGORITHMS = require("gpuea.base.tables").filter(
  require("gpuea.optim.methods").FOR_ONE_OBJECTIVE,
  function(name) return name ~= "surrogate" and name ~= "bobyqa" and name ~= "memetic" end
)

local function sum(x, term)
  local total = 0
  for i = 1, #x do
    total = total + term(x[i], i)
  end
  return total
end

local function square(v) return v * v end

optim.functions = {
  sphere = function(x) return sum(x, square) end,
  euclid = function(x)
    return math.sqrt(sum(x, function(v) return (v - 500) ^ 2 end))
  end,
  rosenbrock = function(x)
    return sum(
      x,
      function(v, i) return i < #x and 100 * (x[i + 1] - v ^ 2) ^ 2 + (v - 1) ^ 2 or 0 end
    )
  end,
  griewank = function(x)
    local product = 1
    for i, v in ipairs(x) do
      product = product * math.cos(v / math.sqrt(i))
    end
    return 1 + sum(x, square) / 4000 - product
  end,
  michalewicz = function(x)
    return -sum(x, function(v, i) return math.sin(v) * math.sin(i * v * v / math.pi) ^ 20 end)
  end,
  rastrigin = function(x)
    return 10 * #x + sum(x, function(v) return v * v - 10 * math.cos(2 * math.pi * v) end)
  end,
  ackley = function(x)
    local cosines = sum(x, function(v) return math.cos(2 * math.pi * v) end)
    return 20
      + math.exp(1)
      - 20 * math.exp(-0.2 * math.sqrt(sum(x, square) / #x))
      - math.exp(cosines / #x)
  end,
  schwefel = function(x)
    return 418.9828872724338 * #x
      - sum(x, function(v) return v * math.sin(math.sqrt(math.abs(v))) end)
  end,
}

-- The largest error between two lists, or lists of lists, relative to 1 + |want|. NaN is infinite.
function optim.error(got, want)
  if type(want) ~= "table" then
    local off = got == want and 0 or math.abs(got - want) / (1 + math.abs(want))
    return off == off and off or math.huge
  end
  local worst = #got == #want and 0 or math.huge
  for i = 1, math.min(#got, #want) do
    worst = math.max(worst, optim.error(got[i], want[i]))
  end
  return worst
end

function optim.close(got, want, tolerance, name)
  local off = optim.error(got, want)
  return tap.ok(off <= tolerance, name, ("the error is %g"):format(off))
end

function optim.fitness_of(rows, f)
  local values = {}
  for i, x in ipairs(rows) do
    values[i] = f(x, #x)
  end
  return values
end

-- The box is mirrored just outside each wall, and joined to the wall by a parabola.
function optim.fold(x, low, high)
  local margin = 0.05 * (high - low)
  if x < low - margin then return optim.fold(2 * (low - margin) - x, low, high) end
  if x > high + margin then return optim.fold(2 * (high + margin) - x, low, high) end
  if x < low + margin then return low + (x - low + margin) ^ 2 / (4 * margin) end
  if x > high - margin then return high - (high + margin - x) ^ 2 / (4 * margin) end
  return x
end

-- Runs a search, and returns the points and the normal draws of each generation of a strategy.
function optim.watch(file, options)
  local method, points, draws = require("gpuea.optim.methods." .. file), {}, {}
  local ask = method.ask
  function method.ask(state, run)
    local asked = ask(state, run)
    table.insert(points, asked:get())
    table.insert(draws, state.scratch.draws:get())
    return asked
  end
  ea.minimize(options)
  method.ask = ask
  return points, draws
end

-- Checks the moments of those draws, and that no neighbours in any direction are correlated.
function optim.are_normal(draws, name)
  local sums, count = { 0, 0, 0, 0, 0, 0 }, 0
  for g = 2, #draws do
    for i = 2, #draws[g] do
      for j = 2, #draws[g][i] do
        local z = draws[g][i][j]
        local before = { draws[g - 1][i][j], draws[g][i - 1][j], draws[g][i][j - 1], 1 }
        for k, other in ipairs(before) do
          sums[k] = sums[k] + z * other
        end
        sums[5], sums[6], count = sums[5] + (z ^ 2 - 1) / 1.5, sums[6] + (z ^ 4 - 3) / 10, count + 1
      end
    end
  end
  local errors = math.max(math.max(unpack(sums)), -math.min(unpack(sums))) / math.sqrt(count)
  tap.ok(errors < 4, name .. ": the draws are normal", errors)
end

-- Makes a population with the choice of kernel overruled.
function optim.make(kind, problem, options, overrides)
  program.overrides = overrides or {}
  local ok, made = pcall(ea[kind], problem, options)
  program.overrides = {}
  return assert(ok and made, made)
end

-- Each way in which a generation is run: a device, the overrides and a name.
function optim.paths()
  local paths = {}
  for _, device in ipairs(tap.devices()) do
    paths[#paths + 1] = { device = device, name = tap.label(device) }
  end
  for _, overrides in
    ipairs(
      tap.card()
          and { { team = 1 }, { team = 8, threads = 64 }, { team = 64, never_staged = true } }
        or {}
    )
  do
    overrides.never_resident = true
    paths[#paths + 1] =
      { device = tap.card(), overrides = overrides, name = "cuda, teams of " .. overrides.team }
  end
  if tap.card() then
    paths[#paths + 1] =
      { device = tap.card(), overrides = { per_thread = 2 }, name = "cuda, in pairs" }
  end
  return paths
end

return optim
