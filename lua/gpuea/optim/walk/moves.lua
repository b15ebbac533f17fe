-- The kinds of move of a local search, and the checks of the functions that a user gives for them.
local errors = require("gpuea.base.errors")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local moves = {}

---@class ea.WalkGenome
---@field kind "permutation"|"bits"|"integers"
---@field length integer
---@field lower integer[]
---@field upper integer[]
---@field range integer[] the least gene and the greatest

-- These three lists are in the order of the enums in kernels/optim/walk_moves.h and walk.h.
-- stylua: ignore
moves.MOVES = {
  "reverse", "swap", "insert", "shift", "near_reverse", "near_swap", "near_insert", "near_shift",
  "near_chain2", "near_chain3", "flip", "change",
}
moves.SETTINGS =
  tables.joined({ { "tabu", "hot", "cold", "kick", "unit", "penalty" }, moves.MOVES })
moves.STATISTICS = tables.joined({
  { "unit", "penalty", "rises", "last_cost" },
  tables.map(moves.MOVES, function(name) return name .. "_trials" end),
  tables.map(moves.MOVES, function(name) return name .. "_gains" end),
})

---The move functions that each kind of genome can have.
moves.FUNCTIONS =
  { permutation = { "reverse", "swap", "insert" }, bits = { "flip" }, integers = { "change" } }

local NOUNS = { permutation = "a permutation", bits = "a string of bits", integers = "integers" }
local RANDOM_CHECKS, CHECKED_OPERATIONS, TOLERANCE = 200, 1e7, 1e-9

---@param kind string of genome
---@param given table<string, function>
---@param caller string
function moves.check_names(kind, given, caller)
  local own = moves.FUNCTIONS[kind]
  for _, name in
    ipairs(tables.sorted_keys(given, function(a, b) return tostring(a) < tostring(b) end))
  do
    if not tables.positions(own)[name] then
      local form = "%s: moves: %s is not a move of %s, whose moves are: %s"
      errors.fail(form, caller, text.show(name), NOUNS[kind], table.concat(own, ", "))
    elseif type(given[name]) ~= "function" then
      errors.fail(
        "%s: moves: %s: expected a function, got %s",
        caller,
        name,
        text.show(given[name])
      )
    end
  end
end

---Lists the kinds of move that a search makes. Once it has a move function, it makes only those
---that such functions can price, as any other would cost a whole evaluation.
---@param kind string of genome
---@param given table<string, function>
---@return string[]
function moves.kinds(kind, given)
  if kind ~= "permutation" then return { "swap", moves.FUNCTIONS[kind][1] } end
  return tables.filter(moves.MOVES, function(name)
    local priced = not next(given) or given.reverse or given[name:gsub("^near_", "")]
    return priced and name ~= "flip" and name ~= "change" and true or false
  end)
end

---Each makes its move in a list.
---@type table<string, fun(x: integer[], i: integer, j: integer)>
local MAKE = {
  reverse = function(x, i, j)
    for k = 0, (j - i - 1) / 2 do
      x[i + k], x[j - k] = x[j - k], x[i + k]
    end
  end,
  swap = function(x, i, j)
    x[i], x[j] = x[j], x[i]
  end,
  insert = function(x, i, j) table.insert(x, j, (table.remove(x, i))) end,
  flip = function(x, i) x[i] = 1 - x[i] end,
  change = function(x, i, value) x[i] = value end,
}

---The checks have a generator of their own, so that they leave a script's random numbers alone.
---@return fun(first: integer, last: integer): integer
local function new_draws()
  local state = 1
  return function(first, last)
    state = state * 48271 % 2147483647
    return first + state % (last - first + 1)
  end
end

---@param genome ea.WalkGenome
---@param draw fun(first: integer, last: integer): integer
---@return integer[]
local function random_point(genome, draw)
  local x = {}
  for k = 1, genome.length do
    local at = genome.kind == "permutation" and draw(1, k)
    x[k] = at and k or draw(genome.lower[k], genome.upper[k])
    if at then MAKE.swap(x, at, k) end
  end
  return x
end

---Mistakes are likeliest at the ends and with adjacent positions, so all of those come first.
---@param n integer
---@param count integer of random pairs
---@param draw fun(first: integer, last: integer): integer
---@return integer[][]
local function pairs_to_check(n, count, draw)
  local found, middle = {}, math.ceil(n / 2)
  local special = { middle, middle + 1, middle + 2, 1, 2, 3, n - 2, n - 1, n }
  special = tables.filter(special, function(at) return at >= 1 and at <= n end)
  for _, i in ipairs(special) do
    for _, j in ipairs(special) do
      table.insert(found, { i, j })
    end
  end
  for _ = 1, count do
    table.insert(found, { draw(1, n), draw(1, n) })
  end
  return found
end

---@param options table of the search
---@param name string of the move
---@param i integer
---@param j? integer
---@return string
local function describe(options, name, i, j)
  if options.native then -- Python's positions count from 0.
    i, j = i - 1, j and name ~= "change" and j - 1 or j
  end
  local form = name == "flip" and "at the position %d"
    or name == "change" and "at the position %d and the value %d"
    or "at the positions %d and %d"
  return form:format(i, j)
end

---@param options table of the search
---@param name string of the move
---@param x integer[] in which the move is then made
---@param before number the objective there
---@param i integer
---@param j? integer
---@return number after
local function check_move(options, name, x, before, i, j)
  local ok, said = pcall(options.moves[name], x, #x, i, j)
  MAKE[name](x, i, j --[[@as integer]])
  local after = options.objective(x, #x)
  if type(before) ~= "number" or type(after) ~= "number" then return after end
  local change, size = after - before, math.max(math.abs(before), math.abs(after))
  local agrees = type(said) == "number" and math.abs(said - change) <= TOLERANCE * size
  if not ok then
    errors.fail("moves: %s fails %s: %s", name, describe(options, name, i, j), tostring(said))
  elseif change - change == 0 and not agrees then
    local form = "moves: %s gives %s %s, but the objective changes by %s"
    errors.fail(form, name, text.show(said), describe(options, name, i, j), text.number(change))
  end
  return after
end

---Compares each move function with the objective in LuaJIT, and raises an error if they differ.
---@param options table of the search
---@param genome ea.WalkGenome
---@param cost number of the objective, in operations
function moves.check_functions(options, genome, cost)
  local draw, count = new_draws(), math.min(RANDOM_CHECKS, math.ceil(CHECKED_OPERATIONS / cost))
  for _, name in ipairs(moves.FUNCTIONS[genome.kind]) do
    local x = options.moves[name] and random_point(genome, draw)
    local value = x and options.objective(x, #x)
    for _, pair in ipairs(x and pairs_to_check(genome.length, count, draw) or {}) do
      local i, j = pair[1], pair[2] ---@type integer, integer?
      if genome.kind ~= "permutation" then
        j = name == "change" and draw(genome.lower[i], genome.upper[i]) or nil
      elseif name ~= "insert" then
        i, j = math.min(i, pair[2]), math.max(i, pair[2])
      end
      if j ~= (name == "change" and x[i] or i) then
        value = check_move(options, name, x, value, i, j)
      end
    end
  end
end

return moves
