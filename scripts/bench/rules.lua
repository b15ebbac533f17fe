-- Counting random rules on random tables: the kernels against each other, and the study of
-- Franco, Krasnogor and Bacardit (2010), which `--sets kernels` leaves out.
local core = require("gpuea.core")
local data = require("gpuea.data")
local ea = require("gpuea")
local measure = require("bench.measure")
local rows_module = require("gpuea.rules.rows")

local RULES, CONDITIONS, LEVELS = 500, 8, 256
local SCALAR_RULES = 10 -- the reference is timed on the first few
local GENERATIONS = 40
local STUDY_ATTRIBUTES = 30
local VALUES = { "a", "b", "c", "d", "e" }

---@param row_count integer
---@param attributes integer
---@param nominal integer how many of them
---@return ea.Data
local function random_table(row_count, attributes, nominal)
  local columns = {}
  for a = 1, attributes + 1 do
    local choices = a > attributes and 2 or a <= nominal and #VALUES
    local column = { name = "x" .. a, nominal = choices ~= false }
    for row = 1, row_count do
      column[row] = choices and VALUES[(row <= choices and row or math.random(choices))]
        or math.random(LEVELS)
    end
    columns[a] = column
  end
  return data.from_columns(columns)
end

---Each condition lets through a half to three quarters of the rows, so few rules end early.
---@param attribute ea.Attribute
---@return ea.Condition
local function random_condition(attribute)
  if attribute.values then
    local first = math.random(#VALUES)
    return { except = { VALUES[first], VALUES[(first + math.random(0, 3)) % #VALUES + 1] } }
  end
  local width = LEVELS / 2 + math.random(0, LEVELS / 4 - 1)
  local low = math.random(LEVELS - width)
  return { min = low, max = low + width }
end

---@param source ea.Data
---@return ea.Rule[]
local function random_rules(source)
  local rules = {}
  for r = 1, RULES do
    local rule, count = {}, 0
    while count < CONDITIONS do
      local attribute = source.attributes[math.random(#source.attributes)]
      count = count + (rule[attribute.name] and 0 or 1)
      rule[attribute.name] = random_condition(attribute)
    end
    rule.class = VALUES[1]
    rules[r] = rule
  end
  return rules
end

---Checks one way of counting against the reference, and times it for all the rules.
---@param report ea.Report
---@param source ea.Data
---@param rules ea.Rule[]
---@param settings table for `ea.upload`
---@param expected? ea.Counts[]
---@return number seconds
---@return number spread
---@return ea.Counts[] counts
local function time_counting(report, source, rules, settings, expected)
  local rows = ea.upload(source, settings)
  local timed = settings.counting == "scalar" and { unpack(rules, 1, SCALAR_RULES) } or rules
  local counts = rows:evaluate(timed, rows:stratum(1))
  for r, want in ipairs(expected or {}) do
    assert(
      counts[r].matched == want.matched and counts[r].correct == want.correct,
      "the counts differ"
    )
  end
  local handle = rows_module.handle(rows, "bench")
  local seconds, spread = report:step_seconds(
    function(steps) core.evaluate_rules(handle, timed, 1, steps) end
  )
  rows:free()
  return seconds * #rules / #timed, spread, counts
end

---@param report ea.Report
---@param device ea.Device
---@param row_count integer
---@param attributes integer
local function compare_kernels(report, device, row_count, attributes)
  local source = random_table(row_count, attributes, 0)
  local rules = random_rules(source)
  local variants = {
    { "scalar", { device = "cpu", counting = "scalar" } },
    device.name ~= "cpu" and { "published", { device = device, counting = "published" } },
    { "planes", { device = device, index_memory = 0 } },
    { "index", { device = device } },
  }
  local expected, published
  for _, variant in ipairs(variants) do
    if variant then
      local seconds, spread, counts = time_counting(report, source, rules, variant[2], expected)
      expected, published = counts, variant[1] == "published" and seconds or published
      local rate = RULES * row_count / seconds / 1e9
      report:row(
        row_count,
        attributes,
        variant[1],
        seconds * 1e6,
        spread,
        rate,
        published and published / seconds
      )
    end
  end
  source:free()
end

---A population's rules have far more in common than random ones, so they are timed too.
---@param report ea.Report
---@param device ea.Device
---@param row_count integer
local function time_generations(report, device, row_count)
  local source = ea.generate("waveform", { rows = row_count, noise = 19 })
  for _, form in ipairs({ { "planes", 0 }, { "mixed", 400 * row_count }, { "index" } }) do
    local rows = ea.upload(source, { device = device, strata = 2, index_memory = form[2] })
    local options = { runs = 2, patience = 0, coverage_breakpoint = 0.0025 }
    local population = ea.rule_population(rows, options)
    local function evolve(generations)
      for generation = 1, generations do
        population:breed()
        population:evaluate(rows:stratum(generation))
      end
      population:best()
    end
    evolve(1)
    report:row(form[1], measure.seconds(evolve, GENERATIONS) / GENERATIONS * 1e6)
    population:free()
    rows:free()
  end
  source:free()
end

---@param report ea.Report
---@param device ea.Device
---@param kind string
---@param row_count integer
local function study(report, device, kind, row_count)
  local nominal = ({ numeric = 0, mixed = STUDY_ATTRIBUTES / 2, nominal = STUDY_ATTRIBUTES })[kind]
  local source = random_table(row_count, STUDY_ATTRIBUTES, nominal)
  local rules, whole = random_rules(source), nil
  for _, strata in ipairs({ 1, 10, 50 }) do
    local scalar, _, expected =
      time_counting(report, source, rules, { device = "cpu", counting = "scalar", strata = strata })
    local seconds =
      time_counting(report, source, rules, { device = device, strata = strata }, expected)
    whole = whole or scalar
    report:row(
      kind,
      row_count,
      strata,
      scalar * 1e6,
      seconds * 1e6,
      scalar / seconds,
      whole / seconds
    )
  end
  source:free()
end

---@param report ea.Report
---@param device ea.Device
---@param options table<string, any>
return function(report, device, options)
  local function scaled(row_count) return math.max(math.floor(row_count * options.scale), 100) end
  math.randomseed(options.seed)
  report:table(
    ("Counting %d rules of %d conditions on %s"):format(RULES, CONDITIONS, device),
    { "rows", "attributes", "kernel", "us", "spread", "g_rule_rows_s", "times_published" }
  )
  for _, shape in ipairs({ { 40960, 14 }, { 77824, 300 }, { 2 ^ 20, 54 } }) do
    compare_kernels(report, device, scaled(shape[1]), shape[2])
  end
  if options.sets and options.sets[1] == "kernels" then return end
  report:table("A generation of 2 runs of 500 rules on waveform, timed once", { "kernel", "us" })
  time_generations(report, device, scaled(2e6))
  report:table(
    "Speed-up over the scalar reference, on one stratum and against all rows",
    { "data", "rows", "strata", "scalar_us", "index_us", "speed_up", "with_strata" }
  )
  for _, kind in ipairs({ "numeric", "mixed", "nominal" }) do
    for _, row_count in ipairs({ 1e3, 1e4, 1e5, 1e6 }) do
      study(report, device, kind, scaled(row_count))
    end
  end
end
