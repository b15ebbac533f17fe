-- COCO's own BBOB functions, for the suites `bbob` and `costly`.
local ea = require("gpuea")
local ffi = require("ffi")
local measure = require("bench.measure")

local coco = {}

coco.FUNCTIONS = 24

local TARGETS = 51 -- from 1e2 down to 1e-8 above the optimum, five to a power of ten
local CHECK_VALUE = 104.51646976 -- of function 1, instance 1, at the origin of 10 variables

local BUILD = [[
set -e; cd "$1"
"$2" -m pip download --quiet --no-deps --no-binary coco-experiment coco-experiment >&2
tar xzf coco*.tar.gz
cc -O2 -w -shared -fPIC -o coco.so coco*/src/cocoex/coco.c -lm]]

ffi.cdef([[
void *coco_get_bbob_problem(size_t function, size_t dimension, size_t instance);
void coco_evaluate_function(void *problem, const double *x, double *y);
double coco_problem_get_best_value(const void *problem);
void coco_problem_free(void *problem);
]])

---@param library any
---@param problem any
---@param dim integer
---@return fun(x: number[]): number
local function evaluator(library, problem, dim)
  ---@type any, any
  local genes, value = ffi.new("double[?]", dim), ffi.new("double[1]")
  return function(x)
    for j = 1, dim do
      genes[j - 1] = x[j]
    end
    library.coco_evaluate_function(problem, genes, value)
    return value[0]
  end
end

---@param f fun(x: number[]): number
---@param optimum number which only the scoring sees
---@param settings table
---@return integer[] # for each target reached, the evaluation that did
local function hitting_times(f, optimum, settings)
  local optimizer, hits, evaluations = ea.optimizer(settings), {}, 0
  local wanted = optimum + 100
  for points in optimizer.ask, optimizer do
    local values = {}
    for i, x in ipairs(points) do
      values[i], evaluations = f(x), evaluations + 1
      while values[i] <= wanted do
        hits[#hits + 1] = evaluations
        if #hits == TARGETS then return hits end
        wanted = optimum + 10 ^ (2 - #hits / 5)
      end
    end
    optimizer:tell(values)
  end
  return hits
end

---Fetches and builds COCO, whose file lasts as long as the work.
---@param python string
---@param work fun(library: any, path: string)
function coco.with_library(python, work)
  local folder = measure.output_of({ "mktemp", "-d" }):match("[^\n]+")
  measure.output_of({ "sh", "-c", BUILD, "sh", folder, python })
  local done, failure = pcall(function()
    local loaded, library = pcall(ffi.load, folder .. "/coco.so")
    if not loaded then error("cannot fetch and build COCO with " .. python, 0) end
    local sphere = evaluator(library, library.coco_get_bbob_problem(1, 10, 1), 10)
    local check = sphere({ 0, 0, 0, 0, 0, 0, 0, 0, 0, 0 })
    assert(math.abs(check - CHECK_VALUE) < 1e-7, "COCO gives another check value")
    work(library, folder .. "/coco.so")
  end)
  measure.output_of({ "rm", "-r", folder })
  if not done then error(failure, 0) end
end

---@param library any
---@param number integer of the function
---@param search {dim: integer, evaluations: integer}
---@param budgets number[] evaluations for each variable
---@param options table<string, any> of the benchmark, whose repeats are instances
---@return number[] # the share of the targets that are reached within each budget
function coco.score(library, number, search, budgets, options)
  local dim, shares = search.dim, {}
  for instance = 1, options.repeats do
    local problem = library.coco_get_bbob_problem(number, dim, instance)
    local optimum = library.coco_problem_get_best_value(problem)
    local settings = { dim = dim, lower = -5, upper = 5, evaluations = search.evaluations }
    settings.seed = options.seed + 1000 * instance
    local hits = hitting_times(evaluator(library, problem, dim), optimum, settings)
    library.coco_problem_free(problem)
    for b, budget in ipairs(budgets) do
      local reached = 0
      for _, evaluation in ipairs(hits) do
        reached = reached + (evaluation <= budget * dim and 1 or 0)
      end
      shares[b] = (shares[b] or 0) + reached / (TARGETS * options.repeats)
    end
  end
  return shares
end

return coco
