#!/usr/bin/env t/run
-- Every layout and built-in objective against a plain fp64 reference.
local optim = require("optim")
local tap = require("tap")

local LAYOUTS, NAMES =
  require("gpuea.optim.population").LAYOUTS, require("gpuea.optim.objective").names()

local function agrees(name, dim, sizes, precision, options, fast_math)
  local problem =
    ea.problem({ objective = name, dim = dim, precision = precision, fast_math = fast_math })
  local worst = 0
  for _, size in ipairs(sizes) do
    options.size = size
    local p = ea.population(problem, options)
    p:evaluate()
    worst =
      math.max(worst, optim.error(p:fitness(), optim.fitness_of(p:genes(), optim.functions[name])))
    p:free()
  end
  local label = ("%s of %d, %s, %s, cache %s, %s"):format(
    name,
    dim,
    precision,
    options.layout,
    options.cache,
    tap.label(options.device)
  )
  tap.ok(worst <= (precision == "fp64" and 1e-11 or 3e-4), label, worst)
end

for _, device in ipairs(tap.devices()) do
  local on_card, turn = device.name ~= "cpu", 0
  -- A card compiles a kernel for each combination, so there they take turns.
  local function wanted(every)
    turn = turn + 1
    return not on_card or turn % every == 0
  end
  for _, layout in ipairs(on_card and LAYOUTS or { "auto", "s1", "s4" }) do
    for _, dim in ipairs({ 2, 31, 33, 1025, 5000 }) do
      for _, precision in ipairs({ "fp32", "fp64" }) do
        if wanted(3) then
          agrees(
            "rosenbrock",
            dim,
            dim < 1000 and { 1, 2, 3, 9, 33, 1025 } or { 1, 33 },
            precision,
            { layout = layout, device = device }
          )
        end
      end
    end
    for _, name in ipairs(NAMES) do
      for _, precision in ipairs({ "fp32", "fp64" }) do
        if wanted(5) then
          agrees(
            name,
            (name == "rosenbrock" or turn % 3 > 0) and 13 or 1,
            { 40 },
            precision,
            { layout = layout, device = device }
          )
        end
      end
    end
  end
end

if tap.card() then
  for layout, cache in pairs({
    s1 = "off",
    ["s4-float4"] = "off",
    as3 = "off",
    block = "shared",
    s4 = "l1",
  }) do
    agrees(
      "griewank",
      70,
      { 33 },
      "fp32",
      { layout = layout, cache = cache, device = tap.card() },
      true
    )
  end
  -- Too long to stage.
  agrees("rosenbrock", 40000, { 2 }, "fp64", { layout = "as3", device = tap.card() })
end
if tap.card() and not tap.emulated then
  local results = {}
  for k, fast_math in ipairs({ true, false }) do
    local problem =
      ea.problem({ objective = "schwefel", dim = 3, precision = "fp32", fast_math = fast_math })
    local p = ea.population(problem, { device = tap.card() })
    p:evaluate()
    results[k] = tap.dump(p:fitness())
  end
  tap.ok(results[1] ~= results[2], "builds with and without fast math are kept apart")
end
tap.done()
