#!/usr/bin/env t/run
-- The children that the methods for several objectives breed, against the distributions of their
-- operators.
local Run = require("gpuea.optim.run")
local mixture = require("gpuea.optim.methods.fronts.mixture")
local tables = require("gpuea.base.tables")
local tap = require("tap")
local variation = require("gpuea.optim.methods.fronts.variation")

local SIZE = os.getenv("GPUEA_QUICK") and 400 or 4000

-- `member` gives each member's gene, which all its variables have, and its violation.
local function children_of(device, case, member)
  local function each(item)
    return tap.list_of(case.dim, function() return item end)
  end
  local task = { seed = 3, dim = case.dim, lower = each(-100), upper = each(100), options = {} }
  task.is_integer, task.precision = each(case.integer or 0), "fp64"
  if case.bound then
    task.lower, task.upper = each(-case.bound), each(case.bound)
  end
  local run = Run.new(task, device)
  run.round = 1
  local kind = case.operator and mixture or variation
  local genes = kind.new(run, SIZE)
  if case.operator then genes.operators:set(tap.list_of(SIZE, case.operator)) end
  genes.x:set(tap.list_of(SIZE, function(i) return each((member(i))) end))
  local violations = tap.list_of(SIZE, function(i) return select(2, member(i)) or 0 end)
  local p =
    { generation = 1, size = case.size or SIZE, violations = run:array({ values = violations }) }
  return kind.breed(genes, run, p, case):get(), case.operator and genes.scratch.used:get()
end

local function samples_of(children, sample)
  local samples = {}
  for i, child in ipairs(children) do
    for _, gene in ipairs(child) do
      samples[#samples + 1] = sample(gene, i)
    end
  end
  return samples
end

-- The test of Kolmogorov and Smirnov, at a level of about 0.001.
local function follows(samples, distribution, name)
  local gap = 0
  table.sort(samples)
  for k, sample in ipairs(samples) do
    gap = math.max(gap, math.abs(distribution(sample) - (k - 0.5) / #samples))
  end
  tap.ok(#samples > 50 and gap * math.sqrt(#samples) < 1.95, name, gap)
end

local function about(count, trials, chance, name)
  local deviation = math.sqrt(trials * chance * (1 - chance))
  tap.ok(math.abs(count - trials * chance) <= 4 * deviation, name, count / trials)
end

for _, device in ipairs({ ea.device("cpu"), tap.card() }) do
  local on = " on " .. tap.label(device)

  local children = children_of(device, { dim = 5, index = 15, rate = 0 }, function() return 0 end)
  local steps = samples_of(children, function(gene) return gene ~= 0 and gene / 200 or nil end)
  about(#steps, 5 * SIZE, 1 / 5, "one gene in n mutates" .. on)
  follows(
    steps,
    function(d) return d < 0 and (1 + d) ^ 21 / 2 or 1 - (1 - d) ^ 21 / 2 end,
    "by a polynomial step"
  )

  local small = { dim = 2, index = 15, rate = 0, integer = 1, bound = 1.5 }
  children = children_of(device, small, function() return 0 end)
  local moved = samples_of(children, function(gene) return math.abs(gene) >= 1 or nil end)
  about(#moved, 2 * SIZE, 1 / 2, "an integer mutates to another")

  -- The parents are tiny, so that a mutated gene stands out.
  local function signs(i) return i % 2 == 0 and 1e-9 or -1e-9 end
  children = children_of(device, { dim = 2, index = 4, rate = 0.8 }, signs)
  local spreads = samples_of(children, function(gene)
    local spread = math.abs(gene) / 1e-9
    return math.abs(spread - 1) > 1e-12 and spread < 1e3 and spread or nil
  end)
  about(#spreads, 2 * SIZE, 0.8 / 8, "unlike parents cross half of their unmutated genes")
  follows(
    spreads,
    function(b) return b < 1 and b ^ 5 / 2 or 1 - b ^ -5 / 2 end,
    "with SBX's spread"
  )

  local function parents(case, violation)
    case.dim, case.index, case.rate = 1, 15, 0
    local bred = children_of(
      device,
      case,
      function(i) return 1e-12 * i, violation and violation(i) end
    )
    return samples_of(bred, function(gene, i)
      local row = math.floor(gene / 1e-12 + 0.5)
      if math.abs(gene) > 1e-7 then return nil end
      return case.size and math.ceil(row / case.size) - math.ceil(i / case.size) or row / SIZE
    end)
  end
  follows(parents({}), function(share) return share end, "parents are drawn evenly")
  follows(
    parents({ tournament = true }),
    function(share) return 1 - (1 - share) ^ 2 end,
    "or by rank"
  )
  follows(
    parents({}, function(i) return SIZE - i end),
    function(share) return share ^ 2 end,
    "or by violation"
  )
  local away = parents({ size = SIZE / 8 })
  tap.is({ math.min(unpack(away)), math.max(unpack(away)) }, { 0, 0 }, "from the child's island")

  children = children_of(device, { dim = 3, index = 0, rate = 1, bound = 1e-9 }, signs)
  tap.is(
    samples_of(children, function(gene) return math.abs(gene) > 1e-9 or nil end),
    {},
    "in the box"
  )

  -- The members lie on the diagonal, and all were made by steps between neighbours.
  local used, mixed = nil, { dim = 8, operator = function() return 1 end }
  children, used = children_of(device, mixed, function(i) return math.sin(i) end)
  local counts, straight, few = { [0] = 0, 0, 0 }, 0, 0
  for i, child in ipairs(children) do
    table.sort(child)
    counts[used[i]] = counts[used[i]] + 1
    straight = straight + (used[i] == 1 and child[1] == child[8] and 1 or 0)
    few = few + (used[i] == 2 and (child[1] == child[7] or child[2] == child[8]) and 1 or 0)
  end
  about(counts[0], SIZE, 0.2, "a mixture gives SBX its least share")
  about(counts[1], SIZE, 0.7, "and most to the operator that made the members")
  about(straight, counts[1], 0.9, "which follows them, unless it mutates")
  about(few, counts[2], 0.9 ^ 7 * (0.9 + 0.1 / 8), "while DE/rand/1 often moves a single gene")

  mixed = { dim = 2, operator = function() return 0 end }
  children, used = children_of(device, mixed, function() return 0 end)
  steps = samples_of(
    children,
    function(gene, i) return used[i] == 0 and gene ~= 0 and gene / 16 or nil end
  )
  local inside = tables.filter(steps, function(d) return math.abs(d) < 6.25 end)
  follows(
    inside,
    function(d) return 0.5 + math.atan(d) / math.atan(6.25) / 2 end,
    "by a Cauchy step"
  )
end
tap.done()
