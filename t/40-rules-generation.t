#!/usr/bin/env t/run
-- The first rules and the generations of BioHEL's GA, on every device, against a plain version that
-- makes the same draws. Runs with goals have other operators on a condition, and are covered too.
local bit = require("bit")
local draws = require("draws")
local tables = require("tables")
local tap = require("tap")

local below, happens = draws.below, draws.happens
local SEED, CLASSES, ATTRIBUTES, LEVELS, EXPRESSED, MOST = 9, 3, 6, 9, 3, 4
local ONE = 2 ^ 30 -- BioHEL's bounds run from 0 to this, over an attribute's range.
local BREED =
  { tournament = 3, crossover = 0.7, mutation = 0.6, generalize = 0.2, specialize = 0.3 }
local CLASS_CHANGE = 0.1

local key = draws.source(10, SEED)("seed", 0, 0, 0)
local draw = draws.source(10, key[2], key[1])

-- Returns a function that gives the words of one purpose in turn.
local function stream(purpose, generation, individual)
  local taken = -1
  return function()
    taken = taken + 1
    return draw(purpose, 0, generation, individual, math.floor(taken / 4))[taken % 4 + 1]
  end
end

-- Attributes count from 0, and the odd ones are nominal. Row r has level r - 1 of each. A condition
-- is a number with a bit for each value, or a pair of bounds. A rule has them by attribute.
local function is_nominal(attribute) return attribute % 2 == 1 end
local ALL_VALUES = 2 ^ LEVELS - 1
local columns = { [ATTRIBUTES + 1] = { name = "y" } }
for a = 0, ATTRIBUTES - 1 do
  columns[a + 1] = { name = "x" .. a, nominal = is_nominal(a) }
  for level = 0, LEVELS - 1 do
    columns[a + 1][level + 1] = is_nominal(a) and "v" .. level or level
    columns[ATTRIBUTES + 1][level + 1] = "c" .. level % CLASSES
  end
end

local function attributes_of(rule, listed)
  local found = {}
  for a = 0, ATTRIBUTES - 1 do
    if (rule[a] ~= nil) == listed then found[#found + 1] = a end
  end
  return found
end

local function bounds(a, b) return { math.min(a, b), math.max(a, b) } end
local function clamp(x, most) return math.min(math.max(x, 0), most) end
local function flip(values, word) return bit.bxor(values, 2 ^ below(word, LEVELS)) end

local biohel = { step = ONE / (LEVELS - 1) }

function biohel.length(word)
  local share, left, ways = EXPRESSED / ATTRIBUTES, word / 2 ^ 32, 1
  for length = 0, MOST - 1 do -- This inverts the binomial distribution.
    left = left - ways * share ^ length * (1 - share) ^ (ATTRIBUTES - length)
    if left < 0 then return length end
    ways = ways * (ATTRIBUTES - length) / (length + 1)
  end
  return MOST
end

function biohel.condition(a, word)
  if is_nominal(a) then
    local values = word() % 2 ^ LEVELS -- Each value passes with a probability of one half.
    return values % ALL_VALUES == 0 and flip(values, word()) or values
  end
  local width = ONE / 4 + below(word(), ONE / 2)
  local low = below(word(), ONE - width + 1)
  return { low, low + width }
end

function biohel.mutated(a, condition, which, amount)
  if is_nominal(a) then return flip(condition, which) end
  local moved = condition[which % 2 + 1] + below(amount, ONE + 1) - ONE / 2
  return bounds(clamp(moved, ONE), condition[2 - which % 2])
end

function biohel.crossed(a, own, other, word)
  if not is_nominal(a) then
    return ({ other, bounds(own[1], other[2]), own })[below(word, 3) + 1]
  end
  local cut = 2 ^ below(word, LEVELS + 1)
  return own % cut + other - other % cut
end

local with_goals = { step = 1, goals = { {} } }
local LAST = LEVELS - 1

local function small_share(word, factors, count)
  local share = 1
  for k = 0, factors - 1 do
    share = share * bit.band(bit.rshift(word, 10 * k), 1023) / 1024
  end
  return math.floor(share * count)
end

function with_goals.length(word) return 1 + below(word, EXPRESSED) end

function with_goals.condition(a, word, used)
  for _ = 1, used and 3 or 0 do -- It starts a new block of four words.
    word()
  end
  local heads, second, third = word() % 2 == 1, word(), word()
  local value, other, cut = below(second, LEVELS), below(third, LAST), small_share(second, 2, LAST)
  if not is_nominal(a) then return heads and { cut + 1, LAST } or { 0, LAST - cut - 1 } end
  return heads and 2 ^ value or ALL_VALUES - 2 ^ (other + (other >= value and 1 or 0))
end

-- It gives nothing for a condition that lets everything pass.
function with_goals.mutated(a, condition, which, amount)
  if is_nominal(a) then
    return flip(condition, amount) ~= ALL_VALUES and flip(condition, amount) or nil
  end
  local side = bit.band(which, 8) > 0 and 1 or 2
  if condition[side] == ({ 0, LAST })[side] and bit.band(which, 48) > 0 then side = 3 - side end
  local step = (1 + small_share(amount, 3, math.floor(LEVELS / 2)))
    * (bit.band(which, 64) > 0 and 1 or -1)
  local moved = bounds(clamp(condition[side] + step, LAST), condition[3 - side])
  return moved[2] - moved[1] < LAST and moved or nil
end

local function first_rules(kind, size)
  local rules, class_word = {}, stream("seed_row", 0, 0)
  class_word() -- The first two words shuffle the rows, which these rules do not start from.
  class_word()
  for slot = 0, size - 1 do
    local rule, word = { class = below(class_word(), CLASSES) }, stream("start", 0, slot)
    for _ = 1, kind.length(word()) do
      local unlisted = attributes_of(rule, false)
      rule[unlisted[below(word(), #unlisted) + 1]] = true
    end
    for i, a in ipairs(attributes_of(rule, true)) do
      rule[a] = kind.condition(a, stream("condition", i - 1, slot))
    end
    rules[slot + 1] = rule
  end
  return rules
end

local function fitness(rule) return math.abs(#attributes_of(rule, true) - 3) end

-- Entry i of a numbered shuffle of 0 .. size - 1, as kernels/common/random.h defines it.
local function shuffled(shuffle_key, number, i, size)
  local bits = math.ceil(math.log(size, 2))
  shuffle_key = shuffle_key + number * draws.wide(0x9e3779b9, 0x7f4a7c15)
  shuffle_key = bit.bxor(shuffle_key, bit.rshift(shuffle_key, 31))
    * draws.wide(0xd6e8feb8, 0x6659fd93)
  repeat
    for shift = 32, 0, -16 do
      i = tonumber((i + bit.rshift(shuffle_key, shift)) * 0x2c1b3c6d % 2 ^ bits)
      i = bit.bxor(i, bit.rshift(i, math.ceil(bits / 2)))
    end
  until i < size
  return i
end

local function tournament(rules, generation, number)
  local words, winner = draw("tournament", 0, generation, 0), nil
  for turn = number * BREED.tournament, (number + 1) * BREED.tournament - 1 do
    local shuffle_key = draws.wide(words[1], words[2])
    local entrant =
      rules[shuffled(shuffle_key, math.floor(turn / #rules), turn % #rules, #rules) + 1]
    if not winner or fitness(entrant) < fitness(winner) then winner = entrant end
  end
  return winner
end

local function copy(rule) return table.move(rule, 0, ATTRIBUTES - 1, 0, { class = rule.class }) end

-- The children exchange what lies beyond the cut. One that would be too long is its parent's copy.
local function crossover(kind, parents, words)
  if not attributes_of(parents[1], true)[1] then parents = { parents[2], parents[1] } end
  local listed, children = attributes_of(parents[1], true), {}
  local cut = listed[below(words[2], #listed) + 1]
  for k, own in ipairs(parents) do
    local other, child = parents[3 - k], copy(own)
    if cut then
      table.move(other, cut + 1, ATTRIBUTES - 1, cut + 1, child)
      if own[cut] and other[cut] and not kind.goals then
        child[cut] = kind.crossed(cut, own[cut], other[cut], words[3])
      end
      if words[4] % 2 == 1 and not kind.goals then child.class = other.class end
    end
    children[k] = #attributes_of(child, true) <= MOST and child or copy(own)
  end
  return children
end

local function mutate(kind, rule, words)
  local listed = attributes_of(rule, true)
  local a = listed[below(words[2], #listed) + 1]
  if not (kind.goals and a) and happens(words[1], CLASS_CHANGE) then
    local other = below(words[2], CLASSES - 1)
    rule.class = other + (other >= rule.class and 1 or 0)
  elseif a then
    rule[a] = kind.mutated(a, rule[a], words[3], words[4])
  end
end

local function vary(kind, rule, generation, slot)
  local words = draw("child", 0, generation, slot)
  if happens(words[1], BREED.mutation) then
    mutate(kind, rule, draw("mutation", 0, generation, slot))
  end
  local listed = attributes_of(rule, true)
  if happens(words[2], BREED.generalize) and listed[1] then
    rule[listed[below(words[4], #listed) + 1]] = nil
  end
  local unlisted, word = attributes_of(rule, false), stream("specializing", generation, slot)
  if happens(words[3], BREED.specialize) and ATTRIBUTES - #unlisted < MOST then
    local a = unlisted[below(word(), #unlisted) + 1]
    rule[a] = kind.condition(a, word, true)
  end
  return rule
end

local function breed(kind, rules, generation)
  local children, pair_count = {}, math.ceil(#rules / 2)
  for pair = 0, pair_count - 1 do
    local slots, words = { pair, pair + pair_count }, draw("crossover", 0, generation, pair)
    local twins = {}
    for k, slot in ipairs(slots) do
      twins[k] = copy(tournament(rules, generation, slot))
    end
    if slots[2] < #rules and happens(words[1], BREED.crossover) then
      twins = crossover(kind, twins, words)
    end
    for k, slot in ipairs(slots) do
      children[slot + 1] = slot < #rules and vary(kind, twins[k], generation, slot) or nil
    end
  end
  return children
end

-- The best rule so far replaces the last of the worst, if it is better. Returns the new best.
local function apply_elitism(rules, elite)
  local best, worst = elite or rules[1], 1
  for i, rule in ipairs(rules) do
    best = fitness(rule) < fitness(best) and rule or best
    worst = fitness(rule) >= fitness(rules[worst]) and i or worst
  end
  if elite and fitness(elite) < fitness(rules[worst]) then rules[worst] = elite end
  return best
end

-- Rules are compared by their class, their length and the levels that each attribute lets pass.
local function describe(class, length, passes)
  local parts = { class, length }
  for a = 0, ATTRIBUTES - 1 do
    for level = 0, LAST do
      parts[#parts + 1] = (level == 0 and " " or "") .. (passes(a, level) and 1 or 0)
    end
  end
  return table.concat(parts)
end

local function describe_reference(kind, rule)
  return describe("c" .. rule.class, #attributes_of(rule, true), function(a, level)
    if not rule[a] then return true end
    if is_nominal(a) then return bit.band(rule[a], 2 ^ level) > 0 end
    return rule[a][1] <= level * kind.step and level * kind.step <= rule[a][2]
  end)
end

local function describe_product(rule, score)
  return describe(
    rule.class,
    score.conditions,
    function(a, level)
      return tables.matches(rule, { columns[a + 1], columns[ATTRIBUTES + 1] }, level + 1)
    end
  )
end

local GENERATIONS = 6

local function reference(kind, size)
  local rules, history, elite = first_rules(kind, size), {}, nil
  for generation = 0, GENERATIONS do
    rules = generation > 0 and breed(kind, rules, generation) or rules
    elite, history[generation] = apply_elitism(rules, elite), {}
    for i, rule in ipairs(rules) do
      history[generation][i] = describe_reference(kind, rule)
    end
  end
  return history
end

local data = require("gpuea.data").from_columns(columns)

local function product(kind, size, device)
  local population = ea.rule_population(ea.upload(data, { device = device, strata = 1 }), {
    size = size,
    seed = SEED,
    goals = kind.goals,
    seeding = "none",
    expressed = EXPRESSED,
    max_conditions = MOST,
    value_probability = 0.5,
    fitness = function(score) return math.abs(score.conditions - 3) end,
  })
  local history = {}
  for generation = 0, GENERATIONS do
    if generation > 0 then
      population:breed(BREED)
      population:evaluate()
    end
    local rules, scores = population:rules()
    history[generation] = {}
    for i, rule in ipairs(rules) do
      history[generation][i] = describe_product(rule, scores[i])
    end
  end
  return history
end

for _, kind in ipairs({ biohel, with_goals }) do
  for _, size in ipairs({ 6, 71 }) do
    local want = reference(kind, size)
    for _, device in ipairs(tap.devices()) do
      local name = ("%d rules%s, %s"):format(
        size,
        kind.goals and " with goals" or "",
        tap.label(device)
      )
      tap.is(product(kind, size, device), want, name)
    end
  end
end
tap.done()
