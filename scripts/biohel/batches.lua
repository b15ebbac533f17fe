-- Which rule lists are learned together, and on which rank. Neither changes a rule.
local cluster = require("gpuea.base.cluster")
local ea = require("gpuea")
local rule_population = require("gpuea.rules.population")
local signals = require("gpuea.base.signals")

local batches = {}

local CARD_SLOTS = 2 ^ 18 -- rules in one batch: enough to fill any card
local CPU_BATCH_ROWS = 20000 -- on more, a list goes alone, so that its index shrinks as it learns

---Jobs that are learned side by side.
---@class biohel.Batch
---@field [integer] biohel.Job
---@field first integer the number of the first among all jobs
---@field of integer all jobs
---@field rows ea.Rows
---@field method biohel.Method
---@field population? ea.RulePopulation
---@field late? boolean time has run out, or a rank holds a signal

---@param train ea.Data
---@param rows ea.Rows
---@param method biohel.Method
---@return integer lists
local function largest(train, rows, method)
  local stored = train.rows * (method.copies or 1)
  local runs = math.min(CARD_SLOTS / method.population, 2 ^ 31 / stored)
  local size = math.min(runs, rule_population.runs_that_fit(rows, method)) / method.repetitions
  if rows.device.name == "cpu" then
    size = stored > CPU_BATCH_ROWS and 1 or math.min(size, 2 * rows.device.threads)
  end
  size = math.max(math.floor(size), 1)
  return cluster.ranks() > 1 and cluster.all_reduce(size, "min") or size
end

---This rank's batches. Ranks that share the rows all take every one.
---@param train ea.Data
---@param rows ea.Rows
---@param jobs biohel.Job[]
---@param method biohel.Method
---@return biohel.Batch[]
function batches.deal(train, rows, jobs, method)
  local ranks = train.shared and 1 or cluster.ranks()
  local count = math.min(math.ceil(#jobs / largest(train, rows, method) / ranks) * ranks, #jobs)
  local own = cluster.deal(jobs, count, ranks)
  for _, batch in ipairs(own) do
    batch.of, batch.rows, batch.method = #jobs, rows, method
  end
  return own
end

---@param jobs biohel.Job[]
---@param own biohel.Batch[]
local function exchange(jobs, own)
  local learned = {}
  for _, batch in ipairs(own) do
    for l, job in ipairs(batch) do
      learned[batch.first + l - 1] = { rules = job.rules, done = job.done }
    end
  end
  for j, job in pairs(cluster.unite(learned)) do
    jobs[j].rules, jobs[j].done = job.rules, job.done
  end
end

---Gives every rank what the others have learned. Only then may a signal interrupt them.
---@param train ea.Data
---@param jobs biohel.Job[]
---@param own biohel.Batch[]
function batches.collect(train, jobs, own)
  if cluster.ranks() == 1 then return end
  if not train.shared then exchange(jobs, own) end
  signals.heed()
end

---Whether to stop learning. Ranks that share the rows must do so at the same step.
---@param train ea.Data
---@param seconds? number
---@return boolean
function batches.is_late(train, seconds)
  local late = signals.pending() ~= nil or seconds ~= nil and ea.clock() >= seconds
  return train.shared and cluster.first(late) or late
end

return batches
