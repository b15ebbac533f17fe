-- NLopt's local solvers, by ask and tell. A solver is plain data: its options and the answers so
-- far. NLopt is deterministic, so one that comes from a checkpoint catches up by replaying them.
local core = require("gpuea.core")

local solver = {}

---@class ea.SolverOptions
---@field algorithm "slsqp"|"bobyqa"
---@field dim integer
---@field start number[]
---@field lower number[]
---@field upper number[]
---@field steps? number[] BOBYQA's first ones, each at most half its variable's range
---@field inequalities? integer how many values must be at most 0
---@field equalities? integer how many must be 0
---@field x_tolerance? number it ends when no variable moves by more
---@field f_tolerance? number or when the objective changes by less than this share
---@field constraint_tolerance? number

---@class ea.Solver
---@field options ea.SolverOptions
---@field answers {values: number[], slopes: number[]?}[]

local handles = setmetatable({}, { __mode = "k" })

---@param s ea.Solver
---@return userdata
local function handle_of(s)
  if handles[s] then return handles[s] end
  local handle = core.new_solver(s.options)
  for _, answer in ipairs(s.answers) do
    -- Another version of NLopt may end sooner.
    if core.ask_solver(handle) then core.tell_solver(handle, answer.values, answer.slopes) end
  end
  handles[s] = handle
  return handle
end

---@return boolean # whether the machine has NLopt. This loads it
function solver.is_available() return core.has_solvers() end

---@param options ea.SolverOptions
---@return ea.Solver
function solver.new(options) return { options = options, answers = {} } end

---Returns the present question, which stays the same until it is answered.
---@param s ea.Solver
---@return number[]? x nil if the solver has ended
---@return boolean|string # whether it wants slopes; or else "converged", "roundoff" or "failed"
function solver.ask(s) return core.ask_solver(handle_of(s)) end

---@param s ea.Solver
---@param values number[] the objective's, then the inequalities' and then the equalities'
---@param slopes? number[] the gradient of each in turn; without them, the last ones stand
function solver.tell(s, values, slopes)
  core.tell_solver(handle_of(s), values, slopes)
  table.insert(s.answers, { values = values, slopes = slopes })
end

---Releases NLopt's memory now, which the collector would do later.
---@param s ea.Solver
function solver.free(s)
  if handles[s] then core.free(handles[s]) end
  handles[s] = nil
end

return solver
