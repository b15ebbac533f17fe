-- A rule learner of your own, with Laplace's estimate of precision as its fitness. It only learns
-- one list. The library adds the flags for tables, folds, ensembles, the model file and the report.
--   gpuea run examples/own-fitness.lua --train examples/loans-train.csv --folds 5
local ea = require("gpuea")

local function fitness(score)
  local precision = (score.correct + 1) / (score.matched + 2)
  return score.length / 100 - precision
end

local function fit(rows, data, options)
  local rules, _, totals = { default = data.classes[1] }, rows:count()
  for _, class in ipairs(data.classes) do
    if totals[class] > totals[rules.default] then rules.default = class end
  end
  local population
  while true do
    local left, by_class = rows:count()
    if left == by_class[rules.default] then return rules end
    if population then population:restart() end
    population = population
      or ea.rule_population(rows, { size = 200, default_class = rules.default, fitness = fitness })
    for _ = 1, options.generations do
      population:breed { crossover = 0.6, mutation = 0.6 }
      population:evaluate()
    end
    local rule, score = population:best()
    if not (rule and score) or score.correct < options.min_rows then return rules end
    rules[#rules + 1] = rule
    rows:remove(rule)
  end
end

return ea.learner {
  about = "Learns a rule list with a fitness of its own.",
  options = {
    { "generations", "integer", default = 40, min = 1, help = "for each rule" },
    { "min_rows", "integer", default = 5, min = 1, help = "that a rule must get right" },
  },
  fit = fit,
}
