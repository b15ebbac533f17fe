-- Plain references for the optimisers' tests.
local ea = require("gpuea")
local program = require("gpuea.compute.program")
local tap = require("tap")

local optim = {}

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
