-- Simulated annealing, as a method of your own. Several chains take one random step in each
-- generation. The driver adds limits, constraints, checkpoints, ask and tell, and the report.
--   gpuea run minimize --algorithm examples/annealing.lua --objective rastrigin --dim 5 --chains 32

local annealing = {
  name = "annealing",
  options = {
    { "chains", "integer", default = 16, min = 1, max = 1e6, help = "points in a generation" },
    { "cooling", "number", default = 0.98, min = 0, max = 1, help = "heat kept in a generation" },
  },
}

-- The heat falls from 1. It scales both the steps and the temperature.
function annealing.start() return { heat = 1, points = {}, costs = {} } end

function annealing.ask(state, run)
  local points = {}
  for i = 1, run.options.chains do
    local draws, from, x = run:random(run.dim), state.points[i], {}
    for j = 1, run.dim do
      local range = run.upper[j] - run.lower[j]
      local step = 0.1 * state.heat * range * math.tan(math.pi * (draws[j] - 0.5)) -- Cauchy
      x[j] = from and from[j] + step or run.lower[j] + draws[j] * range
    end
    points[i] = x
  end
  points[1] = not state.points[1] and run.start or points[1]
  return points
end

-- Metropolis's rule: a chain always moves to a better point, and sometimes to a worse one.
function annealing.tell(state, run, points, costs)
  local draws = run:random(#points)
  for i, cost in ipairs(costs) do
    local old = state.costs[i] or math.huge
    local temperature = 0.1 * state.heat * math.abs(old)
    if cost <= old or draws[i] < math.exp((old - cost) / temperature) then
      state.points[i], state.costs[i] = points[i], cost
    end
  end
  state.heat = state.heat * run.options.cooling
  state.done = state.heat < 1e-7 -- The driver then calls `start` again.
end

return annealing
