-- A whole rule learner over the primitives, with Laplace's estimate of precision as its fitness.
--   gpuea run examples/own-fitness.lua
local ea = require("gpuea")

local data = ea.load("bundled:examples/loans-train.csv")
local rows = ea.upload(data)
local rules = { default = "approve" }

local population = ea.rule_population(rows, {
  size = 200,
  default_class = rules.default,
  fitness = function(score)
    local accuracy = (score.correct + 1) / (score.matched + 2)
    return score.length / 100 - accuracy
  end,
})

while true do
  for _ = 1, 40 do
    population:breed { crossover = 0.6, mutation = 0.6 }
    population:evaluate()
  end
  local rule, score = population:best()
  if not (rule and score) or score.correct < 5 then break end
  rules[#rules + 1] = rule
  rows:remove(rule)
  local left, by_class = rows:count()
  if left == by_class[rules.default] then break end
  population:restart()
end

print(table.concat((ea.describe_rules(rules, data)), "\n"))
print("accuracy " .. ea.accuracy(rules, data))
