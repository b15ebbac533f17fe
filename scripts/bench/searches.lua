-- Searches that are heavy enough to deserve a card, for the suite `work`.
local ea = require("gpuea")

local searches = {}

local HIDDEN, STEPS, STEP_SECONDS, TRACK = 32, 500, 0.02, 2.4
local POLE_MASS, ALL_MASS, LENGTH, GRAVITY, FRICTION = 0.5, 1, 0.6, 9.82, 0.1

---A network with five inputs and one hidden layer. Each hidden unit has seven weights.
---@param w number[]
---@param inputs number[]
---@return number # between -1 and 1
local function network(w, inputs)
  local output = w[#w]
  for unit = 1, HIDDEN do
    local at = 7 * (unit - 1)
    local sum = w[at + 1] * inputs[1] + w[at + 2] * inputs[2] + w[at + 3] * inputs[3]
    sum = sum + w[at + 4] * inputs[4] + w[at + 5] * inputs[5] + w[at + 6]
    output = output + w[at + 7] * math.tanh(sum)
  end
  return math.tanh(output)
end

---A pole hangs from a cart, which the network must push so that it swings up and stays there.
---@param w number[]
---@return number # minus the reward, which is at most 1 for each step
local function swing_up(w)
  local place, speed, angle, spin, reward = 0, 0, math.pi, 0, 0
  for _ = 1, STEPS do
    local sine, cosine = math.sin(angle), math.cos(angle)
    local push = 10 * network(w, { place, speed, sine, cosine, spin }) - FRICTION * speed
    local swing, inertia =
      POLE_MASS * LENGTH * spin ^ 2 * sine, 4 * ALL_MASS - 3 * POLE_MASS * cosine ^ 2
    local acceleration = (4 * push - 2 * swing + 3 * POLE_MASS * GRAVITY * sine * cosine) / inertia
    local torque = 6 * push * cosine - 3 * swing * cosine + 6 * ALL_MASS * GRAVITY * sine
    place, angle = place + STEP_SECONDS * speed, angle + STEP_SECONDS * spin
    speed, spin =
      speed + STEP_SECONDS * acceleration, spin + STEP_SECONDS * torque / (LENGTH * inertia)
    if math.abs(place) > TRACK then break end
    reward = reward + (1 + cosine) / 2 * math.cos(place * math.pi / (2 * TRACK))
  end
  return -reward
end

---@param x number[] three coordinates for each atom
---@param n integer
---@return number
local function lennard_jones(x, n)
  local energy = 0
  for a = 4, n, 3 do
    for b = 1, a - 3, 3 do
      local square = (x[a] - x[b]) ^ 2 + (x[a + 1] - x[b + 1]) ^ 2 + (x[a + 2] - x[b + 2]) ^ 2
      local sixth = 1 / square ^ 3
      energy = energy + sixth * (sixth - 1)
    end
  end
  return 4 * energy
end

---@param count integer of measurements, which lie 0.1 above and below the curve in turn
---@return fun(p: number[]): number # the mean squared error of a damped wave
local function damped_wave(count)
  local times, heights = {}, {}
  local function wave(p, t) return p[1] * math.exp(-p[2] * t) * math.sin(p[3] * t + p[4]) end
  for k = 1, count do
    times[k] = 10 * k / count
    heights[k] = wave({ 3, 0.4, 4, 0.5 }, times[k]) + (k % 2 == 0 and 0.1 or -0.1)
  end
  return function(p)
    local sum = 0
    for k, t in ipairs(times) do
      sum = sum + (wave(p, t) - heights[k]) ^ 2
    end
    return sum / count
  end
end

-- The least energy of 38 atoms is from Wales and Doye (1997).
---@type table<string, fun(): table>
searches.problems = {
  cartpole = function()
    return { objective = swing_up, dim = 7 * HIDDEN + 1, lower = -3, upper = 3, target = -400 }
  end,
  cluster = function()
    return { objective = lennard_jones, dim = 3 * 38, lower = -2, upper = 2, target = -173.928 }
  end,
  fit = function()
    local lower, upper = { 0, 0, 0, -math.pi }, { 10, 2, 10, math.pi }
    return { objective = damped_wave(1e5), lower = lower, upper = upper, target = 0.010001 }
  end,
}

---Runs `auto` and prints its figures. In a process of its own, the time includes starting the card.
---@param name string
---@param device string
---@param seed integer
---@param seconds number the limit
function searches.run(name, device, seed, seconds)
  local options = searches.problems[name]()
  options.device, options.seed, options.seconds = device, seed, seconds
  local started = ea.clock()
  local result = ea.minimize(options)
  print(ea.clock() - started, result.best, result.evaluations, result.stopped)
end

return searches
