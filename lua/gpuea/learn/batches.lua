-- Splits jobs into batches and shares them among the MPI ranks. Neither changes what is learned.
local cluster = require("gpuea.base.cluster")
local core = require("gpuea.core")
local data = require("gpuea.data")
local input = require("gpuea.learn.input")
local object = require("gpuea.base.object")
local output = require("gpuea.base.output")
local rule_population = require("gpuea.rules.population")
local schema = require("gpuea.base.schema")
local signals = require("gpuea.base.signals")
local tables = require("gpuea.base.tables")

local batches = {}

---One member of a model to learn.
---@class ea.Job
---@field part ea.Data|ea.Part the rows to learn from
---@field rules any the list or sum learned so far, which must be a usable model at every moment
---@field goal? ea.Goal with the preset `auto`
---@field so_far? fun(): table? of a formula: gives what to use if learning ends early
---@field done? boolean

---Models that are learned side by side, as the lists of one upload.
---@class ea.Batch
---@field [integer] ea.Job
---@field rows ea.Rows
---@field data ea.Data all the training rows, of which each job has a part
---@field settings table<string, any> the options, with the preset's values for those not set
---@field population? ea.RulePopulation which the library frees
---@field first integer the number of its first job among those of all batches
---@field [string] any the library's own
local Batch = object.class("a batch")

---Whether time is up or a signal is waiting. If so, the loops must return at once.
---@return boolean
function Batch:must_stop()
  self.stopped = batches.must_stop(self.setup.train, self.settings.deadline)
  return self.stopped
end

---Says how far learning has come, for the progress line.
---@return string
function Batch:stage()
  local rules, stage = 0, self.settings.stage or "learning"
  for _, job in ipairs(self) do
    rules = rules + #job.rules
  end
  if self.total > 1 then
    stage = ("%s, list %d of %d"):format(stage, self.first + #self - 1, self.total)
  end
  return ("%s: %d rules"):format(stage, rules)
end

---The options for `ea.rule_population` that follow from the settings.
---@param goals? ea.Goal[]
---@param seed integer
---@return table
function Batch:population_options(goals, seed)
  local settings, options = self.settings, schema.pick(rule_population.OPTIONS, self.settings)
  options.size, options.runs = settings.population, settings.repetitions
  options.first_list, options.goals, options.seed = self.first, goals, seed
  return options
end

---Gives a list the best default class for the rows that it has left.
---@param l integer
---@return boolean # whether a rule could still get one of those rows right
function Batch:choose_default(l)
  local setup, left, by_class = self.setup, self.rows:count(nil, l)
  local best = left > 0 and data.majority(setup.train.classes, by_class) or setup.majority
  local fixed = self[l].goal and self[l].goal.default_class or setup.default_class
  self[l].rules.default = fixed or best
  return left > (by_class[fixed] or 0)
end

---@param batch ea.Batch with only its jobs and `first`
---@param setup ea.Setup
---@param total integer jobs in all batches
---@param rows ea.Rows
---@param settings table<string, any>
---@return ea.Batch
function batches.prepare(batch, setup, total, rows, settings)
  batch.setup, batch.data, batch.total = setup, setup.train, total
  batch.rows, batch.settings = rows, settings
  return setmetatable(batch, Batch)
end

---This rank's batches. If the ranks share the rows, each of them takes every batch.
---@param train ea.Data
---@param jobs ea.Job[]
---@param size integer the most jobs in a batch
---@return ea.Batch[]
function batches.deal(train, jobs, size)
  local ranks = train.shared and 1 or cluster.ranks()
  return cluster.deal(jobs, math.min(math.ceil(#jobs / size / ranks) * ranks, #jobs), ranks)
end

---Gives every rank what the others have learned. Only then may a signal interrupt them.
---@param train ea.Data
---@param jobs ea.Job[]
---@param own ea.Batch[]
function batches.collect(train, jobs, own)
  if cluster.ranks() == 1 then return end
  local learned = {}
  for _, batch in ipairs(own) do
    for l, job in ipairs(batch) do
      learned[batch.first + l - 1] = { rules = job.rules, done = job.done }
    end
  end
  for j, job in pairs(train.shared and {} or cluster.unite(learned)) do
    jobs[j].rules, jobs[j].done = job.rules, job.done
  end
  signals.heed()
end

---Whether time is up or a signal is waiting. Ranks that share the rows all get the same answer.
---@param train ea.Data
---@param deadline? number
---@return boolean
function batches.must_stop(train, deadline)
  local late = signals.pending() ~= nil or deadline ~= nil and core.now() >= deadline
  return train.shared and cluster.first(late) or late
end

---Learns the jobs on all ranks.
---@param train ea.Data
---@param jobs ea.Job[]
---@param size integer the most jobs in a batch
---@param learn fun(batch: ea.Batch): boolean false if it had to stop
function batches.run(train, jobs, size, learn)
  local own = batches.deal(train, jobs, size)
  for _, batch in ipairs(own) do
    if not learn(batch) then break end
    for _, job in ipairs(batch) do
      job.done = true
    end
  end
  batches.collect(train, jobs, own)
end

---@param setup ea.Setup
---@param tasks ea.LearningTask[]
---@return ea.Job[] # for every member of every task's model
local function all_jobs(setup, tasks)
  return tables.joined(
    tables.map(tasks, function(task) return input.add_jobs(setup, task, true) end)
  )
end

---@param setup ea.Setup
---@return table<string, any> # what a learner gets as its options
local function settings_of(setup)
  local settings = tables.copy(setup.options)
  settings.class_weights, settings.deadline = setup.class_weights, setup.deadline
  return settings
end

---@param setup ea.Setup
---@param learner ea.Learner
---@param source ea.Data
---@param options table<string, any>
---@param jobs integer
---@return any # an `ea.Rows`, or nil for a kind of model that has no rules
local function uploaded(setup, learner, source, options, jobs)
  if setup.kind.unindexed then return nil end
  return input.upload(setup, learner.upload and learner.upload(source, options) or {}, jobs, source)
end

---Calls a learner's `fit` for each job.
---@param setup ea.Setup
---@param tasks ea.LearningTask[]
---@param learner ea.Learner
function batches.fit_each(setup, tasks, learner)
  local train, jobs = setup.train, all_jobs(setup, tasks)
  batches.run(train, jobs, 1, function(batch)
    if batches.must_stop(train, setup.deadline) then return false end
    output.progress("learning %s %d of %d, %.1f s", learner.kind, batch.first, #jobs, core.now())
    local job, seed = batch[1], input.derived_seed(setup.options.seed, batch.first - 1)
    local source = job.part == train and train or (job.part --[[@as ea.Part]]):data()
    local options = tables.copy(settings_of(setup), { seed = seed })
    local rows = uploaded(setup, learner, source, options, #jobs)
    local function fit() return learner.fit(rows, source, options) end
    job.rules = setup.kind.checked(input.with_defaults({ seed = seed }, fit), "fit")
    if rows then rows:free() end
    if source ~= train then source:free() end
    return true
  end)
end

---Calls a learner's `fit_batch` with all of this rank's jobs.
---@param setup ea.Setup
---@param tasks ea.LearningTask[]
---@param learner ea.Learner
function batches.fit_together(setup, tasks, learner)
  local jobs, settings = all_jobs(setup, tasks), settings_of(setup)
  local rows = uploaded(setup, learner, setup.train, settings, #jobs)
  batches.run(setup.train, jobs, #jobs, function(batch)
    learner.fit_batch(batches.prepare(batch, setup, #jobs, rows, settings))
    for _, job in ipairs(batch.stopped and {} or batch) do
      setup.kind.checked(job.rules, "fit_batch")
    end
    return not batch.stopped
  end)
  if rows then rows:free() end
end

return batches
