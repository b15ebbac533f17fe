-- A local search over an objective and move functions that Python has compiled.
-- kernels/optim/walk_native.h says how they are called.
local ffi = require("ffi")
local native = require("gpuea.optim.native")
local tables = require("gpuea.base.tables")

local walk_native = {}

---@class ea.NativeWalk
---@field _native number the address of their ea_native_function
---@field moves string[] by phase
---@field costs number[] of the objective, and then of those
---@field card_source number as in an ea.NativeOption
---@field explain number likewise

local RESULTS = 4 -- the value, and then the three parts of a move
local FAILED_AFTER_GENES = 3 -- the phase and the operands

---@param given ea.NativeOption
---@return ea.NativeOption # which stands for all the functions
local function joint(given) return tables.copy(given, given.walk) end

---@param given ea.NativeOption
---@param phase integer
---@param genome ea.WalkGenome
---@return function # which LuaJIT can call as it does a user's, to check it
local function as_function(given, phase, genome)
  local call, n = native.caller(joint(given)), genome.length
  ---@type any, any
  local genes, results = ffi.new("int[?]", n), ffi.new("double[?]", RESULTS)
  return function(x, _, i, j)
    for k = 1, n do
      genes[k - 1] = x[k]
    end
    ffi.fill(results, 8 * RESULTS, 255) -- No part of a move is pending.
    local first, second = (i or 1) - 1, (j or 1) - (genome.kind == "permutation" and 1 or 0)
    if call(genes, results, phase, first, second) then return results[0] end
    local failed = tables.joined({ x, { phase, first, second } })
    native.fail_at(joint(given), ffi.string(ffi.new("double[?]", #failed, failed), 8 * #failed))
  end
end

---Gives a search Lua functions that stand for the native ones.
---@param options table of the search, with its device
---@param given ea.NativeOption
---@param genome ea.WalkGenome
function walk_native.adopt(options, given, genome)
  options.native, options.objective, options.moves = given, as_function(given, 0, genome), {}
  for phase, name in ipairs(given.walk.moves) do
    options.moves[name] = as_function(given, phase, genome)
  end
end

---Does what `compiler.on_genome` does for Lua.
---@param given ea.NativeOption
---@param functions ea.GenomeFunction[]
---@param length integer
---@param on ea.Device
---@return ea.Compiled
function walk_native.compile(given, functions, length, on)
  local made = native.objective(joint(given), length + FAILED_AFTER_GENES) --[[@as ea.Program]]
  if on.name ~= "cpu" and not given.cpu_only then native.prepare_for_card(made) end
  local phases, lines = tables.positions(given.walk.moves), { '#include "walk_native.h"' }
  for _, each in ipairs(functions) do
    local phase = phases[each.name] or 0
    each.cost = given.walk.costs[phase + 1]
    lines[#lines + 1] = ("EA_NATIVE_FUNCTION(%s, %d)"):format(each.name, phase)
  end
  made.source = ("%s\n%s\n"):format(made.source, table.concat(lines, "\n"))
  return made
end

return walk_native
