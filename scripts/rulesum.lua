-- Learns a sum of weighted rules, as gradient boosting with a full refit (Friedman and Popescu,
-- 2008; Boley and others, 2021). In each round a GA finds the rules that best fit the errors, the
-- best of them or a linear term joins the sum, and all weights are fitted again. Copy this file to
-- change either loop. The library adds the options for tables, folds and output files.
local ea = require("gpuea")

-- stylua: ignore
local OPTIONS = {
  { "max_rules", "integer", min = 0, max = 1000,
    help = "terms of any kind (default: 100, or 40 for each of several classes)" },
  { "max_conditions", "integer", default = 4, min = 1, max = 1000, help = "in one rule" },
  { "monotone", "list", help = "COLUMN=up or COLUMN=down,...: the sum never moves the other way" },
  { "positive", "string",
    help = "of two classes, the one that is scored (default: the later or greater)" },
  { "points", "integer", min = 1, max = 1e6,
    help = "give rules whole numbers of points, up to this many, and no linear terms" },
  { "linear", "boolean", default = true, help = "allow linear terms" },
  { "ridge", "number", min = 1e-9, max = 1e9,
    help = "shrinks the weights (default: by validation)" },
  { "population", "integer", default = 32, min = 1, max = 1e6, help = "rules in a run of the GA" },
  { "generations", "integer", min = 1, max = 1e9, help = "of a run (default: 6 to 20)" },
  { "repetitions", "integer", min = 1, max = 1e5, help = "runs for each term (default: 1 to 4)" },
}

local BREEDING = { tournament = 6, generalize = 0.4, specialize = 0.6 }
local SMALL, LARGE = 1000, 50000 -- rows

---A small table's rules generalise better from jittered copies of its rows. A large table's are
---bred on a part of them at a time.
---@param data ea.Data
---@return table
local function upload(data)
  local copies = data.rows < SMALL and data.task == "classify" and 4 or 1
  return { copies = copies, strata = math.min(math.ceil(data.rows / LARGE), 1000), effort = 0.1 }
end

---The GA loop. It finds candidates for the next term of every sum at once.
---@param batch ea.Batch
---@param tuning ea.SumTuning
---@return ea.Candidate[][]? # by list, or nothing if learning must stop
local function evolve(batch, tuning)
  local settings, goals = batch.settings, tuning.sums:set_gradients()
  -- On few rows, a longer search only finds rules that fit the noise.
  local small, large = batch.data.rows < SMALL, batch.data.rows >= LARGE
  if batch.population then
    batch.population:restart(goals)
  else
    batch.population = ea.rule_population(batch.rows, {
      gain = true,
      goals = goals,
      monotone = tuning.monotone,
      size = settings.population,
      runs = settings.repetitions or small and 1 or large and 4 or 2,
      max_conditions = settings.max_conditions,
      expressed = small and 2 or 3,
    })
  end
  local population = batch.population --[[@as ea.RulePopulation]]
  for generation = 1, settings.generations or small and 6 or large and 20 or 12 do
    if batch:must_stop() then return nil end
    population:breed(BREEDING)
    population:evaluate(batch.rows:stratum(generation + 1))
  end
  return population:fittest(2)
end

---The boosting loop. The sums of all folds and ridges grow together, until validation ends it.
---@param batch ea.Batch
local function fit_batch(batch)
  for _, job in ipairs(batch) do
    local tuning = ea.sum_tuning(batch, job)
    local sums = tuning.sums
    repeat
      ea.progress("%s, %.1f s", batch:stage(), ea.clock())
      local candidates = evolve(batch, tuning)
      if not candidates then return end
      sums:propose(candidates)
      sums:propose_linear()
      sums:add_best()
      sums:refit()
      sums:prune()
    until tuning:judge()
    job.done = true
    sums:free()
    batch.population:free()
    batch.population = nil
  end
end

return ea.learner {
  about = "Learns a sum of weighted rules, for classes or numbers. "
    .. "With no --train, it uses a bundled example.",
  words = { "train", "test" },
  options = OPTIONS,
  kind = "sum",
  upload = upload,
  fit_batch = fit_batch,
}
