#!/usr/bin/env t/run
-- AUC, log loss, R2, RMSE and permutation importance, against their definitions.
-- t/python/test_measures.py compares them with scikit-learn's.
local core = require("gpuea.core")
local measures = require("gpuea.model.measures")
local models = require("gpuea.model")
local permutation = require("gpuea.model.permutation")
local ranking = require("gpuea.model.ranking")
local ranks = require("ranks")
local tables = require("gpuea.base.tables")
local tap = require("tap")

-- The same text makes the rows and the models here and on several ranks.
local SETUP = [[
local core, tap = require("gpuea.core"), require("tap")
local function records_of(count, seed, label)
  local draws = core.uniform(seed, 0, 0, 4 * count)
  return tap.list_of(count, function(i)
    local x, z, idle, noise = unpack(draws, 4 * i - 3, 4 * i)
    return { x = x, z = z < 0.9 and math.floor(3 * z) or nil, idle = idle, y = label(x, z, noise) }
  end)
end
local function three(x, z, noise) return x + noise > 1.2 and "a" or z > noise and "b" or "c" end
local function number(x, z, noise) return 1e9 + 4 * x + math.floor(3 * z) + noise end
local LIST = { { x = { min = 0.7 }, class = "a" }, { z = { min = 1 }, class = "b" }, default = "c" }
local OTHER = { { z = { max = 0 }, class = "c" }, { x = { min = 0.4 }, class = "a" }, default = "b" }
local SUM = {
  base = { a = -1 },
  { weight = { a = 3 }, linear = { attribute = "x", centre = 0.4 } },
  { weight = { b = 1, c = -1 }, rule = { z = { min = 1 } } },
}
local NUMBERS = {
  base = 1e9 + 1,
  { weight = 4, linear = { attribute = "x" } },
  { weight = 1, rule = { z = { min = 1 } } },
  { weight = 1e-3, rule = { idle = { min = 0.5 } } },
}
]]
local records_of, three, number, LIST, OTHER, SUM, NUMBERS =
  assert(loadstring(SETUP .. "return records_of, three, number, LIST, OTHER, SUM, NUMBERS"))()

local function by_definition(model, records)
  local decided, outcomes = model:decide(records)
  local numbers, loss, aucs, labels = tables.positions(model.classes), 0, 0, {}
  local function score(i, class) return outcomes[decided[i]].scores[numbers[class] or 0] or 0 end
  for i, record in ipairs(records) do
    loss, labels[record.y] = loss - math.log(math.max(score(i, record.y), 2 ^ -52)), true
  end
  labels = tables.sorted_keys(labels)
  for _, class in ipairs(labels) do
    local wins, pairs = 0, 0
    for i, own in ipairs(records) do
      for j, other in ipairs(own.y == class and records or {}) do
        if other.y ~= class then
          local a, b = score(i, class), score(j, class)
          wins, pairs = wins + (a > b and 1 or a == b and 0.5 or 0), pairs + 1
        end
      end
    end
    aucs = aucs + wins / pairs
  end
  return aucs / #labels, loss / #records
end

local function in_pieces(model, source)
  local usual = measures.NUMBERS_AT_ONCE
  measures.NUMBERS_AT_ONCE = 230
  local quality = model:assess(source)
  measures.NUMBERS_AT_ONCE = usual
  return quality
end

local function halves(model, records, like)
  local function half(first, last)
    return model:assess(ea.data(table.move(records, first, last, 1, {}), { like = like }))
  end
  return half(1, 70) + half(71, #records)
end

local train = ea.data(records_of(300, 1, three), { target = "y" })
local fresh = records_of(200, 2, three)
fresh[1].y, fresh[2].y = "new", "new" -- which only the first half has
local test = ea.data(fresh, { like = train })
for _, rules in ipairs({ LIST, { LIST, OTHER }, SUM }) do
  local model = ea.model(rules, train)
  local quality, auc, loss = model:assess(test), by_definition(model, fresh)
  tap.near(quality.auc, auc, 1e-14, model.kind .. ": AUC, with ties and a class that it lacks")
  tap.near(quality.log_loss, loss, 1e-14, "log loss")
  tap.is(in_pieces(model, test), quality, "the same in pieces")
  local pooled = halves(model, fresh, train)
  tap.is({ pooled.auc, pooled.confusion }, { quality.auc, quality.confusion }, "two parts pool")
  tap.near(pooled.log_loss, loss, 1e-14, "and so does their loss")
end

local alone = ea.model(LIST, train):assess(ea.data({ { x = 0.9, y = "a" } }, { like = train }))
tap.is({ alone.auc, alone.log_loss > 0 }, { nil, true }, "rows of one class have no AUC")

local many = tap.list_of(1001, function(i) return { x = i, y = "c" .. i } end)
many = ea.data(many, { target = "y" })
local crowd = ea.model({ { default = "c1" }, { default = "c1" } }, many):assess(many)
tap.is({ crowd.auc, crowd.log_loss, crowd.accuracy }, { [3] = 1 / 1001 }, "nor do 1,001 classes")

-- Past its capacity, a ranking rounds the scores, which here crowd at both ends.
local draws = core.uniform(3, 0, 0, 40000)
local groups = tap.list_of(20000, function(i)
  local log_odds, own = 60 * draws[i] - 30, draws[i] + draws[20000 + i] > 1
  return { 1 / (1 + math.exp(-log_odds)), own and 1 or 0, own and 0 or 1 }
end)
local function ranked(first, last) return ranking.of(table.move(groups, first, last, 1, {}), 1000) end
local rounded = ranked(1, 20000)
tap.ok(#rounded / 24 < 2100, "a ranking's memory is bounded")
tap.near(ranking.auc(rounded), ranking.auc(ranking.of(groups, 2)), 1e-4, "its AUC hardly changes")
tap.ok(
  ranking.pool({ ranked(19001, 20000), ranked(1, 7000), ranked(7001, 19000) }, 1000) == rounded,
  "and it does not depend on how the rows were split"
)

-- Numbers

local amounts = records_of(3000, 4, number)
local numeric = ea.data(amounts, { target = "y", task = "regress" })
local regression = ea.model(NUMBERS, numeric)
local mean, squares, scatter = 0, 0, 0
for _, record in ipairs(amounts) do
  mean = mean + (record.y - 1e9) / #amounts
end
for i, predicted in ipairs(regression:predict(amounts)) do
  squares = squares + (amounts[i].y - predicted) ^ 2
  scatter = scatter + (amounts[i].y - 1e9 - mean) ^ 2
end
local fit = regression:assess(numeric)
tap.near(fit.r2, 1 - squares / scatter, 1e-12, "R2 of a target that is far from 0")
tap.near(fit.rmse, math.sqrt(squares / #amounts), 1e-12, "RMSE")
tap.is(in_pieces(regression, numeric), fit, "the same in pieces")
tap.near(halves(regression, amounts, numeric).r2, fit.r2, 1e-8, "two parts pool")
local level = ea.data({ { x = 1, y = 0.1 }, { x = 0, y = 0.1 } }, { like = numeric })
tap.is(regression:assess(level).r2, nil, "a constant target has no R2")
tap.raises('predicts numbers, but "y" was read as classes', regression.assess, regression, train)
tap.raises("only an assessment", function() return fit + alone end)
tap.raises("only an assessment", function() return alone + fit end)

-- Permutation importance

local function shuffled(model, source, seed)
  return permutation.shuffle(models.content(model, "test"), source, seed)
end

local shuffles = shuffled(regression, numeric, 1)
local importance = permutation.importance({ shuffles })
tap.is(tables.pluck(importance, "attribute"), { "x", "z", "idle" }, "the most important first")
-- Another row's x adds 16 * 2 / 12 to the mean squared error.
tap.near(importance[1].mean, math.sqrt(fit.rmse ^ 2 + 8 / 3) - fit.rmse, 0.04, "the rise in RMSE")
tap.ok(importance[1].std > 0 and importance[1].std < 0.05, "its spread", importance[1].std)
tap.near(importance[3].mean, 0, 1e-4, "an attribute that does not matter")
tap.is(shuffled(regression, numeric, 1), shuffles, "a seed repeats it")
tap.ok(tap.dump(shuffled(regression, numeric, 2)) ~= tap.dump(shuffles), "and another does not")
local flat = shuffled(ea.model({ base = 0 }, numeric), numeric, 1)
tap.near(
  permutation.importance({ shuffles, flat })[1].mean,
  importance[1].mean / 2,
  1e-12,
  "a fold whose model lacks the attribute counts as 0"
)

local two = { { x = 0.9, z = 0, y = "a" }, { x = 0.1, z = 0, y = "c" } }
local swapped = { { x = 0.1, z = 0, y = "a" }, { x = 0.9, z = 0, y = "c" } }
local list = ea.model(LIST, train)
tap.near(
  permutation.importance({ shuffled(list, ea.data(two, { like = train }), 1) })[1].mean,
  select(2, by_definition(list, swapped)) - select(2, by_definition(list, two)),
  1e-12,
  "the rise in log loss, where two rows can only swap"
)

if ranks.available() then
  ranks.alike("ranks that share the rows get the same digits", SETUP .. [[
    local content = require("gpuea.model").content
    local permutation = require("gpuea.model.permutation")
    local function loaded(label, task)
      local lines = { "x,z,idle,y" }
      for i, r in ipairs(records_of(6000, 5, label)) do
        lines[i + 1] = ("%s,%s,%s,%s"):format(r.x, r.z or "", r.idle, r.y)
      end
      local path = tap.write(ea.cluster.rank .. ".csv", table.concat(lines, "\n"))
      return ea.load(path, { task = task, share = true })
    end
    local classes, numbers = loaded(three, "classify"), loaded(number, "regress")
    for _, rules in ipairs({ LIST, { LIST, OTHER }, SUM, NUMBERS }) do
      local rows = rules == NUMBERS and numbers or classes
      local model = ea.model(rules, rows)
      say(model:assess(rows), permutation.shuffle(content(model, "test"), rows, 1))
    end]])
end
tap.done()
