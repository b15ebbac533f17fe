-- Chooses a rule sum's ridge and size by validation. For each ridge, sums on the folds grow side by
-- side with one on all the rows, and that one is kept from the round in which the folds did best.
local context = require("gpuea.base.context")
local errors = require("gpuea.base.errors")
local input = require("gpuea.learn.input")
local object = require("gpuea.base.object")
local parts = require("gpuea.data.part")
local rule_sums = require("gpuea.rules.sums")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local sum_tuning = {}

---@class ea.SumTuning
---@field sums ea.Sums to be grown, a round at a time
---@field monotone table<string, "up"|"down"> as `ea.rule_population` takes it
local Tuning = object.class("a tuning of sums")

-- The first is what most tables want. Validation on few rows is so noisy that it does harm unless
-- another has to win by a margin, in units of log likelihood.
local RIDGES = {
  classify = { { 6, margin = 0 }, { 1, margin = 5 }, { 0.03, margin = 20 } },
  regress = { { 150, margin = 0 }, { 20, margin = 5 } },
}
local SMALL_LOSS = 60 -- below this log loss there is less noise, so the margins shrink with it
local FOLDS, HELD_OUT_ROWS = 5, 2500 -- only so many folds are used as hold out about that many
local LARGE_ROWS, LARGE_FOLDS = 50000, 10 -- such a table has one ridge, and holds out one fold
local TERM_COST = 2e-4 -- what a term must take off the root of the loss, as a share of the base's
local LOSS_FLOOR = 0.1 -- is added to that share, so that a nearly perfect sum stops growing
local EXACT = 1e-3 -- a sum with this share of the kept one's squared error is an exact fit
local UNVALIDATED_COST = 4 -- a term's cost in log likelihood, if no rows can be held out
local PATIENCE = 10 -- rounds
local TERMS, TERMS_A_CLASS, MOST_TERMS = 100, 40, 1000

---One ridge, and the sums that try it.
---@class (private) ea.SumTrial
---@field folds integer[] the sums that are measured
---@field whole integer the sum of all rows
---@field margin number
---@field score number its least so far
---@field idle integer rounds since then
---@field full integer rounds that it has had `max_rules` terms for

---@param items? (string|number)[] each ATTRIBUTE=up or ATTRIBUTE=down
---@return table<string, string>
local function listed_trends(items)
  local trends = {}
  for _, item in ipairs(items or {}) do
    local name, trend = tostring(item):match("^(.-)%s*=%s*([^=]*)$")
    if not name then
      errors.usage("--monotone: expected COLUMN=up or COLUMN=down, got %s", text.show(item))
    elseif trends[name] then
      errors.usage("--monotone: %s is named twice", text.show(name))
    end
    trends[name] = trend
  end
  return trends
end

---@param part ea.Data|ea.Part
---@param seed integer
---@return {train: ea.Part, test: ea.Part}[]
local function folds_of(part, seed)
  local count = part.rows >= LARGE_ROWS and LARGE_FOLDS or FOLDS
  local folds = parts.folds(part, count, { seed = input.derived_seed(seed, 1), fewer = true })
  return table.move(folds, 1, math.ceil(HELD_OUT_ROWS * count / part.rows), 1, {})
end

---@param part ea.Data|ea.Part
---@param ridges table[]
---@param folds {train: ea.Part, test: ea.Part}[]
---@return ea.SumPlan[]
---@return ea.SumTrial[]
local function plan_trials(part, ridges, folds)
  local plans, trials = {}, {}
  for t, ridge in ipairs(ridges) do
    trials[t] = { folds = {}, margin = ridge.margin, score = math.huge, idle = 0, full = 0 }
    for f, fold in ipairs(folds) do
      plans[#plans + 1] = { train = fold.train, test = fold.test, ridge = ridge[1] }
      trials[t].folds[f] = #plans
    end
    plans[#plans + 1] = { train = part, ridge = ridge[1] }
    trials[t].whole = #plans
  end
  return plans, trials
end

---Starts the sums that tune one job of a batch, and gives the job a sum with no terms. It obeys the
---settings `max_rules`, `monotone`, `positive`, `linear`, `points` and `ridge` of `rulesum`.
---@param batch ea.Batch
---@param job ea.Job
---@return ea.SumTuning
function sum_tuning.new(batch, job)
  local settings, data, part = batch.settings, batch.data, job.part
  local per_class = math.min(TERMS_A_CLASS * #data.classes, MOST_TERMS)
  local options = {
    max_rules = settings.max_rules or #data.classes > 2 and per_class or TERMS,
    linear = settings.linear and not settings.points,
    monotone = listed_trends(settings.monotone),
    positive = settings.positive,
  }
  local problem = rule_sums.problem(options, data.attributes, data.classes)
  if problem then errors.usage("--%s", problem) end
  local folds, ridges = folds_of(part, context.seed), RIDGES[data.task]
  local large = part.rows >= LARGE_ROWS and folds[1] ~= nil
  if settings.ridge or large or not folds[1] then
    ridges = { { settings.ridge or ridges[large and 2 or 1][1], margin = 0 } }
  end
  local plans, trials = plan_trials(part, ridges, folds)
  local sums = rule_sums.new(batch.rows, plans, options)
  if large then sums:pause(trials[1].whole) end
  local state = { job = job, trials = trials, large = large, score = math.huge }
  state.numeric, state.points, state.most =
    data.task == "regress", settings.points, options.max_rules
  local tuning = object.new(Tuning, { sums = sums, monotone = options.monotone }, state)
  tuning:judge()
  return tuning
end

---@param sums ea.Sums
---@param trial ea.SumTrial
---@return number loss
---@return number weight of the rows that it is on
---@return number terms on average
---@return boolean held_out
local function measure(sums, trial)
  local loss, weight, terms = 0, 0, 0
  for _, sum in ipairs(trial.folds) do
    local own = sums:loss(sum)
    loss, weight, terms = loss + own.test_loss, weight + own.test_weight, terms + own.terms
  end
  if weight > 0 then return loss, weight, terms / #trial.folds, true end
  local own = sums:loss(trial.folds[1] or trial.whole)
  return own.train_loss, own.train_weight, own.terms, false
end

---@param sums ea.Sums
---@param state table
---@param trial ea.SumTrial
---@return number score lower is better
---@return number terms
local function score_of(sums, state, trial)
  local loss, weight, terms, held_out = measure(sums, trial)
  local margin = trial.margin * (state.numeric and 1 or math.min(loss / SMALL_LOSS, 1))
  local handicap = held_out and margin or UNVALIDATED_COST * terms
  state.base_loss = state.base_loss or math.max(loss, 1e-300)
  loss = loss + handicap * (state.numeric and 2 * loss / math.max(weight, 1) or 1)
  return math.sqrt(loss / state.base_loss + LOSS_FLOOR) + TERM_COST * terms / sums.lists, terms
end

---The floor under the loss hides the last step to an exact fit, which is free if it adds no term.
---@param state table
---@param own ea.SumLoss
---@return boolean
local function became_exact(state, own)
  local kept = state.numeric and state.kept
  return kept and own.terms <= kept.terms and own.train_loss < EXACT * kept.train_loss
end

---Call it after each round. It gives the job the best sum so far, and pauses those that have
---stopped improving.
---@return boolean # whether all have
function Tuning:judge()
  local state, sums, growing = object.state(self, Tuning, "judge"), self.sums, {}
  for _, trial in ipairs(state.trials) do
    local score, terms = score_of(sums, state, trial)
    trial.idle, trial.score =
      score < trial.score and 0 or trial.idle + 1, math.min(score, trial.score)
    trial.full = trial.full + (terms >= state.most and 1 or 0)
    local sum = state.large and trial.folds[1] or trial.whole
    local own = sums:loss(sum)
    if score < state.score or became_exact(state, own) then
      state.score, state.kept = math.min(score, state.score), own
      state.job.rules = sums:get(sum, state.points)
    end
    if trial.idle < PATIENCE and trial.full <= (state.large and 0 or PATIENCE) then
      growing[#growing + 1] = trial
    else
      for _, each in ipairs(tables.joined({ trial.folds, { trial.whole } })) do
        sums:pause(each)
      end
    end
  end
  if state.large and not growing[1] and state.trials[1] then
    sums:set(state.trials[1].whole, state.job.rules)
    state.job.rules = sums:get(state.trials[1].whole, state.points)
  end
  state.trials = growing
  return not growing[1]
end

function Tuning:__tostring() return "a tuning of " .. tostring(self.sums) end

return sum_tuning
