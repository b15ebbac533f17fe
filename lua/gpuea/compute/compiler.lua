-- Compiles Lua functions to C that serves both a card and the CPU. The stages are in compiler/.
local arguments = require("gpuea.compute.compiler.arguments")
local captured = require("gpuea.compute.compiler.captured")
local data_race = require("gpuea.compute.compiler.data_race")
local emit = require("gpuea.compute.compiler.emit")
local graph = require("gpuea.compute.compiler.graph")
local integers = require("gpuea.compute.compiler.integers")
local parallel = require("gpuea.compute.compiler.parallel")
local parts = require("gpuea.compute.compiler.parts")
local plan = require("gpuea.compute.compiler.plan")
local prove = require("gpuea.compute.compiler.prove")
local rewrite = require("gpuea.compute.compiler.rewrite")
local separable = require("gpuea.compute.compiler.separable")
local simplify = require("gpuea.compute.compiler.simplify")
local strips = require("gpuea.compute.compiler.strips")
local tables = require("gpuea.base.tables")
local translate = require("gpuea.compute.compiler.translate")
local types = require("gpuea.compute.compiler.types")
local value = require("gpuea.compute.compiler.value")
local vector_loads = require("gpuea.compute.compiler.vector_loads")

local compiler = { captures = captured.new }

---@class ea.Compiled
---@field source string the text of "generated.h"
---@field data string what it captured, to upload
---@field faults {message: string, shows_value: boolean}[]
---@field cost number rough operations in one call
---@field parallelism number iterations that a team can share
---@field branches boolean whether a vector cannot hold several individuals
---@field draws? boolean an objective uses random numbers
---@field teamed? boolean for a kernel, whether it has a loop that a team shares
---@field serial? string why only one thread may run it
---@field data_race? string where an individual reads a row that another one writes
---@field in_order? string why the individuals of a kernel run one after another

---@class ea.CompilerOptions
---@field fp64 boolean
---@field captures? ea.Captures shared by the builds of one function
---@field problems? integer an objective is then given the number of one, as its third argument
---@field bundled? boolean a kernel of the library's own, whose normal draws in loops come in pairs
---@field trusted? boolean its indices are not checked
---@field independent? boolean no individual of the kernel touches a cell that another writes
---@field objectives? integer it calls an objective with so many values, which may unpack a list
---@field literal? boolean every operation is done as written, and in order
---@field vectors? boolean loops go in vectors, even if literal or if that changes a last digit

local OBJECTIVE = [[
#include "compiled.h"

%sEA_OBJECTIVE(EA_NAME(compiled))
{
%s
}

#define EA_CHOSEN compiled
]]
-- The CPU's other form of a long function would seldom be chosen, and doubles the time to build.
local ACROSS_ONLY = "#define EA_ACROSS_ONLY (%d <= EA_MAX_GENES_ACROSS)\n"
local KERNEL = '#include "compiled.h"\n\n%sEA_KERNEL(ea_kernel_body)\n{\n%s\n}\n'
local ON_GENOME = [[
#undef EA_NAME
#define EA_NAME(name) %s_##name
%sEA_INLINE double EA_NAME(of)(const ea_point *x)
{
%s
}

]]

local SPARE_UNPACKED = 4 -- so that an error can say how many values came

---@param options ea.CompilerOptions
---@return ea.Graph
local function new_graph(options)
  local g = graph.new()
  g.most_unpacked = options.objectives and options.objectives + SPARE_UNPACKED
  return g
end

---@param g ea.Graph
local function settle(g)
  repeat
    simplify.run(g)
    types.infer(g)
  until not prove.run(g)
end

---@param g ea.Graph
---@param options ea.CompilerOptions
---@return number cost
---@return number width
local function optimise(g, options)
  settle(g)
  if not options.literal then
    rewrite.divisions(g)
    settle(g)
  end
  if g.grows and types.count_instances(g) then -- a table is made for each item of a growing list
    g.fixed_rooms = true
    settle(g)
  end
  types.size_tables(g)
  if g.trusted then prove.assume(g) end
  local cost, width = parallel.loops(g, options.vectors or not options.literal)
  parts.mark_long(g)
  return cost, width
end

---@param g ea.Graph
---@param options ea.CompilerOptions
---@param objective boolean
---@return table compiled whose data is not yet packed
local function finish(g, options, objective)
  local cost, width = optimise(g, options)
  vector_loads.find(g, options.fp64)
  local across = objective and parallel.across_individuals(g)
  local made = plan.new(options.fp64)
  plan.add(made, g)
  if not objective then strips.find(g, options.fp64, options.vectors or g.bundled) end
  local result = objective and (across and "value" or "real") or nil
  return {
    source = (objective and OBJECTIVE or KERNEL):format(emit.body(g, made, result)),
    pack = function() return plan.pack(made) end,
    faults = made.faults,
    cost = cost,
    parallelism = width,
    branches = not across,
  }
end

---Runs the stages with the JIT off, as they run once and branch a lot. Packing has it on again.
---@param work fun(): table
---@return ea.Compiled?
---@return string? refusal
local function attempt(work)
  local was_on = jit.status()
  jit.off()
  local done, result = pcall(work)
  if was_on then jit.on() end
  if done then
    result.data, result.pack = result.pack(), nil
    return result
  end
  if type(result) ~= "table" or not result.refusal then error(result, 0) end
  return nil, result.refusal
end

---@param g ea.Graph
---@param result? ea.Value
---@param role string of the function, for a message
local function give_back(g, result, role)
  if not g.block then return end
  local message = ("expected %s to return a number"):format(role)
  result = result or value.of_plain(g, nil)
  g:append({ op = "result", value.number(g, result, "an objective that returns", message) })
end

---@param f function of the genes and their number
---@param dim integer
---@param options ea.CompilerOptions
---@return ea.Compiled?
---@return string? refusal with the file, the line and the construct
function compiler.objective(f, dim, options)
  return attempt(function()
    local g = new_graph(options)
    local given = { arguments.genes(g, dim), value.of_plain(g, dim) }
    given[3] = options.problems
      and value.of_number(g, g:append({ op = "problem", count = options.problems }))
    give_back(g, translate.call(g, f, given)[1], "the objective")
    local compiled = finish(g, options, true)
    g:each(function(node) compiled.draws = compiled.draws or node.op == "draw" end)
    if g.long then compiled.source = compiled.source .. ACROSS_ONLY:format(dim) end
    return compiled
  end)
end

---What a function of so many numbers returns, as operations on nodes `gene` with an `operand`.
---@param f function
---@param count integer
---@return ea.Node? # nil also if it has a loop, or a branch that remains after simplifying
---@return string? refusal
function compiler.expression(f, count)
  local found, refusal = attempt(function()
    local g, given, results = graph.new(), {}, {}
    g.trusted = true -- so that the numbers it captures become constants
    for k = 1, count do
      given[k] = value.of_number(g, g:append({ op = "gene", operand = k, g:constant(k - 1) }))
    end
    give_back(g, translate.call(g, f, given)[1], "the function")
    settle(g)
    g:each(function(node) results[#results + 1] = node.op == "result" and node[1] or nil end)
    return { node = not results[2] and results[1] or nil, pack = function() end }
  end)
  return found and (found --[[@as table]]).node, refusal
end

---@class ea.GenomeFunction
---@field name string in C
---@field role string in a message
---@field f function of the genes, their number and the operands
---@field operands integer[][] the range of each
---@field separable? boolean the sums of its separable loops are to be kept
---@field cost? number of a call, as the compiler found
---@field full_cost? number of one in which no sum is known
---@field sums? integer how many it keeps

---Compiles functions of one genome of integers. They share their data, and round as LuaJIT does.
---@param functions ea.GenomeFunction[]
---@param length integer of the genome
---@param range? integer[] the least gene and the greatest; without it, genes and sums are fp32
---@return ea.Compiled?
---@return string? refusal
function compiler.on_genome(functions, length, range)
  local options, captures = { fp64 = range ~= nil, literal = true }, captured.new()
  local made, sources, draws, sums = plan.new(options.fp64, true), {}, false, 0
  local function add(each)
    local g = new_graph(options)
    local given = { arguments.genes(g, length, range), value.of_plain(g, length) }
    for k, span in ipairs(each.operands) do
      given[k + 2] = value.of_number(g, g:append({ op = "operand", number = k, range = span }))
    end
    give_back(g, translate.call(g, each.f, given, captures)[1], each.role)
    each.full_cost = optimise(g, options)
    if not g.long then integers.find(g) end
    each.sums = each.separable and not g.long and separable.find(g, length, sums) - sums or 0
    each.cost, sums = parallel.loops(g, false), sums + each.sums
    g:each(function(node) draws = draws or node.op == "draw" end)
    plan.add(made, g)
    table.insert(sources, ON_GENOME:format(each.name, emit.body(g, made, "real")))
  end
  return attempt(function()
    for _, each in ipairs(functions) do
      add(each)
    end
    return {
      source = table.concat(sources),
      pack = function() return plan.pack(made) end,
      faults = made.faults,
      cost = functions[1].cost,
      parallelism = 0,
      branches = true,
      draws = draws,
    }
  end)
end

---@param f function of an individual's number and the parameters
---@param count integer of individuals
---@param parameters ea.Parameter[] each is told if it is `written` and `read`, and in `other_rows`
---@param options ea.CompilerOptions
---@return ea.Compiled?
---@return string? refusal
function compiler.kernel(f, count, parameters, options)
  return attempt(function()
    local g = new_graph(options)
    g.trusted, g.bundled = options.trusted, options.bundled
    translate.call(g, f, arguments.of_kernel(g, count, parameters), options.captures)
    local compiled = finish(g, options, false)
    g:each(function(node)
      for _, array in ipairs(node.array and node.array.members or { node.array }) do
        array.read = array.read or node.op == "load"
        array.other_rows = array.other_rows or not data_race.is_own(node[1])
      end
    end)
    local function shares(block) return block.loop and block.loop.shared end
    compiled.teamed = tables.any(g.blocks, shares)
    if count > 1 and not options.independent then data_race.handle(g, count, compiled) end
    return compiled
  end)
end

return compiler
