#!/usr/bin/env t/run
-- Kernels whose individuals share cells give what a plain loop gives, and others stay parallel.
local optim = require("optim")
local program = require("gpuea.compute.program")
local tap = require("tap")

local list_of = tap.list_of

local COUNT = 3001

local notices = {}
require("gpuea.base.output").notice = function(message) notices[#notices + 1] = message end

local function tally(i, x, bin, count, sums, least, who)
  local sum, cell = 0, i % 4 + 1
  for j = 1, #x[i] do
    sum = sum + x[i][j]
    sums[bin[i]][j] = sums[bin[i]][j] / 2 + x[i][j]
  end
  count[cell] = count[cell] + 1
  if sum <= least[bin[i]] then
    least[bin[i]], who[bin[i]] = sum, i
  end
end

math.randomseed(1)
local function row()
  return list_of(33, function() return math.random(-9, 9) end)
end
local function zero() return 0 end
local given = { list_of(COUNT, row), list_of(COUNT, function() return math.random(4) end) }
given[3], given[4], given[5], given[6] =
  list_of(4, zero), list_of(4, row), list_of(4, zero), list_of(4, zero)
local kernel, results = ea.kernel(tally), {}
for k, device in ipairs({ ea.device("cpu", { threads = 4 }), tap.card() }) do
  local arrays = list_of(6, function(a) return ea.array({ values = given[a], device = device }) end)
  program.overrides = { team = 4 }
  kernel(unpack(arrays))
  program.overrides = {}
  results[k] = list_of(6, function(a) return arrays[a]:get() end)
end
for i = 1, COUNT do
  tally(i, unpack(given))
end
for _, got in ipairs(results) do
  optim.close(got, given, 0, "counts, sums and minima in shared cells")
end
tap.is(#notices, 1, "one notice")
tap.has(notices[1], "races.t:18: several individuals may update the same cell")
tap.has(notices[1], "scatter")

local list = ea.array({ rows = 10, device = "cpu" })
local a, x = ea.array({ like = list, rows = 100 }), ea.array({ like = list, columns = 10 })
local function verdict(body, options)
  local f = assert(load("local n = 4 return function(i, p, a, x, k) " .. body .. " end"))()
  local compiler, parameters =
    require("gpuea.compute.compiler"), {
      { position = 1, type = "integer", rows = 10 },
      { position = 2, type = "fp64", rows = 100 },
      { position = 3, type = "fp64", rows = 10, columns = 10, pitch = 12, group = 0 },
      { position = 4, whole = true },
    }
  local compiled = assert(compiler.kernel(f, 10, parameters, { fp64 = true }))
  local source = ea.kernel(f, options):source(list, a, x, 3)
  return source:find("EA_IN_ORDER") and "in order" or compiled.data_race and "warned" or "parallel"
end
local function update(cell) return ("%s = %s + 1 "):format(cell, cell) end

for want, bodies in pairs({
  ["in order"] = {
    update("a[1]"),
    update("a[k]"),
    update("a[p[i]]"),
    update("a[i % 9 + 1]"),
    update("a[math.ceil(i / 2)]"),
    update("a[i * k]"),
    update("a[i - i + 1]"),
    update("x[p[i]][2]"),
    update("a[i]") .. update("a[i + 9]"),
    update("a[i]") .. update("a[i + k]"),
    update("a[i]") .. update("a[11 - i]"),
    "local c = math.random(9)" .. update("a[c]"),
    "for j = 0, n do " .. update("a[i * n + j]") .. " end",
    "for j = 0, k do " .. update("a[i * k + j]") .. " end",
    "for j = 1, k + 1 do " .. update("a[i * k + j]") .. " end",
    "for j = 1, k do " .. update("a[p[i] * k + j]") .. " end",
    "for j = 1, k do " .. update("a[i * k + j]") .. update("a[i * k + j - 1]") .. " end",
    "for j = 1, k do " .. update("a[i * k + j]") .. update("a[(i + 1) * k + j]") .. " end",
    "for j = i, 100, 9 do " .. update("a[j]") .. " end",
    "for j = 1, 10 do " .. update("x[1][j]") .. " end",
    "if i > 1 then " .. update("a[1]") .. " end",
    "if i ~= 1 then " .. update("a[1]") .. " end",
    "if i == p[i] then " .. update("a[1]") .. " end",
    "local c = i if k > 1 and a[c] > 0 then c = c + 1 end " .. update("a[c]"),
    "if p[i] > a[1] then a[1] = p[i] end",
    "local c = a[1] + 1 a[1] = c x[c][1] = i",
    "x[i], x[p[i]] = x[p[i]], x[i]",
    "local r = {} for j = 1, 10 do r[j] = i end x[p[i]] = r",
    "local r = i > 5 and x[i] or a " .. update("r[1]"),
  },
  warned = { "a[i] = a[1]", "a[i + 1] = a[i]", "if i == 1 then a[1] = 2 end x[i][1] = a[1]" },
  parallel = {
    "if p[i] > 0 then a[1] = 1 end",
    "a[p[i]] = i",
    "local r = {} for j = 1, 10 do r[j] = i end x[11 - i] = r",
    update("a[2 * i]") .. update("a[2 * i - 1]"),
    update("a[i]") .. update("a[i + 10]"),
    update("a[i + k]"),
    update("a[11 - i]"),
    update("a[(i + k) % 10 + 1]"),
    update("x[p[i]][i]"),
    "a[i] = a[50]",
    "local c = 2 * i if k > 1 and a[c] > 0 then c = c - 1 end " .. update("a[c]"),
    "for j = 1, n do " .. update("a[(i - 1) * n + j]") .. " end",
    ("for j = 1, k do " .. update("a[(i - 1) * k + j]") .. " end "):rep(2),
    "for j = i, 100, 10 do " .. update("a[j]") .. " end",
    "if i == k then " .. update("a[1]") .. " end",
    "if i ~= 1 then return end " .. update("a[1]"),
  },
}) do
  for _, body in ipairs(bodies) do
    tap.is(verdict(body), want, want .. ": " .. body)
  end
end
tap.is(verdict(update("a[p[i]]"), { independent = true }), "parallel", "a promise is believed")
tap.done()
