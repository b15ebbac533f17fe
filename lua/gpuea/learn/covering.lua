-- Runs a learner's covering loop under one of BioHEL's presets. `classic` has the published
-- settings. `auto` judges rules of any class by an m-estimate of their precision with a cost for
-- each test, tunes both on held-out rows, and then relearns each rule of the finished list.
local batches = require("gpuea.learn.batches")
local cluster = require("gpuea.base.cluster")
local core = require("gpuea.core")
local data = require("gpuea.data")
local errors = require("gpuea.base.errors")
local input = require("gpuea.learn.input")
local original = require("gpuea.learn.original")
local rare = require("gpuea.learn.rare")
local relearn = require("gpuea.learn.relearn")
local rule_population = require("gpuea.rules.population")
local tables = require("gpuea.base.tables")
local tuning = require("gpuea.learn.tuning")

local covering = {}

local CARD_SLOTS = 2 ^ 18 -- a batch of this many rules fills any card
local CPU_BATCH_ROWS = 20000 -- with more, a list is learned alone, so that its index can shrink
local CPU_BATCH_SLOTS = 256 -- with fewer, a generation's calls take longer than its work
local STRATUM_ROWS = 100000
local TUNING_EFFORT = 1 -- tuning is about as much work as this many classic lists
local OVERGROWTH = 1.6 -- `auto` learns this many times --max-rules, and keeps the best of them

-- With `auto`, a list that will be read gets a thorough search. Trials and the members of an
-- ensemble are many, so theirs is shorter. `passes` counts how often each rule is relearned.
-- stylua: ignore
local SEARCHES = {
  classic = { population = 500, generations = 50, patience = 20, repetitions = 2, passes = 0 },
  single = { generations = 100, patience = 12, passes = 2, expressed = 8, specialize = 0.5 },
  trial = { generations = 50, patience = 6, passes = 1, expressed = 4, specialize = 0.5 },
  member = { population = 200, generations = 50, patience = 8, passes = 0, expressed = 10,
    specialize = 0.3 },
}

-- The other populations grow with the table's cells, as a large one would only fit a small table's
-- noise better.
local POPULATIONS = {
  single = { least = 100, cells_a_rule = 300, most = 600 },
  trial = { least = 40, cells_a_rule = 3000, most = 200 },
}
local CLASSIC = { strata = 1, specialize = 0.1, coverage_breakpoint = 0.01 }

---Checks the options that depend on the preset, and finds the default class.
---@param setup ea.Setup
function covering.prepare(setup)
  local options, train, classic = setup.options, setup.train, setup.options.preset == "classic"
  if options.coverage_breakpoint and not classic then
    errors.usage("--coverage-breakpoint needs --preset classic: auto chooses its own generality")
  elseif options.fitness and not classic then
    errors.usage("--preset: a fitness of your own needs classic")
  end
  -- With no rules to predict the other classes, only the default can obey the class weights.
  local only_default = options.max_rules == 0 and setup.class_weights
  local choice = options.default_class or classic and not only_default and "major" or "disabled"
  if choice == "major" or choice == "minor" then
    -- In the original, the class that is declared first wins a tie.
    local classes = options.original and train.declared_classes or train.classes
    setup.default_class = data.majority(classes, train.class_totals, choice == "major" and 1 or -1)
  elseif choice ~= "disabled" then
    setup.default_class = train.class_rows[choice] and choice
      or errors.usage(
        '--default-class: expected major, minor, disabled or a class, got "%s"',
        choice
      )
  end
  if options.original then original.prepare(setup) end
end

---@param train ea.Data
---@param sizes {least: integer, cells_a_rule: number, most: integer}
---@return integer
local function population_for(train, sizes)
  local size = math.ceil(train.rows * #train.attributes / sizes.cells_a_rule)
  return math.min(math.max(size, sizes.least), sizes.most)
end

---@param setup ea.Setup
---@param search "classic"|"single"|"trial"|"member"
---@return table<string, any>
local function settings_for(setup, search)
  local train = setup.train
  local auto = {
    strata = math.min(math.ceil(train.rows / STRATUM_ROWS), 1000),
    population = POPULATIONS[search] and population_for(train, POPULATIONS[search]),
    repetitions = 1,
    weight_from = 1,
    missing_tests = true,
    levels = #train.classes > 128 and 512 or 256, -- counting is far slower with more than 512
  }
  local preset = search == "classic" and CLASSIC or auto
  local settings = tables.copy(preset, SEARCHES[search], setup.options)
  settings.default_class, settings.deadline = setup.default_class, setup.deadline
  if preset == auto and settings.max_rules then
    settings.cut_to = settings.max_rules
    settings.max_rules = math.ceil(OVERGROWTH * settings.cut_to)
  end
  return settings
end

---How many lists to learn at once.
---@param train ea.Data
---@param rows ea.Rows
---@param settings table<string, any>
---@return integer
function covering.batch_size(train, rows, settings)
  local stored = train.rows * (settings.copies or 1)
  local runs = math.min(CARD_SLOTS / settings.population, 2 ^ 31 / stored)
  local size = math.min(runs, rule_population.runs_that_fit(rows, settings)) / settings.repetitions
  if rows.device.name == "cpu" then
    local enough = math.max(2 * rows.device.threads, CPU_BATCH_SLOTS / settings.population)
    size = stored > CPU_BATCH_ROWS and 1 or math.min(size, enough)
  end
  size = math.max(math.floor(size), 1)
  return cluster.ranks() > 1 and cluster.all_reduce(size, "min") or size
end

---@alias ea.LearnJobs fun(rows: ea.Rows, jobs: ea.Job[], settings: table<string, any>)

---@param setup ea.Setup
---@param tasks ea.LearningTask[]
---@param learn ea.LearnJobs
local function classic(setup, tasks, learn)
  local settings = settings_for(setup, "classic")
  local rows = input.upload(setup, settings, #tasks * setup.options.ensemble)
  local all, totals = rows:count()
  settings.breakpoints = {}
  for class, total in pairs(totals) do
    settings.breakpoints[class] = math.min(1, settings.coverage_breakpoint * all / total)
  end
  local jobs = tables.map(tasks, function(task) return input.add_jobs(setup, task, false) end)
  learn(rows, tables.joined(jobs), settings)
  rows:free()
end

---@param setup ea.Setup
---@param tasks ea.LearningTask[]
---@param learn ea.LearnJobs
function covering.auto(setup, tasks, learn)
  local members, search, jobs = setup.options.ensemble, settings_for(setup, "trial"), {}
  local uploads = { input.upload(setup, search, #tasks * (TUNING_EFFORT + members)) }
  local tuner = tuning.new(setup, uploads[1].effective_rows)

  -- Jobs with jittered copies of the rows need an upload of their own.
  local function learn_by_upload(all, settings)
    local groups = { {}, {} }
    for _, job in ipairs(all) do
      table.insert(groups[job.candidate.copies == 1 and 1 or 2], job)
    end
    for _, group in ipairs(groups) do
      if group[1] then
        settings.copies = group[1].candidate.copies
        uploads[settings.copies] = uploads[settings.copies] or input.upload(setup, settings, 0)
        learn(uploads[settings.copies], group, settings)
      end
    end
  end

  for _, task in ipairs(tasks) do
    task.trials = tuning.trials(tuner, task.part)
  end
  search.stage, search.deadline = "tuning", setup.deadline and (core.now() + setup.deadline) / 2
  learn_by_upload(tables.joined(tables.pluck(tasks, "trials")), search)

  for _, task in ipairs(tasks) do
    local best = tuning.best(tuner, task.trials)
    if best then
      for _, job in ipairs(input.add_jobs(setup, task, true)) do
        jobs[#jobs + 1] = tuning.assign(tuner, job, best, members > 1)
      end
    else
      local rules = { default = setup.default_class or setup.majority }
      task.at_chance, task.jobs[1] = true, { part = task.part, rules = rules, done = true }
    end
  end
  learn_by_upload(jobs, settings_for(setup, members > 1 and "member" or "single"))
  for _, rows in pairs(uploads) do
    rows:free() -- a list for rare classes would need the room
  end
end

---@param setup ea.Setup
---@param tasks ea.LearningTask[]
---@param learner ea.Learner
local function run_preset(setup, tasks, learner)
  local preset = setup.options.preset == "classic" and classic or covering.auto
  preset(setup, tasks, function(rows, jobs, settings)
    batches.run(setup.train, jobs, covering.batch_size(setup.train, rows, settings), function(batch)
      learner.cover(batches.prepare(batch, setup, #jobs, rows, settings))
      if not batch.stopped then relearn.lists(batch, learner.evolve) end
      if batch.population then batch.population:free() end
      return not batch.stopped
    end)
  end)
end

---Learns every member of every task's model.
---@param setup ea.Setup
---@param tasks ea.LearningTask[]
---@param learner ea.Learner
function covering.learn(setup, tasks, learner)
  run_preset(setup, tasks, learner)
  if setup.options.preset == "classic" then return end
  rare.learn(setup, tasks, function(weighted, again) run_preset(weighted, again, learner) end)
end

return covering
