#!/usr/bin/env t/run
-- `ea.fit` and the `fit` script, against closed forms, plain loops and NIST's certified values.
local core = require("gpuea.core")
local ea = require("gpuea")
local formula = require("gpuea.optim.fit.formula")
local nist = require("bench.nist")
local source = require("gpuea.optim.fit.source")
local tables = require("gpuea.base.tables")
local tap = require("tap")

local quick, notices = os.getenv("GPUEA_QUICK"), {}
require("gpuea.base.output").notice = function(message) notices[#notices + 1] = message end
local function heard()
  local all = table.concat(notices, "\n")
  notices = {}
  return all
end

local function close(got, want, tolerance, name)
  local same = #got == #want
  for k, value in ipairs(want) do
    same = same and math.abs(got[k] - value) <= tolerance * math.abs(value)
  end
  tap.ok(same, name, tap.dump({ got = got, want = want }))
end

-- Formulas mean what Lua does, and their derivatives agree with differences.
local function at(text, a, b, x)
  local out = { { 0 }, { 0 }, { 0 } }
  source.of_formula(formula.parse(text, "f").tree, { "a", "b" }, { "x" })(
    1,
    out,
    { { a, b, 0 } },
    { { x } }
  )
  return tables.pluck(out, 1)
end
for _, text in ipairs({
  "-a^2 - b^-x^a + 2^3^a / b / x - (a - b - x)",
  "abs(a - 3*b) * sqrt(a*x) + log(b) * log10(a*x) + exp(-a*b) + pow(a, b)",
  "sin(a*x) * cos(b) + tan(a*b) + asin(a) * acos(b) + atan(a/b) + atan2(a, b*x) * pi",
  "sinh(a) / cosh(b*x) + tanh(a*b) + min(a, b) * max(a*x, b) + min(b, 2*a) - max(b, a) * 1.5e-1",
  ("sin(a + b*x) * ("):rep(40) .. "a" .. (" + b*x)"):rep(40) .. (" + a*x"):rep(200),
}) do
  local lua = assert(load("local a, b, x = ... return " .. text, "f", "t", math))
  local by_a = (lua(0.3 + 1e-6, 0.7, 1.9) - lua(0.3 - 1e-6, 0.7, 1.9)) / 2e-6
  local by_b = (lua(0.3, 0.7 + 1e-6, 1.9) - lua(0.3, 0.7 - 1e-6, 1.9)) / 2e-6
  close(at(text, 0.3, 0.7, 1.9), { lua(0.3, 0.7, 1.9), by_a, by_b }, 1e-7, text:sub(1, 40))
end
tap.is(at("`a` * x**2 + ln(b)", 2, 1, 3), { 18, 9, 1 }, "other spellings")
for _, case in ipairs({
  { "a * (x", 'at character 7: expected an operator or ")", got the end' },
  { "é x", 'at character 3: expected an operator, got "x"' },
  { "a * expp(x)", 'unknown function "expp" (did you mean exp?)' },
  { "os.exit(1)", '"." has no meaning' },
  { "atan2(x)", "atan2 takes 2 arguments, not 1" },
  { "1e999", "too large" },
  { ("("):rep(500), "nested too deeply" },
}) do
  tap.raises(case[2], formula.parse, case[1], "f")
end

math.randomseed(1)
local times = tap.list_of(33, function(j) return (j - 1) / 8 end)
local function noisy(f, size)
  return tables.map(times, function(t) return f(t) + size * ea.normal() end)
end
local heights = noisy(function(t) return 3 * math.exp(-0.8 * t) end, 0.02)
local function decay(p, t) return p[1] * math.exp(-p[2] * t) end
local function fit(...)
  return ea.fit(tables.copy({ inputs = times, outputs = heights, device = "cpu" }, ...))
end

-- A weighted straight line has a closed form.
local weights, s = tap.list_of(33, function(j) return j % 4 end), { 0, 0, 0, 0, 0 }
for j, t in ipairs(times) do
  for k, term in ipairs({ 1, t, t * t, heights[j], t * heights[j] }) do
    s[k] = s[k] + weights[j] * term
  end
end
local det, rss = s[1] * s[3] - s[2] ^ 2, 0
local line = { (s[3] * s[4] - s[2] * s[5]) / det, (s[1] * s[5] - s[2] * s[4]) / det }
local misses = tap.list_of(33, function(j) return heights[j] - line[1] - line[2] * times[j] end)
for j, miss in ipairs(misses) do
  rss = rss + weights[j] * miss ^ 2
end
for _, device in ipairs(quick and { tap.card() or "cpu" } or tap.devices()) do
  local found = fit({ model = "a + b*x", weights = weights, device = device, starts = 8 })
  close(found.parameters, line, 1e-9, "a weighted line")
  close(found.residuals, misses, 1e-7, "its residuals")
  close({ found.rss, found.degrees_of_freedom }, { rss, 23 }, 1e-9, "a weight of 0 is no point")
  close(
    found.covariance[2],
    { -s[2] / det * rss / 23, s[1] / det * rss / 23 },
    1e-9,
    "its covariance"
  )
end
local absolute = fit({ model = "a + b*x", weights = weights, absolute_weights = true, start = 0 })
close(
  { absolute.errors.a, absolute.errors.b },
  { (s[3] / det) ^ 0.5, (s[1] / det) ^ 0.5 },
  1e-9,
  "absolute weights"
)

-- Every form of a model gives the same fit.
local best = fit({ model = "a * exp(-b*x)" })
close(best.parameters, { 3, 0.8 }, 0.02, "with no bounds and no start")
tap.is(fit({ model = "a * exp(-b*x)" }), best, "a seed repeats")
local calls, pairs_of = 0, tables.map(times, function(t) return { t / 4, 3 * t / 4 } end)
for _, case in ipairs({
  {
    "a function",
    { model = decay, lower = { 0, 0 }, upper = { 10, 10 }, device = tap.card(), starts = 16 },
  },
  { "a start of zeros", { model = decay, start = { 0, 0 } } },
  { "a part of a start", { model = "a * exp(-b*x)", start = { b = 50 } } },
  { "rows of inputs", { model = "a * exp(-b*(x1 + x2))", inputs = pairs_of, start = 1 } },
  {
    "names",
    {
      model = function(p, x) return p.a * math.exp(-p.b * x["t ]"]) end,
      inputs = { ["t ]"] = times },
      parameters = { "a", "b" },
      start = 1,
    },
  },
  {
    "code that does not compile",
    {
      starts = 4,
      lower = { 0, 0 },
      model = function(p, t)
        calls = calls + 1
        return decay(p, t)
      end,
    },
  },
}) do
  local found = fit(case[2])
  close(
    tables.joined({ found.parameters, found.errors }),
    tables.joined({ best.parameters, best.errors }),
    1e-7,
    case[1]
  )
end
tap.ok(
  heard():match("^[^\n]*writing the upvalue calls, so LuaJIT runs the model[^\n]*$"),
  "only that had a notice"
)
local far = tables.map(times, function(t) return 1.7e9 + t end)
local bump = {
  outputs = noisy(function(t) return 2 * math.exp(-(t - 2) ^ 2) end, 0.01),
  inputs = far,
  start = { 1, 1.7e9 + 1.8 },
}
local by_differences =
  fit(bump, { model = function(p, t) return p[1] * math.exp(-(t - p[2]) ^ 2) end })
close(
  by_differences.errors,
  fit(bump, { model = "a * exp(-(x - b)^2)" }).errors,
  1e-3,
  "a position far from the origin"
)

local wave =
  fit({ model = "a * sin(w*x)", outputs = noisy(function(t) return 2 * math.sin(11 * t) end, 0.1) })
close(wave.parameters, { 2, 11 }, 0.05, "of the frequencies that fit alike, the lowest")

-- Bounds, and parameters that the data leave open.
local held = fit({ model = "a * exp(-b*x)", upper = { b = 0.5 } })
local fixed = fit({ model = "a * exp(-b*x)", lower = { b = 0.5 }, upper = { b = 0.5 } })
local shape = tables.map(times, function(t) return math.exp(-0.5 * t) end)
close(
  held.parameters,
  { tables.dot(shape, heights) / tables.dot(shape, shape), 0.5 },
  1e-9,
  "on a bound"
)
tap.is(
  { held.at_bound, fixed.at_bound, fixed.errors.b, fixed.degrees_of_freedom },
  { { "b" }, {}, 0, 32 },
  "or fixed"
)
tap.has(heard(), "b is on a bound")
local open = fit({ model = "a * c * exp(-b*x)", start = 1 })
tap.is({ open.unidentified, open.errors.a }, { { "a", "c" }, math.huge }, "only a product is known")
close(
  { open.parameters.b, open.errors.b },
  { best.parameters.b, best.errors.b * (31 / 30) ^ 0.5 },
  1e-6,
  "the rest is"
)
tap.has(heard(), "c is not identified")

-- No neighbour of a robust fit has a lower loss.
local spoilt = tables.copy_list(heights)
spoilt[3], spoilt[20], spoilt[28] = -4, 9, 6
for loss, rho in pairs({
  soft_l1 = function(z) return 2 * ((1 + z) ^ 0.5 - 1) end,
  huber = function(z) return z <= 1 and z or 2 * z ^ 0.5 - 1 end,
  cauchy = function(z) return math.log(1 + z) end,
  arctan = math.atan,
}) do
  local found = fit({
    model = "a * exp(-b*x)",
    outputs = spoilt,
    loss = loss,
    starts = 8,
    device = loss == "huber" and tap.card() or nil,
  })
  local function cost(da, db)
    local p, sum = { found.parameters[1] + da, found.parameters[2] + db }, 0
    for j, t in ipairs(times) do
      sum = sum + rho(((spoilt[j] - decay(p, t)) / found.loss_scale) ^ 2)
    end
    return sum
  end
  tap.ok(
    cost(0, 0) < math.min(cost(1e-6, 0), cost(-1e-6, 0), cost(0, 1e-6), cost(0, -1e-6)),
    loss .. " is least"
  )
  close(found.parameters, best.parameters, 0.02, "it ignores the outliers")
  close(found.errors, best.errors, 0.8, "and so do its errors")
end

-- A batch gives what its data sets do alone, over several chunks and with any lengths.
local sets = tap.list_of(quick and 33 or 700, function(k)
  return noisy(function(t) return k * math.exp(-t / (1 + k % 5)) end, 0.01)
end)
local arrays = fit({
  model = "a * exp(-b*x)",
  outputs = ea.array { values = sets },
  start = 1,
  device = tap.card(),
})
local last = fit({ model = "a * exp(-b*x)", outputs = sets[#sets], start = 1 })
close(arrays.parameters:get()[#sets], last.parameters, 1e-8, "an array of data sets")
close(arrays.covariance:get()[#sets], tables.joined(last.covariance), 1e-6, "its covariances")
tap.is(arrays.converged:min(), 1, "all converge")
local holed = tables.copy_list(sets[2])
holed[5] = false
local ragged = fit({
  model = "a * exp(-b*x)",
  inputs = { times, { 1 }, { 0, 1, 2 }, times },
  outputs = { heights, { 1 }, { 8, 4, 2 }, holed },
})
close(ragged[1].parameters, best.parameters, 1e-8, "a batch, globally")
close(ragged[3].parameters, { 8, math.log(2) }, 1e-12, "exact data")
tap.ok(
  ragged[2].rss ~= ragged[2].rss
    and #ragged[3].residuals == 3
    and ragged[4].degrees_of_freedom == 30,
  "short lists and gaps"
)
tap.is(heard(), "too few points for the parameters in 1 of 4 data sets", "one data set fails alone")
local long = tap.list_of(2500, function(j) return j / 500 end)
local sampled = fit({
  model = "a * exp(-b*x)",
  inputs = long,
  outputs = tables.map(long, function(t) return decay({ 5, 2 }, t) end),
  starts = 8,
})
close(
  { sampled.degrees_of_freedom, unpack(sampled.parameters) },
  { 2498, 5, 2 },
  1e-12,
  "more points than the search takes"
)

for _, case in ipairs({
  {
    "too few points: 2 points cannot determine 3 parameters",
    { model = "a + b*x^c", inputs = { 1, 2 }, outputs = { 1, 2 } },
  },
  { "none of its names (a, t) is an input (x)", { model = "a * t" } },
  { 'unknown name "c"', { model = "a*x + c", parameters = { "a" } } },
  {
    'unknown name "tiem" (did you mean time?)',
    { model = "a*u + tiem", inputs = { u = times, time = times } },
  },
  { 'lower: unknown name "z"; the parameters are a', { model = "a*x", lower = { z = 0 } } },
  { "upper: expected 2 numbers (a, b), got 1", { model = "a*x + b", upper = { 1 } } },
  { "a: no number lies from 2 to 1", { model = "a*x", lower = 2, upper = 1 } },
  { "start: a: 5 is outside its bounds", { model = "a*x", upper = 1, start = 5 } },
  { "inputs: expected 33 numbers, as outputs has, got 2", { model = "a*x", inputs = { 1, 2 } } },
  { "outputs: item 2: expected a finite number", { model = "a*x", outputs = { 1, "2" } } },
  {
    "weights: item 1: expected at least 0",
    { model = "a*x", weights = tables.map(times, function() return -1 end) },
  },
  { "expected it to return a number", { model = function() end, start = { 1 } } },
  { "how many parameters", { model = decay } },
  { "not finite for all points at the start", { model = "log(a) * x", start = -1 } },
  {
    "not finite for all points at any start",
    {
      model = "a * exp(-b*x)",
      outputs = tables.map(times, function() return 1e300 end),
      upper = 1,
      lower = 0,
    },
  },
}) do
  tap.raises(case[1], fit, case[2])
end

for _, entry in
  ipairs(not quick and tap.read(tap.shared .. "/nist/README.md") and nist.PROBLEMS or {})
do
  local problem = nist.read(tap.shared .. "/nist", entry)
  if entry[1] ~= "Bennett5" and entry[1] ~= "Gauss2" then
    problem.options.start = problem.starts[2]
  end
  local digits, of_errors =
    nist.digits(problem, ea.fit(tables.copy(problem.options, { device = "cpu" })))
  tap.ok(
    digits >= 6 and of_errors >= (entry[1] == "Lanczos1" and 2 or 4),
    entry[1],
    digits .. " " .. of_errors
  )
end

-- The script.
local lines = { "kind,<t> 1,sd,y" }
for j, t in ipairs(times) do
  lines[#lines + 1] = ("<b>,%.17g,0.5,%.17g\nz,%.17g,0.5,%.17g"):format(
    t,
    heights[j],
    t,
    2 * heights[j]
  )
end
local path, page =
  tap.write("t.csv", table.concat(lines, "\n") .. "\nz,1,0.5,NA\n"), tap.folder .. "/fit.html"
local command = "gpuea run fit --device cpu --starts 8 --data "
  .. path
  .. " --formula 'a*exp(-b*`<t> 1`)' "
local function script(flags, before)
  local ran = tap.shell((before or "") .. command .. "--json " .. flags)
  return core.read_json(ran.out) or error(ran.err), ran.err
end
local whole, said = script("--lower 0 --upper a=inf,b=9 --sigma sd --report " .. page)
close(
  { whole.parameters.a, whole.parameters.b, whole.rows },
  { 1.5 * best.parameters.a, best.parameters.b, 66 },
  1e-7,
  "the script"
)
tap.has(said, "left out 1 row with a missing cell")
tap.ok(
  tap.read(page):find("line second", 1, true) and not tap.read(page):find("<t>"),
  "its report has the curve, and no markup"
)
local grouped = script("--group kind --report " .. page).groups
close({ grouped[1].rss, grouped[2].errors.a }, { best.rss, 2 * best.errors.a }, 1e-6, "--group")
tap.ok(
  tap.read(page):find("&lt;b&gt;", 1, true) and not tap.read(page):find("<b>"),
  "a group's name stays text"
)
local bare, told =
  script("--group kind", 'export GPUEA_CC=/nonexistent XDG_CACHE_HOME="$TEST_FOLDER/none"; ')
close({ bare.groups[1].rss }, { best.rss }, 1e-9, "without a C compiler")
tap.has(told, "so LuaJIT runs the model")
tap.fails(command .. "--lower a=0,1 --quiet", 2, "give a name with every number")
tap.fails(command .. "--formula 'a*y'", 1, 'the formula uses "y", which is the target')
tap.fails(command .. "--formula 'a*kind'", 1, "t.csv:2:")

tap.done()
