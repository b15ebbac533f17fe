-- Times expression trees. Its parts are `generations`, of plain genetic programming, and `fits`, of
-- the constants of the trees that those leave. With --python, Operon evaluates and fits the same
-- trees on one core. One core is timed in CPU seconds, so that other processes matter less.
local core = require("gpuea.core")
local ea = require("gpuea")
local json = require("gpuea.base.json")
local measure = require("bench.measure")

local SIZE, ERROR, OFFSET, SCALE = 1, 2, 3, 4
local VARIABLES, GENERATIONS, STEPS, PEER_TREES = 10, 8, 10, 200
local OPERATORS = {
  arithmetic = { "+", "-", "*", "/" },
  functions = { "+", "-", "*", "/", "square", "sqrt", "exp", "log", "sin", "cos", "tanh" },
}

-- Rows, and the trees of a card and of the CPU.
local SIZES = { { 200, 131072, 4096 }, { 1000, 65536, 2048 }, { 5000, 32768, 1024 } }
SIZES[4] = { 100000, 16384, 256 }

local choose = ea.kernel(function(i, mates, how, trees)
  for parent = 1, 2 do
    local a, b = math.random(#trees), math.random(#trees)
    mates[i][parent] = trees[a][ERROR] <= trees[b][ERROR] and a or b
  end
  how[i] = math.random() < 0.5 and 1 or math.random(2, 11)
end)

local copy = ea.kernel(function(i, to, from) to[i] = from[i] end)
local count_nodes = ea.kernel(function(i, nodes, trees) nodes[i] = nodes[i] + trees[i][SIZE] end)

---Friedman's first problem, in which five of the variables matter.
---@param rows integer
---@return {inputs: number[][], targets: number[]}
local function table_of(rows)
  local x, y = {}, {}
  math.randomseed(1)
  for j = 1, VARIABLES do
    x[j] = {}
    for i = 1, rows do
      x[j][i] = 0.01 + math.random()
    end
  end
  for i = 1, rows do
    y[i] = 10 * math.sin(math.pi * x[1][i] * x[2][i]) + 20 * (x[3][i] - 0.5) ^ 2
    y[i] = y[i] + 10 * x[4][i] + 5 * x[5][i] + math.random()
  end
  return { inputs = x, targets = y }
end

---@param device ea.Device
---@param work fun()
---@return number
local function seconds_of(device, work)
  local clock = device.name == "cpu" and device.threads == 1 and os.clock or ea.clock
  device:wait()
  local start = clock()
  work()
  device:wait()
  return clock() - start
end

---@class (private) ea.TreeCase
---@field kind ea.Trees
---@field columns {inputs: number[][], targets: number[]}
---@field data ea.TreeData
---@field trees ea.Array
---@field spare ea.Array

---Evolves new trees. Without the check for poles, every node meets every row.
---@param c ea.TreeCase
---@param check boolean
---@return number seconds of a generation
---@return number nodes of a generation
local function evolve(c, check)
  local count, device = c.trees.rows, c.trees.device
  local mates = ea.array({ rows = count, columns = 2, type = "integer", device = device })
  local how = ea.array({ like = mates, rows = count, type = "integer" })
  local nodes = ea.array({ like = how, type = "fp64" })
  local function generation()
    choose(mates, how, c.trees)
    c.kind:vary(c.spare, c.trees, mates, how)
    c.kind:evaluate(c.spare, c.data, { check = check })
    count_nodes(nodes, c.spare)
    c.trees, c.spare = c.spare, c.trees
  end
  c.kind:randomize(c.trees)
  c.kind:evaluate(c.trees, c.data, { check = check })
  generation()
  local before = nodes:sum()
  local seconds = seconds_of(device, function()
    for _ = 1, GENERATIONS do
      generation()
    end
  end)
  return seconds / GENERATIONS, (nodes:sum() - before) / GENERATIONS
end

---@param c ea.TreeCase
---@param trees ea.Array
---@return ea.Tree[] # the first few
---@return number[] errors
---@return ea.Tree[] scaled those trees with their offsets and scales
local function sample_of(c, trees)
  local sample, errors, scaled = {}, {}, {}
  for i, row in ipairs(trees:slice(1, math.min(trees.rows, PEER_TREES)):get()) do
    sample[i], errors[i] = c.kind:unpack(row), math.min(row[ERROR], 1)
    scaled[i] = { "+", row[OFFSET], { "*", row[SCALE], sample[i] } }
  end
  return sample, errors, scaled
end

---@param options table
---@param c ea.TreeCase
---@param trees ea.Tree[]
---@param steps integer
---@return {seconds: number, errors: number[], nodes: number}? # its time and nodes for one tree
local function ask_operon(options, c, trees, steps)
  if not options.python then return nil end
  local job = { trees = trees, columns = c.columns, steps = steps, repeats = options.repeats }
  local script, path = measure.unpack_peer("trees.py"), measure.temporary_file(json.encode(job))
  local printed = measure.output_of({ options.python, script, path })
  os.remove(script)
  os.remove(path)
  return core.read_json(printed) or error("Operon failed in " .. options.python, 0)
end

---@param report ea.Report
---@param c ea.TreeCase
---@param options table
---@return number ...
local function time_generations(report, c, options)
  local rate, _, nodes = report:median(function()
    local seconds, nodes = evolve(c, false)
    return nodes * c.data.rows / seconds, nodes
  end)
  local function evaluate() c.kind:evaluate(c.trees, c.data, { check = false }) end
  local evaluation = report:median(function() return seconds_of(c.trees.device, evaluate) end)
  local trees, errors = sample_of(c, c.trees)
  local peer = ask_operon(options, c, trees, 0)
  local differences = {}
  for i, error in ipairs(peer and peer.errors or {}) do
    differences[i] = math.abs(error - errors[i])
  end
  assert(not peer or measure.middle(differences) < 1e-4, "the errors differ from Operon's")
  local milliseconds = 1e3 * nodes * c.data.rows / rate
  local peer_rate = peer and peer.nodes * c.data.rows / peer.seconds / 1e9
  return nodes / c.trees.rows, milliseconds, 1e3 * evaluation, rate / 1e9, peer_rate
end

---@param errors number[]
---@return number
local function mean_of(errors) return ea.array({ values = errors, device = "cpu" }):mean() end

---@param report ea.Report
---@param c ea.TreeCase
---@param options table
---@return number ...
local function time_fits(report, c, options)
  evolve(c, true)
  local trees, before, scaled = sample_of(c, c.trees)
  local seconds = report:median(function()
    copy(c.spare, c.trees)
    return seconds_of(c.trees.device, function() c.kind:fit(c.spare, c.data, { steps = STEPS }) end)
  end)
  local sample = c.kind:array(trees)
  c.kind:fit(sample, c.data, { steps = STEPS })
  local peer = ask_operon(options, c, scaled, STEPS)
  local after, each = mean_of((select(2, sample_of(c, sample)))), 1e6 * seconds / c.trees.rows
  return mean_of(before), after, each, peer and mean_of(peer.errors), peer and 1e6 * peer.seconds
end

-- stylua: ignore
local PARTS = {
  generations = { time = time_generations,
    "mean_size", "ms", "evaluation_ms", "giga_node_rows", "operon_giga_node_rows" },
  fits = { time = time_fits,
    "error_before", "error", "us_a_tree", "operon_error", "operon_us_a_tree" },
}

---@param report ea.Report
---@param device ea.Device
---@param options table
return function(report, device, options)
  for _, name in ipairs(options.sets or { "generations", "fits" }) do
    local part = PARTS[name] or ea.usage_error("--sets: expected generations or fits")
    report:table(name, { "operators", "rows", "trees", unpack(part) })
    for _, size in ipairs(SIZES) do
      local rows = math.max(math.ceil(size[1] * math.min(options.scale, 1)), 10)
      local count = math.max(math.ceil(size[device.name == "cpu" and 3 or 2] * options.scale), 8)
      local columns = table_of(rows)
      for _, set in ipairs({ "arithmetic", "functions" }) do
        local kind =
          ea.trees({ variables = VARIABLES, operators = OPERATORS[set], device = device })
        local c = { kind = kind, columns = columns, data = kind:data(columns) }
        c.trees, c.spare = kind:array(count), kind:array(count)
        report:row(set, rows, count, part.time(report, c, options))
      end
    end
  end
end
