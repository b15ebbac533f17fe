-- The multidimensional knapsack: the most profitable choice of items that stays within several
-- capacities. It reads the OR-Library's files, and takes the flags of the script `minimize`.
--   gpuea run examples/knapsack.lua mknapcb1.txt --problem 1 --seconds 5
local Reader = require("reader")
local ea = require("gpuea")

local options, search = ea.search_options {
  about = "Chooses among a file's items for the greatest profit, or among 40 that it makes up.",
  minimize = true,
  words = { "data" },
  { "data", "path", help = "a file of the OR-Library, such as mknap1.txt or mknapcb1.txt" },
  { "problem", "integer", default = 1, min = 1, help = "which one, if the file has several" },
}

local function read(path)
  local file, profits, weights, capacities = Reader.open(path), nil, nil, nil
  local count = file:integer("the number of problems", 1, 1e6)
  if options.problem > count then
    file:fail("there is no problem %d in this file", options.problem)
  end
  for _ = 1, options.problem do
    local n = file:integer("the number of items", 1, 1e6)
    local m = file:integer("the number of constraints", 1, 1e6)
    file:number("the optimum, or 0")
    profits, weights = file:list(n, "a profit"), file:matrix(m, n, "a weight")
    capacities = file:list(m, "a capacity")
  end
  if options.problem == count then file:finish() end
  return profits, weights, capacities
end

local function made_up()
  math.randomseed(1)
  local profits, weights = {}, { {}, {}, {} }
  for j = 1, 40 do
    profits[j] = math.random(50, 150)
    for _, row in ipairs(weights) do
      row[j] = math.random(100)
    end
  end
  return profits, weights, { 500, 600, 700 }
end

local profits, weights, capacities = (options.data and read or made_up)(options.data)

local function total(values, x, n)
  local sum = 0
  for j = 1, n do
    sum = sum + values[j] * x[j]
  end
  return sum
end

local excesses = {} -- Each must be at most 0.
for k, row in ipairs(weights) do
  local capacity = capacities[k]
  excesses[k] = function(x, n) return total(row, x, n) - capacity end
end

search:minimize {
  binary = true,
  dim = #profits,
  objective = function(x, n) return total(profits, x, n) end,
  maximize = true,
  inequalities = excesses,
}
search:report()
