-- Local search over discrete genomes: annealing or tabu search from every row of an array at once.
local array = require("gpuea.compute.array")
local context = require("gpuea.base.context")
local core = require("gpuea.core")
local device = require("gpuea.compute.device")
local errors = require("gpuea.base.errors")
local moves = require("gpuea.optim.walk.moves")
local object = require("gpuea.base.object")
local program = require("gpuea.compute.program")
local schema = require("gpuea.base.schema")
local source = require("gpuea.optim.walk.source")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local walk = {}

walk.MOST_GENES = 32767
walk.SETTINGS, walk.SETTING = moves.SETTINGS, tables.positions(moves.SETTINGS)
walk.STATISTICS, walk.STATISTIC = moves.STATISTICS, tables.positions(moves.STATISTICS)

---@class ea.LocalSearch
---@field device ea.Device
---@field columns integer of an array of its genomes
---@field moves string[] the kinds of move that it can make
---@field cost number rough operations in one trial
---@field full_cost number those in an evaluation in full
---@field setting table<string, integer> the column of each setting
---@field statistic table<string, integer> the column of each statistic
local LocalSearch = object.class("a local search")

local MOST_VALUES, MOST_NEIGHBOURS, LARGEST_GENE = 65536, 16, 2 ^ 30
local LAUNCH_SECONDS, MOST_TRIALS_A_LAUNCH = 0.25, 2 ^ 30
local DEFAULT_SETTINGS =
  { unit = 0, penalty = 0, slack = 0, tabu = 0, hot = 0.2, cold = 0.01, kick = 0 }
local STREAM = core.checksum("local search")
local ARRAYS =
  text.matches("genomes costs violations walkers settings statistics neighbours", "%S+")
local WRITTEN = 1 + 2 + 4 + 8 + 32 + 128 -- a bit for each such argument of the kernel

-- Operations a second: of a CPU's thread, of a whole card, and of one of its threads alone.
local CPU_RATE, CARD_RATE, CARD_THREAD_RATE = 3e9, 6e12, 2e8

---@type ea.Option[]
local OPTIONS = {
  { "permutation", "integer", min = 2, help = "a genome is an order of 1 to this" },
  { "bits", "integer", min = 1, help = "a genome has so many bits" },
  { "lower", "table", help = "a genome has integers, each at least its item of this list" },
  { "upper", "table", help = "and at most its item of this one" },
  { "objective", "function", help = "of a genome and its length" },
  { "maximize", "boolean", default = false, help = "a cost is then minus the objective" },
  { "violation", "function", help = "of a genome and its length; at most 0 if it is feasible" },
  { "moves", "table", help = "functions that give the change in the objective, by move" },
  { "neighbours", "table", help = "for each item, those that are good beside it, best first" },
  { "device", "any", help = "a device or its name (default: --device)" },
  { "seed", "integer", min = 0, help = "of its random numbers (default: --seed)" },
}

---@type ea.Option[]
local IMPROVE_OPTIONS = {
  { "trials", "integer", min = 1, default = 10000, help = "moves that each walk tries" },
  { "round", "integer", min = 0, help = "keys the random numbers (default: the call's number)" },
  { "violations", "any", help = "an fp64 list for those of the rows" },
  { "settings", "any", help = "an fp64 table, whose rows the walks take in turn" },
  { "statistics", "any", help = "an fp64 table for what each walk saw" },
  { "walkers", "any", help = "genomes in which the walks start and end" },
  {
    "neighbours",
    "any",
    help = "an integer table with a row for each item, in place of the lists",
  },
}

---@type ea.Option[]
local SETTING_OPTIONS = tables.map(
  moves.SETTINGS,
  function(name) return { name, "number", min = 0, default = DEFAULT_SETTINGS[name] or 1 } end
)

---@param options table
---@return integer[] range
local function range_of_bounds(options)
  local lower, upper, range = options.lower, options.upper, { math.huge, -math.huge }
  if not (lower and upper) or #lower == 0 or #lower ~= #upper then
    errors.fail("local_search: lower and upper must be lists of the same length")
  end
  for k = 1, #lower do
    local least = { "lower " .. k, "integer", min = -LARGEST_GENE, max = LARGEST_GENE }
    schema.argument(least, lower[k], "local_search")
    local most = { "upper " .. k, "integer", min = lower[k], max = lower[k] + MOST_VALUES - 1 }
    schema.argument(most, upper[k], "local_search")
    range = { math.min(range[1], lower[k]), math.max(range[2], upper[k]) }
  end
  return range
end

---@param options table
---@return ea.WalkGenome
local function genome_of(options)
  local n, bounded = options.permutation or options.bits, options.lower or options.upper
  if options.permutation and options.bits or not n == not bounded then
    errors.fail("local_search: give one of permutation, bits, or lower and upper")
  end
  local kind = bounded and "integers" or options.bits and "bits" or "permutation"
  local range = bounded and range_of_bounds(options) or options.bits and { 0, 1 } or { 1, n }
  local genome = { kind = kind, length = n or #options.lower, range = range }
  genome.lower, genome.upper = options.lower or {}, options.upper or {}
  for k = 1, kind == "bits" and math.min(n, walk.MOST_GENES) or 0 do
    genome.lower[k], genome.upper[k] = 0, 1
  end
  return genome
end

---Makes the lists equally long, by repeating the items of the short ones.
---@param lists any
---@param genome ea.WalkGenome
---@return integer[][]
local function neighbour_rows(lists, genome)
  local n, rows, width = genome.length, {}, 1
  if genome.kind ~= "permutation" then errors.fail("neighbours: only a permutation has them") end
  if #lists ~= n then errors.fail("neighbours: expected %d lists, got %d", n, #lists) end
  for item, list in ipairs(lists) do
    if type(list) ~= "table" then
      errors.fail("neighbours: %d: expected a list of items, got %s", item, text.show(list))
    end
    width = math.max(width, math.min(#list, MOST_NEIGHBOURS))
  end
  for item, list in ipairs(lists) do
    local option = { "list " .. item, "integer", min = 1, max = n }
    rows[item] = {}
    for k = 1, width do
      local near = #list == 0 and item or list[(k - 1) % #list + 1]
      rows[item][k] = schema.argument(option, near, "neighbours")
    end
  end
  return rows
end

---@param options table
---@param genome ea.WalkGenome
---@return integer[][]? # the neighbours of each item, or the bounds of each gene
local function table_rows(options, genome)
  if options.neighbours then return neighbour_rows(options.neighbours, genome) end
  local rows = {}
  for k = 1, genome.kind == "integers" and genome.length or 0 do
    rows[k] = { genome.lower[k], genome.upper[k] }
  end
  return rows[1] and rows
end

---As `walk.new`, but what cannot be built is no error.
---@param given table
---@param compiled? ea.NativeOption Python's objective and moves, in place of those options
---@return ea.LocalSearch? search
---@return string? obstacle
function walk.try(given, compiled)
  local options = schema.apply(OPTIONS, given, "local_search")
  local genome = genome_of(options)
  if compiled then require("gpuea.optim.walk.native").adopt(options, compiled, genome) end
  if not options.objective then errors.fail("local_search: give an objective") end
  options.moves = options.moves or {}
  moves.check_names(genome.kind, options.moves, "local_search")
  if genome.length > walk.MOST_GENES then
    return nil,
      ("a local search takes at most %d genes, not %d"):format(walk.MOST_GENES, genome.length)
  end
  local rows = table_rows(options, genome)
  local made, refusal = source.compile(options, genome)
  if not made then return nil, refusal end
  moves.check_functions(options, genome, made.full_cost)
  local on = device.resolve(options.device, math.huge)
  local obstacle = program.obstacle(made, on, false, "user_kernel.c")
  if obstacle then return nil, obstacle end
  local state = { made = made, genome = genome, seed = options.seed or context.seed }
  state.calls, state.builds, state.spare = 0, {}, {}
  state.table = rows and array.new({ values = rows, type = "integer", device = on })
  local public = {
    device = on,
    columns = genome.kind == "bits" and math.ceil(genome.length / 32) or genome.length,
    moves = tables.copy_list(made.kinds),
    cost = made.cost,
    full_cost = made.full_cost,
    setting = tables.copy(walk.SETTING),
    statistic = tables.copy(walk.STATISTIC),
  }
  return object.new(LocalSearch, public, state), nil
end

---Compiles a local search over permutations, bits or small integers.
---@param options table
---@return ea.LocalSearch
function walk.new(options)
  local search, obstacle = walk.try(schema.apply(OPTIONS, options, "local_search"))
  return search or error("local_search: " .. obstacle, 0)
end

---A row for a table of settings, with the defaults for those that are not given.
---@param given? table<string, number>
---@return number[]
function LocalSearch:settings(given)
  object.state(self, LocalSearch, "settings")
  local values = schema.apply(SETTING_OPTIONS, given, "settings")
  return tables.map(moves.SETTINGS, function(name) return values[name] end)
end

---The threads that share a walk on a card: as many as it takes to fill the card.
---@param rows integer
---@return integer
local function team_for(rows)
  local team = program.overrides.team or rows <= 300 and 256 or rows <= 1200 and 128 or 32
  return math.max(team --[[@as integer]], 32)
end

---About how many trials each of some walks makes in a time. It is estimated from sizes alone.
---@param rows integer
---@param seconds number
---@return integer
function LocalSearch:trials_for(rows, seconds)
  local cost = object.state(self, LocalSearch, "trials_for").made.cost
  schema.argument({ "rows", "integer", min = 1 }, rows, "trials_for")
  schema.argument({ "seconds", "number", min = 0 }, seconds, "trials_for")
  local rate = self.device.name == "cpu" and CPU_RATE / math.ceil(rows / self.device.threads)
    or math.min(CARD_RATE / rows, CARD_THREAD_RATE * team_for(rows))
  return math.ceil(seconds * rate / cost + 0.5)
end

---@class ea.Shape
---@field type string
---@field rows? integer
---@field columns? integer|true true for any number

---@param self ea.LocalSearch
---@param given any
---@param name string
---@param shape ea.Shape
---@return ea.Array?
local function checked(self, given, name, shape)
  if given == nil then return nil end
  local state = object.state(given, array.class, name)
  local columns = shape.columns == true and (state.columns or 1) or shape.columns
  if
    state.type ~= shape.type
    or state.rows ~= (shape.rows or state.rows)
    or state.columns ~= columns
    or state.group > 0
  then
    local size = (shape.rows and shape.rows .. " " or "") .. (columns and "rows" or "items")
    local width = tonumber(shape.columns)
        and " of " .. text.count(columns --[[@as integer]], "column")
      or ""
    errors.fail("%s: expected an %s array with %s%s", name, shape.type, size, width)
  end
  if state.device ~= self.device then
    local spare = object.state(self, LocalSearch, name).spare
    spare.anchor = spare.anchor or array.new({ rows = 1, device = self.device })
    array.bring_together({ spare.anchor, given }, 0, name)
  end
  return given
end

---An array of the search's own, which it keeps for the next call.
---@param self ea.LocalSearch
---@param name string
---@param shape ea.Shape
---@return ea.Array
local function spare(self, name, shape)
  local kept = object.state(self, LocalSearch, "improve").spare
  if not kept[name] or kept[name].rows < shape.rows then
    kept[name] = array.new(tables.copy(shape, { device = self.device }))
  end
  return kept[name]
end

---@param self ea.LocalSearch
---@param rows integer
---@return {handle: ea.Handle, check: function}
local function build_for(self, rows)
  local state = object.state(self, LocalSearch, "improve")
  state.most_rows = state.most_rows or rows
  local team = self.device.name == "cpu" and 32 or team_for(math.max(rows, state.most_rows))
  if not state.builds[team] then
    local made = state.made
    local launch =
      { count = rows, columns = 1, reads = 255, writes = WRITTEN, seed = 0, stream = 0 }
    local handle =
      core.kernel(device.handle(self.device), made, launch, { team = team, threads = team })
    local function check() program.raise(made, core.kernel_fault(handle)) end
    state.builds[team] = { handle = handle, check = check }
  end
  return state.builds[team]
end

---@param arrays table<integer, ea.Array?>
local function refuse_overlaps(arrays)
  for k = 2, #ARRAYS do
    for other = 1, arrays[k] and k - 1 or 0 do
      if arrays[other] and array.overlap(array.extent(arrays[k]), array.extent(arrays[other])) then
        errors.fail("local_search: %s and %s must not share memory", ARRAYS[other], ARRAYS[k])
      end
    end
  end
end

---@param self ea.LocalSearch
---@param arrays table<integer, ea.Array?> the kernel's first seven arguments
---@param round integer
---@param numbers number[] its arguments after the arrays
local function launch(self, arrays, round, numbers)
  local state, rows = object.state(self, LocalSearch, "improve"), arrays[1].rows
  refuse_overlaps(arrays)
  local made, built, given = state.made, build_for(self, rows), {}
  if self.device.name == "cpu" or not made.in_shared then
    local shape = { type = "fp64", rows = rows, columns = math.ceil(made.memory_bytes / 8) }
    arrays[8] = spare(self, "memory", shape)
  end
  for k = 1, 8 do
    given[k] = arrays[k] and object.state(arrays[k], array.class, "improve").handle or 0
  end
  given = tables.joined({ given, numbers })
  local cost = made.full_cost + numbers[1] * made.cost
  core.launch_kernel(built.handle, rows, cost, state.seed, STREAM, round, unpack(given))
  device.watch(self.device, built.check)
end

---@param self ea.LocalSearch
---@param caller string
---@param genomes any
---@param costs any
---@param violations any
---@return table<integer, ea.Array?> # as for `launch`
local function first_arrays(self, caller, genomes, costs, violations)
  local state = object.state(self, LocalSearch, caller)
  if device.recording then errors.fail("%s: a local search cannot be recorded", caller) end
  checked(
    self,
    genomes or false,
    caller .. ": genomes",
    { type = "integer", columns = self.columns }
  )
  local list = { type = "fp64", rows = genomes.rows }
  checked(self, costs or false, caller .. ": costs", list)
  return {
    genomes,
    costs,
    checked(self, violations, caller .. ": violations", list),
    [7] = state.table,
  }
end

---Writes the cost of each row, and its violation if there is a list for that.
---@param genomes ea.Array
---@param costs ea.Array
---@param violations? ea.Array
function LocalSearch:evaluate(genomes, costs, violations)
  launch(self, first_arrays(self, "evaluate", genomes, costs, violations), 0, { 0 })
end

---@param self ea.LocalSearch
---@param arrays table<integer, ea.Array?>
---@param options table of `improve`
local function add_arrays(self, arrays, options)
  local state, rows = object.state(self, LocalSearch, "improve"), arrays[1].rows
  if not (options.settings or state.defaults) then
    state.defaults = array.new({ values = { self:settings() }, device = self.device })
  end
  if options.neighbours and state.genome.kind ~= "permutation" then
    errors.fail("improve: neighbours: only a permutation has them")
  end
  local shapes = {
    { "walkers", type = "integer", rows = rows, columns = self.columns },
    { "settings", type = "fp64", columns = #moves.SETTINGS },
    { "statistics", type = "fp64", rows = rows, columns = #moves.STATISTICS },
    { "neighbours", type = "integer", rows = state.genome.length, columns = true },
  }
  arrays[5] = state.defaults
  for k, shape in ipairs(shapes) do
    arrays[3 + k] = checked(self, options[shape[1]], "improve: " .. shape[1], shape)
      or arrays[3 + k]
  end
end

---Replaces each row by the best genome of a walk from it, and writes its cost.
---@param genomes ea.Array
---@param costs ea.Array
---@param options? table
function LocalSearch:improve(genomes, costs, options)
  local state = object.state(self, LocalSearch, "improve")
  options = schema.apply(IMPROVE_OPTIONS, options, "improve")
  local arrays = first_arrays(self, "improve", genomes, costs, options.violations)
  add_arrays(self, arrays, options)
  state.calls = state.calls + 1
  local rows, trials = genomes.rows, options.trials
  -- A CPU's slices do not depend on its threads, so neither do its results.
  local most = self.device.name == "cpu" and math.ceil(LAUNCH_SECONDS * CPU_RATE / rows / self.cost)
    or self:trials_for(rows, LAUNCH_SECONDS)
  local least = (self.device.name == "cpu" and 8 or 256) * math.ceil(self.full_cost / self.cost)
  local slices = math.ceil(trials / math.min(math.max(most, least), MOST_TRIALS_A_LAUNCH))
  if slices > 1 then
    local shape = { type = "fp64", rows = rows, columns = #moves.STATISTICS }
    arrays[6] = arrays[6] or spare(self, "statistics", shape)
    arrays[4] = arrays[4]
      or spare(self, "walkers", { type = "integer", rows = rows, columns = self.columns })
  end
  for slice = 0, slices - 1 do
    if slice > 1 then self.device:wait() end
    local own = math.floor(trials / slices) + (slice < trials % slices and 1 or 0)
    local resumes = (slice > 0 or options.walkers) and 1 or 0
    launch(self, arrays, options.round or state.calls, { own, slice, slices, resumes })
  end
end

function LocalSearch.__tostring() return "a local search" end

return walk
