-- Large tables, cards that are too small for them, and MPI ranks. `--sets` names the parts to run.
local context = require("gpuea.base.context")
local core = require("gpuea.core")
local device_module = require("gpuea.compute.device")
local ea = require("gpuea")
local measure = require("bench.measure")
local rows_module = require("gpuea.rules.rows")
local tables = require("gpuea.base.tables")

local RULES, CONDITIONS = 500, 8
local COPY_BYTES = 2 ^ 28
local USUAL_PARTS = { "large", "streaming", "ensemble", "memory", "messages" }

-- Goes in front of `biohel`, to add to its result when loading ended and the most memory of a rank.
local PROBE = [[
local reading, output = require("gpuea.data.reading"), require("gpuea.base.output")
local load, result, loaded = reading.load, output.result, nil
function reading.load(...)
  local data = load(...)
  loaded = loaded or ea.clock()
  return data
end
function output.result(record, ...)
  local peak = io.open("/proc/self/status"):read("*a"):match("VmHWM:%s*(%d+)") / 1024
  record.loaded, record.peak_mb = loaded, ea.cluster.all_reduce(peak, "max")
  result(record, ...)
end
]]

---@param ranks integer
---@param source string
---@param ... string|number its flags
---@return table result its JSON
---@return number seconds from start to exit
local function run(ranks, source, ...)
  local path = measure.temporary_file(source)
  local arguments = { context.program, "run", path, "--json", "--quiet", ... }
  local words = tables.joined({ ranks > 1 and { "mpirun", "-n", ranks } or {}, arguments })
  local output, seconds = measure.output_of(words)
  os.remove(path)
  return core.read_json(output) or error("the run failed: " .. table.concat(words, " "), 0), seconds
end

---@param ranks integer
---@param ... string|number
---@return table result
---@return number seconds
local function biohel(ranks, ...)
  return run(ranks, PROBE .. core.embedded("scripts/biohel.lua"), "--preset", "classic", ...)
end

---@param rows number
---@param seed integer
---@return string path of a temporary CSV file of waveform rows
local function waveform_file(rows, seed)
  local path, command = os.tmpname(), 'exec "$1" run generate --rows "$2" --seed "$3" >"$4"'
  measure.output_of({ "sh", "-c", command, "sh", context.program, rows, seed, path })
  return path
end

---@param rows number
---@param noise? integer
---@return string
local function waveform(rows, noise)
  return ("generated:waveform,rows=%d,noise=%d"):format(math.max(rows, 100), noise or 19)
end

---@type table<string, fun(report: ea.Report, device: ea.Device, scale: number, python?: string)>
local parts = {}

---@param report ea.Report
---@param device ea.Device
---@param shapes integer[][] rows, attributes and strata
---@param scale number
local function learn(report, device, shapes, scale)
  report:table(
    ("Up to 100 classic rules from waveform on %s, timed once"):format(device),
    { "rows", "attributes", "strata", "loading_s", "learning_s", "rules", "ms_a_rule", "peak_mb" }
  )
  biohel(1, "--device", device.name, "--max-rules", 1, "--strata", 2) -- warms the kernel cache
  for _, shape in ipairs(shapes) do
    -- stylua: ignore
    local result = biohel(
      1, "--train", waveform(shape[1] * scale, shape[2] - 21), "--strata", shape[3],
      "--max-rules", 100, "--coverage-breakpoint", 0.0025, "--device", device.name
    )
    local seconds = result.seconds - result.loaded
    -- stylua: ignore
    report:row(
      shape[1] * scale, shape[2], shape[3], result.loaded, seconds, result.rules,
      1e3 * seconds / result.rules, result.peak_mb
    )
  end
end

function parts.large(report, device, scale)
  learn(
    report,
    device,
    { { 75583, 300, 1 }, { 1e6, 40, 10 }, { 3e6, 40, 10 }, { 1e7, 40, 10 } },
    scale
  )
end

function parts.huge(report, device, scale) learn(report, device, { { 1e8, 40, 50 } }, scale) end

function parts.billion(report, device, scale) learn(report, device, { { 1e9, 40, 50 } }, scale) end

function parts.csv(report, device, scale, python)
  local rows = math.max(math.floor(1e7 * scale), 100)
  local train, test = waveform_file(rows, 1), waveform_file(math.min(rows, 1e5), 2)
  report:table(
    ("Default settings on a CSV file of %d waveform rows, timed once"):format(rows),
    { "learner", "device", "loading_s", "seconds", "peak_mb", "test_accuracy" }
  )
  local source = PROBE .. core.embedded("scripts/biohel.lua")
  local place = { "--device", device.name, "--threads", device.threads }
  run(1, source, "--train", waveform(1000), unpack(place)) -- warms the kernel cache
  local result, seconds = run(1, source, "--train", train, "--test", test, unpack(place))
  report:row("gpuea", device.name, result.loaded, seconds, result.peak_mb, result.test_accuracy)
  if python then
    local script = measure.unpack_peer("lightgbm_csv.py")
    local output = measure.output_of({ python, script, train, test, device.threads })
    local figures = { output:match("(%S+) (%S+) (%S+) (%S+)\n$") }
    os.remove(script)
    if not figures[1] then error("cannot run LightGBM with " .. python, 0) end
    report:row("LightGBM", "cpu", unpack(tables.map(figures, function(x) return tonumber(x) end)))
  end
  os.remove(train)
  os.remove(test)
end

---A population's bounds lie between levels, so that counting them needs only the maps.
---@param rows ea.Rows
---@return ea.Rule[]
local function first_rules(rows)
  local population = ea.rule_population(rows, { size = RULES, expressed = CONDITIONS })
  local rules = population:rules(1)
  population:free()
  return { unpack(rules, 1, RULES) }
end

---@param report ea.Report
---@param card ea.Device
---@return number bytes a second, from pinned memory to the card
local function copy_rate(report, card)
  local handle = device_module.handle(card)
  return COPY_BYTES / report:median(function() return core.time_copy(handle, COPY_BYTES) end)
end

function parts.streaming(report, device, scale)
  if device.name == "cpu" then return end
  local data, rules = ea.load(waveform(1e7 * scale)), nil
  local rate, expected = copy_rate(report, device), nil
  report:table(
    ("Counting %d rules on %d rows out of core; the host copies %.1f GB/s"):format(
      RULES,
      data.rows,
      rate / 1e9
    ),
    { "card_mb", "copied_mb", "ms", "spread", "g_rule_rows_s", "share_of_copy_rate" }
  )
  for _, bytes_a_row in ipairs({ 200, 20, 5 }) do
    local card = assert(ea.device(device.name, { memory = bytes_a_row * data.rows }))
    local rows = ea.upload(data, { device = card })
    rules = rules or first_rules(rows)
    local handle, counts = rows_module.handle(rows, "bench"), tostring(rows:evaluate(rules))
    local copied = core.streamed_bytes(handle)
    expected = expected or counts
    assert(counts == expected, "the counts differ")
    local seconds, spread = report:step_seconds(
      function(steps) core.evaluate_rules(handle, rules, 1, steps) end
    )
    -- stylua: ignore
    report:row(
      bytes_a_row * data.rows / 1e6, copied / 1e6, seconds * 1e3, spread,
      RULES * data.rows / seconds / 1e9, copied > 0 and copied / rate / seconds
    )
    rows:free()
  end
end

function parts.ensemble(report, _, scale)
  report:table(
    "An ensemble of 64 classic lists on CPU ranks of one thread, whole process",
    { "ranks", "seconds", "speed_up", "rules" }
  )
  local lone
  for _, ranks in ipairs({ 1, math.min(8, math.max(context.threads, 2)) }) do
    local result, seconds = biohel(
      ranks,
      "--train",
      waveform(600 * scale),
      "--ensemble",
      64,
      "--device",
      "cpu",
      "--threads",
      1
    )
    lone = lone or seconds
    report:row(ranks, seconds, lone / seconds, result.rules)
  end
end

function parts.memory(report, _, scale)
  local rows = math.max(2e6 * scale, 100)
  local path = waveform_file(rows, 1)
  report:table(
    ("The peak memory of a CPU rank, with %d rows of waveform shared out"):format(rows),
    { "source", "ranks", "peak_mb", "share", "seconds" }
  )
  for _, train in ipairs({ waveform(rows), path }) do
    local lone
    for _, ranks in ipairs({ 1, 4 }) do
      -- stylua: ignore
      local result, seconds = biohel(
        ranks, "--train", train, "--share-rows", "--strata", 50, "--max-rules", 3, "--device", "cpu"
      )
      lone = lone or result.peak_mb
      report:row(
        train == path and "CSV" or "generated",
        ranks,
        result.peak_mb,
        result.peak_mb / lone,
        seconds
      )
    end
  end
  os.remove(path)
end

-- The rows are so few that nearly all of a generation's extra time goes to the sum of counts.
local GENERATION = [[
local rows = ea.upload(ea.generate("waveform", { rows = 2000, share = true }))
local population = ea.rule_population(rows, { size = 500, runs = 2, patience = 0 })
local start
for generation = 1, 550 do
  if generation == 51 then population:best() start = ea.clock() end
  population:breed()
  population:evaluate()
end
population:best()
ea.result({ seconds = (ea.clock() - start) / 500 }, "")
]]

function parts.messages(report, device)
  report:table(
    ("A generation of 1,000 rules on 2,000 shared rows, on %s"):format(device),
    { "ranks", "us" }
  )
  for _, ranks in ipairs({ 1, 2, 4 }) do
    report:row(ranks, 1e6 * run(ranks, GENERATION, "--device", device.name, "--threads", 1).seconds)
  end
end

---@param report ea.Report
---@param device ea.Device
---@param options table<string, any>
return function(report, device, options)
  for _, name in ipairs(options.sets or USUAL_PARTS) do
    if not parts[name] then
      ea.usage_error("--sets: expected " .. table.concat(tables.sorted_keys(parts), ", "))
    end
    parts[name](report, device, options.scale, options.python)
  end
end
