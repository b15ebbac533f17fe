#!/usr/bin/env t/run
-- The examples for orders and selections: their readers, their costs and their moves.
local compiler = require("gpuea.compute.compiler")
local load_example = require("bench.examples")
local tap = require("tap")
local text = require("gpuea.base.text")

local function problem_in(example, content, more)
  local flags = more or {}
  flags.data = tap.write("given", content)
  return load_example(example, flags)
end
local function cost(problem, x) return problem.objective(x, #x) end
local function in_order(n)
  return tap.list_of(n, function(i) return i end)
end

-- Small files whose costs can be worked out on paper

local SQUARE = "TYPE: TSP\nDIMENSION : 4\nEDGE_WEIGHT_TYPE: %s\nNODE_COORD_SECTION\n"
  .. "1 0 0\n3 30.2 40\n2 30.2 0\n4 0 40\n"
for kind, length in pairs({ EUC_2D = 180, CEIL_2D = 182, MAN_2D = 220, ATT = 58 }) do
  tap.is(cost(problem_in("tsp", SQUARE:format(kind)), { 1, 3, 2, 4 }), length, kind)
end

local MATRIX = "DIMENSION: 4\r\nEDGE_WEIGHT_TYPE: EXPLICIT\r\nEDGE_WEIGHT_FORMAT: %s\r\n"
  .. "EDGE_WEIGHT_SECTION\r\n%s\r\nEOF\r\n"
for format, numbers in pairs({
  FULL_MATRIX = "0 1 2 4 1 0 8 16 2 8 0 32 4 16 32 0",
  UPPER_ROW = "1 2 4 8 16 32",
  LOWER_COL = "1 2 4 8 16 32",
  LOWER_ROW = "1 2 8 4 16 32",
  UPPER_DIAG_ROW = "0 1 2 4 0 8 16 0 32 0",
  LOWER_DIAG_ROW = "0 1 0 2 8 0 4 16 32 0",
  UPPER_DIAG_COL = "0 1 0 2 8 0 4 16 32 0",
}) do
  local problem = problem_in("tsp", MATRIX:format(format, numbers))
  tap.is({ cost(problem, { 1, 2, 3, 4 }), cost(problem, { 1, 3, 2, 4 }) }, { 45, 30 }, format)
end
local one_way = problem_in("tsp", MATRIX:format("FULL_MATRIX", "9 1 5 7 3 9 2 8 6 4 9 3 4 9 1 9"))
tap.is({ cost(one_way, { 1, 2, 3, 4 }), cost(one_way, { 4, 3, 2, 1 }) }, { 10, 15 }, "one way")
tap.is(one_way.neighbours, { { 2, 3, 4 }, { 3, 1, 4 }, { 4, 2, 1 }, { 3, 1, 2 } }, "neighbours")

local SHOPS = "jobs, machines, seed, bounds :\n2 2 7 0 0\ntimes :\n1 5\n6 2\n"
  .. "jobs, machines, seed, bounds :\n2 1 7 0 0\ntimes :\n3 4\n"
tap.is(cost(problem_in("flow-shop", SHOPS), { 2, 1 }), 13, "a makespan")
tap.is(cost(problem_in("flow-shop", SHOPS, { problem = 2 }), { 2, 1 }), 7, "a file's second shop")
tap.is(cost(problem_in("flow-shop", "2 2\n1 5\n6 2"), { 1, 2 }), 9, "a shop without titles")

local ROUTES = "TYPE: CVRP\nDIMENSION: 4\nEDGE_WEIGHT_TYPE: EUC_2D\nCAPACITY: 2\nNODE_COORD_SECTION\n"
  .. "1 -1 0\n2 0 0\n3 10 0\n4 11 0\nDEMAND_SECTION\n1 1\n2 0\n3 1\n4 %d\nDEPOT_SECTION\n2\n-1\n"
local routing, shown = problem_in("vrp", ROUTES:format(1))
tap.is(cost(routing, { 1, 2, 3 }), 24, "an order is cut where that pays, before a vehicle is full")
tap.is(shown.routes({ 1, 2, 3 }), { { 2, 1, 2 }, { 2, 3, 4, 2 } }, "its routes")

local GRAPH = "3 4\n1 2 1\n2 3 -2\n3 1 4\n2 2 8\n"
tap.is(cost(problem_in("max-cut", GRAPH), { 0, 0, 1 }), 2, "a cut")
tap.shell('cd "$TEST_FOLDER"; gzip given')
local unpacked = load_example("max-cut", { data = tap.folder .. "/given.gz" })
tap.is(cost(unpacked, { 1, 0, 0 }), 5, "a gzipped file")

local SACKS = "2\n1 1 0\n9\n9\n9\n3 2 0\n1 2 4\n1 1 1\n5 0 2\n2 6\n"
local sack = problem_in("knapsack", SACKS, { problem = 2 })
tap.is({
  cost(sack, { 1, 0, 1 }),
  sack.inequalities[1]({ 1, 0, 1 }, 3),
  sack.inequalities[2]({ 1, 0, 1 }, 3),
}, { 5, 0, 1 }, "a knapsack's profit and excesses")

-- Each move gives the difference of two costs, at all positions.

local MAKE = {}
function MAKE.swap(p, i, j)
  p[i], p[j] = p[j], p[i]
end
function MAKE.insert(p, i, j) table.insert(p, j, (table.remove(p, i))) end
function MAKE.flip(x, i) x[i] = 1 - x[i] end
function MAKE.reverse(p, i, j)
  for k = 0, (j - i - 1) / 2 do
    MAKE.swap(p, i + k, j - k)
  end
end

local function check_moves(problem, x, label)
  for name, change in pairs(problem.moves) do
    local wrong = {}
    for i = 1, #x do
      for j = name == "insert" and 1 or i + 1, #x + (name == "flip" and 1 or 0) do
        local moved = { unpack(x) }
        MAKE[name](moved, i, j)
        local right = i == j or change(x, #x, i, j) == cost(problem, moved) - cost(problem, x)
        wrong[#wrong + 1] = not right and { i, j } or nil
      end
    end
    tap.is(wrong, {}, label .. ": " .. name)
  end
end

check_moves(load_example("tsp", {}), in_order(40), "a tour")
check_moves(one_way, { 2, 4, 1, 3 }, "a tour one way")
check_moves(unpacked, { 1, 0, 1 }, "a cut")
local EVEN, UNEVEN = "1 2 3 2 5 7 3 7 4 ", "3 1 4 1 5 9 2 6 8 "
for label, matrices in pairs({
  ["the first is symmetric"] = EVEN .. UNEVEN,
  ["the second is"] = UNEVEN .. EVEN,
  ["neither is"] = UNEVEN .. "2 7 1 8 3 8 4 5 9",
}) do
  check_moves(problem_in("qap", "3\n" .. matrices), { 3, 1, 2 }, label)
end

-- All their functions compile, on the problems that they make up.

for _, name in ipairs({ "tsp", "qap", "flow-shop", "vrp", "max-cut", "knapsack" }) do
  local problem, refusals = load_example(name, {}), {}
  local functions = { problem.objective, unpack(problem.inequalities or {}) }
  for _, change in pairs(problem.moves or {}) do
    functions[#functions + 1] = function(x, n) return change(x, n, x[1], x[2]) end
  end
  for k, f in ipairs(functions) do
    local _, refusal = compiler.objective(f, problem.permutation or problem.dim, { fp64 = true })
    refusals[k] = refusal
  end
  tap.is(refusals, {}, name .. " compiles")
end

-- Bad files

local TOUR = SQUARE:format("EUC_2D")
for _, case in ipairs({
  { "tsp", TOUR:gsub("2 30.2 0", "2 30,2 0"), 'given:7: expected a coordinate, got "30,2"' },
  { "tsp", TOUR:gsub("4 0 40", "3 0 40"), "given:8: node 3 is listed twice" },
  {
    "tsp",
    TOUR:gsub("4 0 40\n", "EOF"),
    'given:8: expected a node\'s number, from 1 to 4, got "EOF"',
  },
  { "tsp", TOUR .. "5 1 1\n", 'given:9: expected a keyword of TSPLIB, got "5"' },
  {
    "tsp",
    TOUR .. "FIXED_EDGES_SECTION\n1 2\n-1",
    "given:9: FIXED_EDGES_SECTION is not supported",
  },
  { "tsp", SQUARE:format("XRAY1"), "given:3: EDGE_WEIGHT_TYPE: XRAY1 is not supported" },
  {
    "tsp",
    TOUR:gsub("DIMENSION : 4\n", ""),
    "given:3: expected DIMENSION before NODE_COORD_SECTION",
  },
  { "tsp", TOUR:gsub(": 4", ": 99999"), "given:2: expected the number of nodes, from 3 to 16384" },
  { "tsp", ROUTES:format(1), "given:1: TYPE: CVRP is not supported" },
  { "tsp", "", "given:1: EDGE_WEIGHT_TYPE is missing" },
  { "vrp", ROUTES:format(3), "given:14: no vehicle holds this demand" },
  {
    "vrp",
    ROUTES:format(1):gsub("\n%-1\n", "\n3\n-1\n"),
    "given:17: expected -1 after the only depot",
  },
  {
    "qap",
    "2\n1 2\n3 4\n5 6\n7\n",
    "given:5: expected a number of the second matrix, got the end",
  },
  { "qap", "2\n1 2\n3 4\n5 6\n7 8\n9", 'given:6: expected the end of the file, got "9"' },
  { "flow-shop", "2 2\n1 5\n-6 2", 'given:3: expected a time of at least 0, got "-6"' },
  { "max-cut", "3 1\n0 2 1\n", 'given:2: expected a vertex, from 1 to 3, got "0"' },
  { "knapsack", "1\n1 1 0\nnan\n", 'given:3: expected a profit, got "nan"' },
}) do
  tap.raises(case[#case], problem_in, case[1], case[2])
end
tap.raises("given:1: there is no problem 3", problem_in, "knapsack", SACKS, { problem = 3 })
tap.fails('cd "$TEST_FOLDER"; gpuea run examples/tsp.lua absent.tsp', 1, "absent.tsp: No such file")

-- Published instances, and their published solutions

local FOLDER = tap.shared .. "/instances/"
local optima = tap.read(FOLDER .. "OPTIMA.tsv")
if not optima then
  tap.skip("no instances in " .. FOLDER)
  return tap.done()
end

local EXAMPLES = { TSP = "tsp", ATSP = "tsp", QAP = "qap", CVRP = "vrp" }
EXAMPLES.permutation, EXAMPLES.max, EXAMPLES.multidimensional = "flow-shop", "max-cut", "knapsack"

local function solution_in(name)
  local content = tap.read(FOLDER .. name)
  content = content:match("TOUR_SECTION([%s%d]*)")
    or name:find("%.sln$") and content:match("^%s*%d+%s+%d+(.*)")
    or content:gsub("Route #%d+:", ""):gsub("Cost.*", "")
  local words = text.matches(content, "%d+")
  return tap.list_of(#words, function(i) return tonumber(words[i]) end)
end

for line in optima:gmatch("\n([^\n]+)") do
  local file, kind, size, best, _, _, checked = unpack(text.matches(line, "[^\t]+"))
  size = tonumber(size:match("%d+"))
  if size < 100 or not os.getenv("GPUEA_QUICK") then
    local example = EXAMPLES[kind:match("%a+")]
    local problem = load_example(example, { data = FOLDER .. file, objective_only = true })
    tap.is(problem.permutation or problem.dim, size, file .. ": its size")
    local solution = checked:match("recomputed from (%S+)")
    if solution then tap.is(cost(problem, solution_in(solution)), tonumber(best), solution) end
  end
end
tap.done()
