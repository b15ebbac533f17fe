-- BioHEL (Bacardit, Burke and Krasnogor, 2009): a GA finds one rule, the rows that it covers are
-- removed, and so on until no good rule is left. Copy this file to change either loop. The library
-- adds the options for tables, folds, ensembles and output files, and calls the loops.
local ea = require("gpuea")

-- stylua: ignore
local OPTIONS = {
  { "preset", { "auto", "classic" }, default = "auto",
    help = "auto tunes itself; classic is the published BioHEL" },
  { "original", "path", help = "a config file of the original BioHEL; also prints as that does" },
  { "max_rules", "integer", min = 0, help = "in one list" },
  { "max_conditions", "integer", default = 32, min = 1, max = 1000, help = "in one rule" },
  { "default_class", "string", help = "major (classic's), minor, disabled (auto's) or a class" },
  { "strata", "integer", min = 1, max = 1000, help = "a generation sees one in N rows" },
  { "coverage_breakpoint", "number", min = 1e-12, max = 1,
    help = "classic: the share of rows a rule aims at (default: 0.01)" },
  { "population", "integer", min = 1, max = 1e6, help = "rules in a run of the GA" },
  { "generations", "integer", min = 1, max = 1e9, help = "of a run" },
  { "repetitions", "integer", min = 1, max = 1e5, help = "runs for each rule" },
  { "patience", "integer", min = 0, max = 1e9,
    help = "idle generations that end a run early; 0 for never" },
  { "tournament", "integer", default = 4, min = 1, max = 1000, help = "entrants in each" },
  { "crossover", "number", default = 0.6, min = 0, max = 1, help = "its probability" },
  { "mutation", "number", default = 0.6, min = 0, max = 1, help = "its probability" },
  { "generalize", "number", default = 0.1, min = 0, max = 1,
    help = "probability of dropping a condition" },
  { "specialize", "number", min = 0, max = 1, help = "probability of adding one" },
  { "counting", { "index", "published", "scalar" }, default = "index",
    help = "how rules are counted; the result is the same" },
  -- A function has no flag. Pass it to ea.learn, or give it a default here, such as
  -- function(score) return -(score.correct + 1) / (score.matched + 2) end
  { "fitness", "function", help = "classic: a fitness of your own, where lower is better" },
}

local MAX_REJECTIONS = 3

---The GA loop. It finds the next rule of every list in the batch, with all repetitions at once.
---@param batch ea.Batch
---@param goals? ea.Goal[] what the preset `auto` asks of each list's rule
---@param seed integer for a new population, if the batch has none
---@return table<integer, ea.Rule>? # by list, or nothing if learning must stop
---@return table<integer, ea.Score>?
local function evolve(batch, goals, seed)
  local rows, settings, stage = batch.rows, batch.settings, batch:stage()
  if batch.population then
    batch.population:restart(goals)
  else
    batch.population = ea.rule_population(rows, batch:population_options(goals, seed))
  end
  local population = batch.population --[[@as ea.RulePopulation]]
  local breeding = {
    tournament = settings.tournament,
    crossover = settings.crossover,
    mutation = settings.mutation,
    generalize = settings.generalize,
    specialize = settings.specialize,
  }
  for generation = 1, settings.generations do
    if batch:must_stop() then return nil end
    ea.progress("%s, generation %d, %.1f s", stage, generation, ea.clock())
    population:breed(breeding)
    population:evaluate(generation < settings.generations and rows:stratum(generation + 1) or rows)
    -- Asking waits for the card, and a finished run no longer changes, so ask only now and then.
    if generation % 5 == 0 and population:finished() then break end
  end
  return population:best_each()
end

---Whether a rule is good enough to join list `l`.
---@param batch ea.Batch
---@param l integer
---@param rule ea.Rule
---@param score ea.Score
---@return boolean
local function accepts(batch, l, rule, score)
  -- With `auto`, it must beat a rule that has no conditions.
  if batch[l].goal then
    return score.length > 0 and score.error < 1 - score.positives / batch.rows:count(nil, l)
  end
  -- With `classic`, its recall must reach a third of its class's coverage breakpoint, and that
  -- class must outnumber each other class among the rows that it matches.
  local least_recall = batch.settings.breakpoints[rule.class] / 3
  if score.correct == 0 or score.correct / score.positives < least_recall then return false end
  if 2 * score.correct > score.matched then return true end
  for class, count in pairs((select(2, batch.rows:count(rule, l)))) do
    if class ~= rule.class and count >= score.correct then return false end
  end
  return true
end

---The covering loop. It adds rules to the batch's lists, one at a time, until none is worth having.
---@param batch ea.Batch
local function cover(batch)
  local parts, goals, rejections = {}, {}, {} -- a list that is complete has no count of rejections
  for l, job in ipairs(batch) do
    parts[l], goals[l], rejections[l] = job.part, job.goal, 0
  end
  batch.rows:reset(parts)
  while true do
    local complete, accepted = {}, {}
    for l in pairs(rejections) do
      local rules, improvable = batch[l].rules, batch:choose_default(l)
      if
        not improvable
        or #rules == batch.settings.max_rules
        or rejections[l] == MAX_REJECTIONS
      then
        complete[l], rejections[l] = { class = rules.default }, nil
      end
    end
    if not next(rejections) then return end
    batch.rows:remove_each(complete) -- the GA skips a list that has no rows left
    local rules, scores = evolve(batch, goals[1] and goals, batch.settings.seed)
    if not (rules and scores) then return end
    for l, rule in pairs(rules) do
      if accepts(batch, l, rule, scores[l]) then
        table.insert(batch[l].rules, rule)
        accepted[l], rejections[l] = rule, 0
      else
        rejections[l] = rejections[l] + 1
      end
    end
    batch.rows:remove_each(accepted)
  end
end

return ea.learner {
  about = "Learns an ordered list of rules from a table. "
    .. "With no --train, it uses a bundled example.",
  words = { "original", "train", "test" },
  options = OPTIONS,
  cover = cover,
  evolve = evolve,
}
