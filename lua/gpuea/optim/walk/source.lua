-- Compiles a local search: the user's functions, between the headers of kernels/optim/walk*.h.
local compiler = require("gpuea.base.lazy").module("gpuea.compute.compiler")
local moves = require("gpuea.optim.walk.moves")
local native = require("gpuea.base.lazy").module("gpuea.optim.walk.native")
local program = require("gpuea.compute.program")
local tables = require("gpuea.base.tables")

local source = {}

local SHARED_BYTES = 47 * 1024 -- that a block can declare, less what a team's votes take
local MOST_TABU_SLOTS, LEAST_TABU_SLOTS = 4096, 1024
local PROPOSAL_COST = 60 -- operations to draw a move and decide on it
local NOUNS = {
  permutation = "an order of 1 to %d",
  bits = "%d bits",
  integers = "%d integers within their bounds",
}

---@class ea.WalkProgram: ea.Program
---@field memory_bytes integer of one walk
---@field in_shared boolean whether a card keeps that in shared memory
---@field kinds string[] of move
---@field sums table<string, integer> that each function keeps: see compiler/separable.lua
---@field full_cost number of the objective and the violation

---@param options table of the search
---@param genome ea.WalkGenome
---@return ea.GenomeFunction[]
local function list_functions(options, genome)
  local list =
    { { name = "objective", role = "the objective", f = options.objective, operands = {} } }
  list[2] = options.violation
    and { name = "violation", role = "the violation", f = options.violation, operands = {} }
  for k, each in ipairs(list) do
    each.separable = genome.kind ~= "permutation" and (k == 2 or not next(options.moves))
  end
  for _, name in ipairs(moves.FUNCTIONS[genome.kind]) do
    local n, f = genome.length, options.moves[name]
    local operands = name == "flip" and { { 1, n } }
      or name == "change" and { { 1, n }, genome.range }
      or name == "insert" and { { 1, n }, { 1, n } }
      or { { 1, n - 1 }, { 2, n } }
    list[#list + 1] = f and { name = name, role = "the move " .. name, f = f, operands = operands }
  end
  return list
end

---@param made ea.WalkProgram
---@param range integer[]
---@return string type
---@return integer bytes
local function gene_type(made, range)
  if made.native then return "int", 4 end
  if range[1] >= 0 and range[2] < 2 ^ 8 then return "uint8_t", 1 end
  if range[1] >= 0 and range[2] < 2 ^ 16 then return "uint16_t", 2 end
  return "int", 4
end

---@param made ea.WalkProgram
---@param functions ea.GenomeFunction[]
local function estimate_costs(made, functions)
  local costs, priced = { violation = 0 }, nil
  made.full_cost, made.sums = 0, { objective = 0, violation = 0 }
  for _, each in ipairs(functions) do
    costs[each.name], made.sums[each.name] = each.cost, each.sums or 0
    made.full_cost = made.full_cost + (each.operands[1] and 0 or each.full_cost or each.cost)
    priced = each.operands[1] and math.max(priced or 0, each.cost) or priced
  end
  made.cost = PROPOSAL_COST + (priced or costs.objective) + costs.violation
end

---Lays out a walk's memory.
---@param made ea.WalkProgram
---@param genome ea.WalkGenome
---@return table<string, number> definitions
local function lay_out(made, genome)
  local n, values, widest = genome.length, genome.range[2] - genome.range[1] + 1, 1
  for k = 1, #genome.lower do
    widest = math.max(widest, genome.upper[k] - genome.lower[k] + 1)
  end
  local slots = n * values <= MOST_TABU_SLOTS and n * values
    or math.max(LEAST_TABU_SLOTS, 2 * n) + 1
  local each = 2 * select(2, gene_type(made, genome.range))
    + (genome.kind == "permutation" and 2 or 0)
  local sums = made.sums.objective + made.sums.violation
  made.memory_bytes = 16 * (#moves.MOVES + sums + 1) + n * each + 2 * slots + 16
  made.in_shared = made.memory_bytes <= SHARED_BYTES
  made.data = made.data .. ("\0"):rep(-#made.data % 8)
  local staged = not made.native and made.memory_bytes + #made.data <= SHARED_BYTES
  return {
    GENES = n,
    OBJECTIVE_SUMS = made.sums.objective,
    VIOLATION_SUMS = made.sums.violation,
    GENES_LOG2 = math.max(math.floor(math.log(n, 2)), 1),
    LEAST = genome.range[1],
    VALUES = widest,
    TABU_SLOTS = slots,
    IN_SHARED = made.in_shared and 1 or 0,
    STAGED_WORDS = staged and #made.data / 8 or 0,
  }
end

---@param made ea.WalkProgram
---@param options table of the search
---@param genome ea.WalkGenome
---@return string
local function definitions(made, options, genome)
  local defined, lines = lay_out(made, genome), {}
  defined.PERMUTATION = genome.kind == "permutation" and 1 or 0
  defined.BITS = genome.kind == "bits" and 1 or 0
  defined.SIGN, defined.FAULT_OF_ROW = options.maximize and -1 or 1, #made.faults
  defined.HAS_VIOLATION, defined.KINDS = options.violation and 1 or 0, 0
  for _, name in ipairs(tables.joined({ moves.FUNCTIONS.permutation, { "flip", "change" } })) do
    defined["HAS_" .. name:upper()] = options.moves[name] and 1 or 0
  end
  for _, name in ipairs(made.kinds) do
    defined.KINDS = defined.KINDS + 2 ^ (tables.positions(moves.MOVES)[name] - 1)
  end
  for k, name in ipairs(tables.sorted_keys(defined)) do
    lines[k] = ("#define EA_%s (%d)\n"):format(name, defined[name])
  end
  return ("%s#define ea_gene %s\n"):format(table.concat(lines), (gene_type(made, genome.range)))
end

---@param options table of the search
---@param genome ea.WalkGenome
---@return ea.WalkProgram? made
---@return string? refusal
function source.compile(options, genome)
  local functions = list_functions(options, genome)
  local compiled, refusal
  if options.native then
    compiled = native.compile(options.native, functions, genome.length, options.device)
  else
    compiled, refusal = compiler.on_genome(functions, genome.length, genome.range)
  end
  if not compiled then return nil, refusal end
  if compiled.draws then return nil, "a local search cannot compare costs that are random" end
  local message = ("expected each row to be %s, but not so the row "):format(NOUNS[genome.kind])
  table.insert(compiled.faults, { message = message:format(genome.length), shows_value = true })
  local made = program.of(compiled, nil, true, "exact") --[[@as ea.WalkProgram]]
  made.kinds = moves.kinds(genome.kind, options.moves)
  estimate_costs(made, functions)
  local form = '%s#include "walk_view.h"\n\n%s#include "walk.h"\n'
  made.source = form:format(definitions(made, options, genome), made.source)
  return made
end

return source
