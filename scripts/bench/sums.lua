-- `rulesum` beside LightGBM and an EBM, all timed without their loading. With --data, it learns
-- each NAME-train.csv.gz in the folders classify/ and regress/, on one core. Without, it learns up
-- to 40 terms from a million rows of 50 attributes.
local context = require("gpuea.base.context")
local core = require("gpuea.core")
local ea = require("gpuea")
local measure = require("bench.measure")
local tables = require("gpuea.base.tables")

local ROWS, NOISE, TERMS = 1e6, 45, 40
local MIDDLE = 14.4 -- of Friedman's target, which divides it into two classes

---@class (private) ea.BenchTable
---@field name string
---@field task "classify"|"regress"
---@field train string
---@field test string

---@param python string?
---@param peer "lightgbm"|"ebm"
---@param set ea.BenchTable
---@param threads integer
---@return table<string, number> # its seconds, and scores named as ours are; empty with no Python
local function run_peer(python, peer, set, threads)
  if not python then return {} end
  local script = measure.unpack_peer("boosters.py")
  local printed =
    measure.output_of({ python, script, peer, set.task, set.train, set.test, threads })
  os.remove(script)
  return core.read_json(printed) or error(("%s failed on %s"):format(peer, set.name), 0)
end

---@param set ea.BenchTable
---@param options table for `ea.learn`
---@param report? ea.Report if given, the time is a median, after a run that builds the kernels
---@return table<string, any> # the result, with scores on the test rows
local function run_ours(set, options, report)
  local train = ea.load(set.train, { task = set.task })
  local test, clock =
    ea.load(set.test, { like = train }), options.threads == 1 and os.clock or ea.clock
  local function sample()
    local started = clock()
    local _, result =
      ea.learn(tables.copy(options, { algorithm = "rulesum", train = train, test = test }))
    return clock() - started, result
  end
  local first, result = sample()
  result.first, result.seconds, result.classes = first, first, #train.classes
  if report then
    result.seconds, result.spread = report:median(sample)
  end
  train:free()
  test:free()
  return result
end

---@param folder string
---@param names? string[]
---@return ea.BenchTable[]
local function tables_in(folder, names)
  local sets = {}
  for _, task in ipairs({ "classify", "regress" }) do
    for name in
      measure.output_of({ "ls", folder .. "/" .. task }):gmatch("([^\n]+)%-train%.csv%.gz")
    do
      local path = ("%s/%s/%s-%%s.csv.gz"):format(folder:gsub("%%", "%%%%"), task, name)
      if not names or tables.positions(names)[name] then
        sets[#sets + 1] =
          { name = name, task = task, train = path:format("train"), test = path:format("test") }
      end
    end
  end
  if not sets[1] then ea.usage_error(("--data: found no such table in %s"):format(folder)) end
  return sets
end

---@param report ea.Report
---@param title string
---@param key string of the score
---@param runs {name: string, ours: table, ebm: table, lightgbm: table}[]
local function report_group(report, title, key, runs)
  if not runs[1] then return end
  local columns =
    { "set", "terms", key, "ebm", "lightgbm", "seconds", "ebm_seconds", "lightgbm_seconds" }
  report:table(
    title .. ", in CPU seconds on one core; the last row has means and total times",
    columns
  )
  local totals = { "all" }
  for _, run in ipairs(runs) do
    local ours, ebm, lightgbm = run.ours, run.ebm, run.lightgbm
    local row = {
      run.name,
      ours.rules,
      ours[key],
      ebm[key],
      lightgbm[key],
      ours.seconds,
      ebm.seconds,
      lightgbm.seconds,
    }
    report:row(unpack(row, 1, #columns))
    for c = 2, #columns do
      totals[c] = row[c] and (totals[c] or 0) + row[c] / (columns[c]:find("seconds") and 1 or #runs)
    end
  end
  report:row(unpack(totals, 1, #columns))
end

---@param report ea.Report
---@param options table<string, any>
local function small_tables(report, options)
  local two, numeric, all = {}, {}, {}
  for _, set in ipairs(tables_in(options.data, options.sets)) do
    ea.progress("%s", set.name)
    local ours = run_ours(set, { device = "cpu", threads = 1 })
    local run = { name = set.name, ours = ours, ebm = {} }
    run.lightgbm = run_peer(options.python, "lightgbm", set, 1)
    if set.task == "classify" then all[#all + 1] = run end
    if ours.classes <= 2 then
      local ebm = run_peer(options.python, "ebm", set, 1)
      table.insert(set.task == "classify" and two or numeric, tables.copy(run, { ebm = ebm }))
    end
  end
  report_group(report, "Two classes", "test_auc", two)
  report_group(report, "Numeric targets", "test_r2", numeric)
  report_group(report, "Any number of classes", "test_accuracy", all)
end

---Writes Friedman's table, and then a copy whose target says only whether it is high.
---@param stem string
---@param rows integer
---@param seed integer
local function generate(stem, rows, seed)
  -- stylua: ignore
  local numeric = measure.output_of({
    context.program, "run", "generate", "friedman",
    "--rows", rows, "--noise", NOISE, "--seed", seed,
  })
  core.replace_file(stem .. "-regress.csv", numeric)
  local file = assert(io.open(stem .. "-classify.csv", "w"))
  for line in numeric:gmatch("[^\n]+") do
    local cells, y = line:match("^(.*,)(.*)$")
    assert(
      file:write(cells, not tonumber(y) and y or tonumber(y) > MIDDLE and "high" or "low", "\n")
    )
  end
  assert(file:close())
end

---@param report ea.Report
---@param device ea.Device
---@param options table<string, any>
local function large_tables(report, device, options)
  local folder = measure.output_of({ "mktemp", "-d" }):match("[^\n]+")
  local rows = math.max(math.floor(ROWS * options.scale), 100)
  generate(folder .. "/train", rows, 1)
  generate(folder .. "/test", math.ceil(rows / 20), 2)
  report:table(
    ("%d rows of %d attributes on %s, %d threads; a score is R² or AUC"):format(
      rows,
      5 + NOISE,
      device,
      context.threads
    ),
    {
      "task",
      "terms",
      "score",
      "seconds",
      "spread",
      "first_seconds",
      "lightgbm",
      "lightgbm_seconds",
    }
  )
  for _, task in ipairs(options.sets or { "regress", "classify" }) do
    local set = { name = task, task = task }
    set.train, set.test =
      ("%s/train-%s.csv"):format(folder, task), ("%s/test-%s.csv"):format(folder, task)
    local ours =
      run_ours(set, { device = device, threads = context.threads, max_rules = TERMS }, report)
    local peer = run_peer(options.python, "lightgbm", set, context.threads)
    local key = task == "regress" and "test_r2" or "test_auc"
    report:row(
      task,
      ours.rules,
      ours[key],
      ours.seconds,
      ours.spread,
      ours.first,
      peer[key],
      peer.seconds
    )
  end
  measure.output_of({ "rm", "-r", folder })
end

---@param report ea.Report
---@param device ea.Device
---@param options table<string, any>
return function(report, device, options)
  if options.data then return small_tables(report, options) end
  large_tables(report, device, options)
end
