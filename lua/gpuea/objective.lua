-- Turns what a user names as the objective into what the core needs.
local errors = require("gpuea.errors")
local text = require("gpuea.text")

local objective = {}

-- The usual box of each, and about how many operations a gene costs.
local BUILT_IN = {
  sphere = { -5.12, 5.12, cost = 2 },
  euclid = { -1000, 1000, cost = 3 },
  rosenbrock = { -2.048, 2.048, cost = 7, least_dim = 2 },
  griewank = { -600, 600, cost = 35 },
  michalewicz = { 0, math.pi, cost = 60 },
  rastrigin = { -5.12, 5.12, cost = 30 },
  ackley = { -32.768, 32.768, cost = 30 },
  schwefel = { -500, 500, cost = 40 },
}

---@return string[]
function objective.names()
  local names = {}
  for name in pairs(BUILT_IN) do
    names[#names + 1] = name
  end
  table.sort(names)
  return names
end

---@param given any
---@param dim integer
---@return ea.ProblemSpec spec without the box and the precision
---@return number? lower the usual bounds, if it has any
---@return number? upper
function objective.resolve(given, dim)
  local known = BUILT_IN[given]
  if not known then
    local hint = type(given) == "string" and text.suggest(given, objective.names()) or ""
    errors.fail(
      "problem: objective: expected one of %s, got %s%s",
      table.concat(objective.names(), ", "),
      text.show(given),
      hint
    )
  end
  if dim < (known.least_dim or 1) then
    errors.fail("problem: %s needs at least %d variables", given, known.least_dim)
  end
  return { name = given, built_in = given, cost = known.cost * dim, spread = dim },
    known[1],
    known[2]
end

return objective
