-- Splits jobs into batches and shares them among the MPI ranks. Neither changes what is learned.
local cluster = require("gpuea.base.cluster")
local core = require("gpuea.core")
local errors = require("gpuea.base.errors")
local input = require("gpuea.learn.input")
local output = require("gpuea.base.output")
local signals = require("gpuea.base.signals")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local batches = {}

---One member of a model to learn.
---@class ea.Job
---@field part ea.Data|ea.Part the rows to learn from
---@field rules ea.RuleList what has been learned, which must be a usable model at every moment
---@field goal? ea.Goal with the preset `auto`
---@field done? boolean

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

---Calls a learner's `fit` for every member of every task's model.
---@param setup ea.Setup
---@param tasks ea.LearningTask[]
---@param learner ea.Learner
function batches.fit_each(setup, tasks, learner)
  local train = setup.train
  local jobs =
    tables.joined(tables.map(tasks, function(task) return input.add_jobs(setup, task, true) end))
  batches.run(train, jobs, 1, function(batch)
    if batches.must_stop(train, setup.deadline) then return false end
    output.progress("learning list %d of %d, %.1f s", batch.first, #jobs, core.now())
    local job, seed = batch[1], input.derived_seed(setup.options.seed, batch.first - 1)
    local data = job.part == train and train or (job.part --[[@as ea.Part]]):data()
    local rows = input.upload(setup, {}, #jobs, data)
    local options = tables.copy(setup.options, { seed = seed, class_weights = setup.class_weights })
    local rules = input.with_defaults(
      { seed = seed },
      function() return learner.fit(rows, data, options) end
    )
    if type(rules) ~= "table" or rules.default == nil then
      local got = type(rules) == "table" and "a table with none" or text.show(rules)
      errors.fail("fit: expected it to return a rule list with a default, got %s", got)
    end
    job.rules = rules
    rows:free()
    if data ~= train then data:free() end
    return true
  end)
end

return batches
