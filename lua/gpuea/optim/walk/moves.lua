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
  tables.joined({ { "unit", "penalty", "slack", "tabu", "hot", "cold", "kick" }, moves.MOVES })
moves.STATISTICS = tables.joined({
  { "unit", "penalty", "slack", "rises", "last_cost" },
  tables.map(moves.MOVES, function(name) return name .. "_trials" end),
  tables.map(moves.MOVES, function(name) return name .. "_gains" end),
})

---The move functions that each kind of genome can have.
moves.FUNCTIONS =
  { permutation = { "reverse", "swap", "insert" }, bits = { "flip" }, integers = { "change" } }

local NOUNS = { permutation = "a permutation", bits = "a string of bits", integers = "integers" }
local RANDOM_CHECKS, CHECKED_OPERATIONS = 200, 1e7
-- Rounding may cost these shares of a value, and of a change, which may be a sum of fp32 data.
local VALUE_ROUNDING, CHANGE_ROUNDING = 1e-9, 1e-5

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

---@class ea.MoveSample
---@field i integer
---@field j? integer
---@field said any by the move's function
---@field change number in the objective
---@field size number of the objective before the move

---Makes moves of one kind, one after another, from a random point.
---@param options table of the search
---@param name string of the move
---@param genome ea.WalkGenome
---@param count integer of random pairs
---@return ea.MoveSample[] # of those that change the objective by a finite amount
local function sample_moves(options, name, genome, count)
  local draw, samples = new_draws(), {}
  local x = random_point(genome, draw)
  local function evaluate() return tonumber((options.objective(x, #x))) or math.huge end
  local value = evaluate()
  for _, pair in ipairs(pairs_to_check(genome.length, count, draw)) do
    local i, j = pair[1], pair[2] ---@type integer, integer?
    if genome.kind ~= "permutation" then
      j = name == "change" and draw(genome.lower[i], genome.upper[i]) or nil
    elseif name ~= "insert" then
      i, j = math.min(i, pair[2]), math.max(i, pair[2])
    end
    if j ~= (name == "change" and x[i] or i) then
      local ok, said = pcall(options.moves[name], x, #x, i, j)
      if not ok then
        errors.fail("moves: %s fails %s: %s", name, describe(options, name, i, j), tostring(said))
      end
      MAKE[name](x, i, j --[[@as integer]])
      local after = evaluate()
      local sample = { i = i, j = j, said = said, change = after - value, size = math.abs(value) }
      samples[#samples + 1], value = sample.change - sample.change == 0 and sample or nil, after
    end
  end
  return samples
end

---A sum that comes to nearly 0 has the rounding errors of its terms, so one sample cannot tell.
---@param samples ea.MoveSample[]
---@return number # the error that rounding may cause at a usual point
local function usual_rounding(samples)
  local changes = tables.map(samples, function(sample) return math.abs(sample.change) end)
  changes = tables.filter(changes, function(change) return change > 0 end)
  table.sort(changes)
  return CHANGE_ROUNDING * (changes[math.ceil(0.75 * #changes)] or 0)
end

---Compares each move function with the objective in LuaJIT, and raises an error if they differ.
---@param options table of the search
---@param genome ea.WalkGenome
---@param cost number of the objective, in operations
function moves.check_functions(options, genome, cost)
  local count = math.min(RANDOM_CHECKS, math.ceil(CHECKED_OPERATIONS / cost))
  for _, name in ipairs(moves.FUNCTIONS[genome.kind]) do
    local samples = options.moves[name] and sample_moves(options, name, genome, count) or {}
    local usual = usual_rounding(samples)
    for _, s in ipairs(samples) do
      local allowed = usual + VALUE_ROUNDING * s.size + CHANGE_ROUNDING * math.abs(s.change)
      if not (type(s.said) == "number" and math.abs(s.said - s.change) <= allowed) then
        local form = "moves: %s gives %s %s, but the objective changes by %s"
        local place = describe(options, name, s.i, s.j)
        errors.fail(form, name, text.show(s.said), place, text.number(s.change))
      end
    end
  end
end

return moves
