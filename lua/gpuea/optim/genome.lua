-- A genome object has the operators for permutations, or for strings of bits or of integers. They
-- work on arrays of the type integer with a genome in each row, and only queue their work.
local array = require("gpuea.compute.array")
local context = require("gpuea.base.context")
local core = require("gpuea.core")
local device = require("gpuea.compute.device")
local errors = require("gpuea.base.errors")
local object = require("gpuea.base.object")
local schema = require("gpuea.base.schema")
local sequence = require("gpuea.compute.sequence")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

require("gpuea.compute.indexing") -- for array.watch_faults

local genome = {}

local MOST_ORDERED, MOST_NEAR, MOST_INTEGER = 2 ^ 14, 16, 2 ^ 30 - 1

-- These are numbered as in kernels/optim/genome_job.h.
local OPERATIONS = { randomize = 0, cross = 1, mutate = 2, distances = 3, unpack = 4 }
local KINDS = { permutation = 0, bits = 1, integers = 2 }
local FOR_STRINGS = { "uniform", "k-point" }
local CROSSOVERS = {
  permutation = { "order", "pmx", "cycle", "edge" },
  bits = FOR_STRINGS,
  integers = FOR_STRINGS,
}
local MUTATIONS = {
  permutation = { "swap", "insert", "reverse" },
  bits = { "swap", "flip" },
  integers = { "swap", "change", "step" },
}
local MEASURES = { "positions", "edges", "least" }
local COUNT = { "count", "integer", min = 0, max = 1e7 }

genome.CROSSOVERS = CROSSOVERS

---@type ea.Option[]
local OPTIONS = {
  { "permutation", "integer", min = 2, max = MOST_ORDERED, help = "an order of 1 to this number" },
  { "bits", "integer", min = 1, max = 1e7, help = "or a string of so many bits" },
  { "lower", "any", help = "or a string of integers: a list of their least values" },
  { "upper", "any", help = "and a list of their greatest" },
  { "neighbours", "any", help = "for each item of a permutation, those that go well beside it" },
  { "seed", "integer", min = 0, help = "of its random numbers (default: --seed)" },
  { "device", "any", help = "a device or its name (default: --device)" },
}

---@class ea.Genome
---@field kind "permutation"|"bits"|"integers"
---@field length integer its items or genes
---@field columns integer of its arrays, which hold 32 bits in each
---@field crossovers string[] those that suit it, in the order of their numbers
---@field mutations string[] likewise
local Genome = object.class("a genome")

---@param value any
---@param least number
---@param most number
---@return boolean
local function is_whole(value, least, most)
  return type(value) == "number" and value % 1 == 0 and value >= least and value <= most
end

---@param x any
---@param n integer
---@return string? # why it is no order of 1 to n
function genome.flaw_in_order(x, n)
  if type(x) ~= "table" then return "got " .. text.show(x) end
  if #x ~= n then return "it has " .. text.count(#x, "item") end
  local places = {}
  for k = 1, n do
    local item = x[k]
    if not is_whole(item, 1, n) then return ("item %d is %s"):format(k, text.show(item)) end
    if places[item] then return ("%d is at both %d and %d"):format(item, places[item], k) end
    places[item] = k
  end
end

---@param given any
---@param n integer
---@param caller string
---@return integer[][]? # the first few of each list, padded with zeros; nil if all are empty
function genome.read_neighbours(given, n, caller)
  if type(given) ~= "table" or #given ~= n then
    local got = type(given) == "table" and text.count(#given, "list") or text.show(given)
    errors.fail("%s: neighbours: expected a list for each of the %d items, got %s", caller, n, got)
  end
  local rows, width = {}, 0
  for item = 1, n do
    local list = given[item]
    if type(list) ~= "table" then
      errors.fail("%s: neighbours[%d]: expected a list, got %s", caller, item, text.show(list))
    end
    for k = 1, #list do
      if not is_whole(list[k], 1, n) then
        local form = "%s: neighbours[%d][%d]: expected an item from 1 to %d, got %s"
        errors.fail(form, caller, item, k, n, text.show(list[k]))
      end
    end
    width = math.min(math.max(width, #list), MOST_NEAR)
  end
  for item = 1, width > 0 and n or 0 do
    rows[item] = {}
    for k = 1, width do
      rows[item][k] = given[item][k] or 0
    end
  end
  return rows[1] and rows
end

---@param lower any
---@param upper any
---@return integer[][]
local function read_ranges(lower, upper)
  if type(lower) ~= "table" or type(upper) ~= "table" or #lower ~= #upper or #lower == 0 then
    errors.fail("genome: lower and upper: expected two lists of the same length")
  end
  local ranges = {}
  for j = 1, #lower do
    local low, high = lower[j], upper[j]
    if not (is_whole(low, -MOST_INTEGER, MOST_INTEGER) and is_whole(high, low, MOST_INTEGER)) then
      local form = "genome: gene %d: expected a range of whole numbers within 2^30, got %s to %s"
      errors.fail(form, j, text.show(low), text.show(high))
    end
    ranges[j] = { low, high }
  end
  return ranges
end

---Describes permutations, strings of bits or strings of integers, and gives their operators.
---@param options table
---@return ea.Genome
function genome.new(options)
  local s = schema.apply(OPTIONS, options, "genome")
  local integers = s.lower ~= nil or s.upper ~= nil
  if (s.permutation and 1 or 0) + (s.bits and 1 or 0) + (integers and 1 or 0) ~= 1 then
    errors.fail("genome: give one of permutation, bits, or lower and upper")
  elseif s.neighbours ~= nil and not s.permutation then
    errors.fail("genome: neighbours are for a permutation")
  end
  local function upload(rows)
    return rows and array.new({ values = rows, type = "integer", device = s.device }) or nil
  end
  local bounds = integers and read_ranges(s.lower, s.upper) or nil
  local kind = s.permutation and "permutation" or s.bits and "bits" or "integers"
  local length = s.permutation or s.bits or #s.lower
  local shape = { kind = kind, length = length, columns = s.bits and math.ceil(length / 32) }
  shape.columns = shape.columns or length
  local state = tables.copy(shape, { device = s.device, bounds = bounds, ranges = upload(bounds) })
  state.seed, state.round, state.stream = s.seed or context.seed, 0, 0
  state.neighbours =
    upload(s.neighbours ~= nil and genome.read_neighbours(s.neighbours, length, "genome"))
  shape.crossovers = tables.copy_list(CROSSOVERS[kind])
  shape.mutations = tables.copy_list(MUTATIONS[kind])
  return object.new(Genome, shape, state)
end

---@param g table the state of a genome
---@param x any
---@return string? # why it is not such a genome
local function flaw_in(g, x)
  if g.kind == "permutation" then return genome.flaw_in_order(x, g.length) end
  if type(x) ~= "table" or #x ~= g.length then return "it is no list of " .. g.length end
  for j = 1, g.length do
    local range = g.bounds and g.bounds[j]
    if not is_whole(x[j], range and range[1] or 0, range and range[2] or 1) then
      return ("gene %d is %s"):format(j, text.show(x[j]))
    end
  end
end

---Checks a list of genes, and returns it as a row of an array holds it.
---@param x integer[]
---@return integer[]
function Genome:pack(x)
  local g = object.state(self, Genome, "pack")
  local flaw, words = flaw_in(g, x), {}
  if flaw then errors.fail("pack: expected %s, but %s", self, flaw) end
  if g.kind ~= "bits" then return tables.copy_list(x) end
  for j = 0, g.length - 1 do
    local w = math.floor(j / 32) + 1
    words[w] = bit.bor(words[w] or 0, bit.lshift(x[j + 1], j % 32))
  end
  return words
end

---Makes an array of genomes.
---@param given integer|integer[][] how many, which are then random, or else their genes
---@return ea.Array
function Genome:array(given)
  local g = object.state(self, Genome, "array")
  local options = { type = "integer", columns = g.columns, device = g.device }
  if type(given) == "table" then
    options.values = tables.map(given, function(x) return self:pack(x) end)
    return array.new(options)
  end
  options.rows = schema.argument({ "rows", "integer", min = 1 }, given, "array")
  local made = array.new(options)
  self:randomize(made)
  return made
end

---Later calls draw numbers that depend only on the seed, this round and the calls since.
---@param round integer
function Genome:set_round(round)
  local g = object.state(self, Genome, "set_round")
  g.round, g.stream = schema.argument({ "round", "integer", min = 0 }, round, "set_round"), 0
end

---@param given any
---@param caller string
---@return any # an array's handle; anything else is returned as it is
local function handle_of(given, caller)
  return type(given) == "table" and object.state(given, array.class, caller).handle or given
end

---The arguments of an operation.
---@class (private) ea.GenomeCall
---@field to ea.Array
---@field from? ea.Array
---@field others? ea.Array
---@field choice ea.Array|integer
---@field most integer of the choices
---@field count? ea.Array|integer

---@param g table the state of a genome
---@param name string
---@param call ea.GenomeCall
local function run(g, name, call)
  local arrays, apart = { call.to }, false
  local inputs = { call.from, call.others, call.choice, call.count, g.ranges, g.neighbours }
  for _, each in pairs(inputs) do
    if type(each) == "table" then
      arrays[#arrays + 1], apart = each, apart or each.device ~= call.to.device
    end
  end
  if apart then array.bring_together(arrays, 0, name) end
  g.stream = (g.stream + (OPERATIONS[name] <= OPERATIONS.mutate and 1 or 0)) % 2 ^ 32
  -- stylua: ignore
  core.genome_operator(name, OPERATIONS[name], KINDS[g.kind], g.length, handle_of(g.ranges, name),
    handle_of(g.neighbours, name), g.seed, g.stream, g.round, handle_of(call.to, name),
    handle_of(call.from, name), handle_of(call.others, name), handle_of(call.choice, name),
    call.most, handle_of(call.count or 1, name))
  array.watch_faults(call.to.device)
end

---A recording replays these calls from the host, since each has random numbers of its own.
---@param g table
---@param name string
---@param call ea.GenomeCall
local function queue(g, name, call)
  if not device.recording then return run(g, name, call) end
  sequence.step(function() run(g, name, call) end)
end

---@param given any
---@param caller string
---@param name string
---@return ea.Array
local function expect(given, caller, name)
  if not object.is(given, array.class) then
    errors.fail("%s: %s: expected an array, got %s", caller, name, text.show(given))
  end
  return given
end

---@param given any a name, or an array of numbers
---@param names string[]
---@param caller string
---@param name string
---@return ea.Array|integer
local function choice_of(given, names, caller, name)
  if object.is(given, array.class) then return given end
  return tables.positions(names)[schema.argument({ name, names }, given, caller)]
end

---@param given any a number, or an array of them
---@param caller string
---@return ea.Array|integer|nil
local function count_of(given, caller)
  if type(given) == "table" then return expect(given, caller, "count") end
  return given ~= nil and schema.argument(COUNT, given, caller) or nil
end

---Fills an array with random genomes.
---@param genomes ea.Array
---@param where? ea.Array a list of integers: 1 for each row to fill, and 0 for each to leave
function Genome:randomize(genomes, where)
  local g = object.state(self, Genome, "randomize")
  local choice = where ~= nil and expect(where, "randomize", "where") or 1
  queue(g, "randomize", { to = expect(genomes, "randomize", "genomes"), choice = choice, most = 1 })
end

---Breeds each child from two parents.
---@param children ea.Array
---@param parents ea.Array
---@param mates ea.Array integers, with the rows of each child's first and second parent
---@param crossover string|ea.Array a name, or each child's number of one; 0 copies the first parent
---@param count? integer|ea.Array the cuts of k-point (default 2), or the cycles of edge (default 1)
function Genome:cross(children, parents, mates, crossover, count)
  local g = object.state(self, Genome, "cross")
  queue(g, "cross", {
    to = expect(children, "cross", "children"),
    from = expect(parents, "cross", "parents"),
    others = expect(mates, "cross", "mates"),
    choice = choice_of(crossover, CROSSOVERS[g.kind], "cross", "crossover"),
    most = #CROSSOVERS[g.kind],
    count = count_of(count, "cross") or g.kind == "permutation" and 1 or 2,
  })
end

---Makes random moves in each genome, in place.
---@param genomes ea.Array
---@param mutation string|ea.Array a name, or each row's number of one; 0 leaves the row alone
---@param count? integer|ea.Array how many moves, one after another (default 1)
function Genome:mutate(genomes, mutation, count)
  local g = object.state(self, Genome, "mutate")
  queue(g, "mutate", {
    to = expect(genomes, "mutate", "genomes"),
    choice = choice_of(mutation, MUTATIONS[g.kind], "mutate", "mutation"),
    most = #MUTATIONS[g.kind],
    count = count_of(count, "mutate"),
  })
end

---Counts the differences between each genome and each of the others. If `into` has fewer columns
---than there are others, these are groups of that size, and an equal run of the genomes meets each.
---@param genomes ea.Array
---@param others ea.Array
---@param measure? "positions"|"edges"|"least" for permutations (default: the least of the two)
---@param into? ea.Array takes a row for each genome, which is then not returned
---@return any
function Genome:distances(genomes, others, measure, into)
  local g = object.state(self, Genome, "distances")
  genomes, others = expect(genomes, "distances", "genomes"), expect(others, "distances", "others")
  if into == nil then
    local shape = { like = genomes, rows = genomes.rows, columns = others.rows }
    return array.fetch(
      "distances",
      shape,
      function(to) self:distances(genomes, others, measure, to) end
    )
  end
  local names = g.kind == "permutation" and MEASURES or { "positions" }
  local choice = measure == nil and #names or choice_of(measure, names, "distances", "measure")
  local call = { from = genomes, others = others, choice = choice, most = #names }
  call.to = expect(into, "distances", "into")
  queue(g, "distances", call)
end

---The genes of each genome, with a column for each bit.
---@param genomes ea.Array
---@param into? ea.Array of any type takes them, and they are then not returned
---@return any
function Genome:unpack(genomes, into)
  local g = object.state(self, Genome, "unpack")
  genomes = expect(genomes, "unpack", "genomes")
  if into == nil then
    local shape = { like = genomes, rows = genomes.rows, columns = g.length }
    return array.fetch("unpack", shape, function(to) self:unpack(genomes, to) end)
  end
  queue(g, "unpack", { to = expect(into, "unpack", "into"), from = genomes, choice = 0, most = 0 })
end

function Genome:__tostring()
  local g = object.state(self, Genome, "tostring")
  if g.kind == "permutation" then return "an order of 1 to " .. g.length end
  return "a string of " .. text.count(g.length, g.kind == "bits" and "bit" or "integer")
end

return genome
