#!/usr/bin/env t/run
-- Whether a target holds classes or numbers, and the warning about a repeated identifier.
local core = require("gpuea.core")
local output = require("gpuea.base.output")
local ranks = require("ranks")
local tap = require("tap")

local notices
function output.notice(message) notices = notices .. message .. "\n" end

local function csv(header, rows, line)
  return tap.write("t.csv", header .. "\n" .. table.concat(tap.list_of(rows, line), "\n") .. "\n")
end

local function load(path, options)
  notices = ""
  return ea.load(path, options)
end

local function with_target(cell, rows)
  return csv("x,y", rows or 200, function(i) return i % 7 .. "," .. cell(i) end)
end

local function cycle(count, form)
  return function(i) return (form or "%d"):format(i % count) end
end

for _, case in ipairs({
  { "words", cycle(3, "c%d"), "classify" },
  { "0 and 1", cycle(2), "classify" },
  { "codes", cycle(40, "0%d"), "classify" },
  { "a few amounts", cycle(3, "%d months"), "classify" },
  { "ten whole numbers", cycle(10), "classify", "--task regress makes them a quantity" },
  { "eleven", cycle(11), "regress", "--task classify makes them classes" },
  { "many whole numbers", cycle(50), "regress" },
  { "fractions", cycle(3, "%d.5"), "regress" },
}) do
  local task = load(with_target(case[2]), { task = "auto" }).task
  tap.is({ task, notices:match("%-%-task[^\n]*") }, { case[3], case[4] }, "auto: " .. case[1])
end

local function exact(i) return 1e9 + i / 8 end
local numeric =
  load(with_target(function(i) return ("%.3f"):format(exact(i)) end), { task = "auto" })
tap.is(numeric:column("y"), tap.list_of(200, exact), "a numeric target keeps every digit")
tap.is(load(with_target(cycle(2)), { task = "regress" }).task, "regress", "the user may choose")
tap.is(#load(with_target(cycle(20), 40), { task = "classify" }).classes, 20, "also many classes")
tap.raises("rulesum learns numbers", load, with_target(cycle(20), 40))
local arff = "@relation r\n@attribute x real\n@attribute y {1.5,2.5}\n@data\n1,1.5\n2,2.5\n"
tap.is(load(tap.write("t.arff", arff), { task = "auto" }).task, "classify", "ARFF declares classes")
local records = tap.list_of(9, function(i) return { x = i, y = i / 4 } end)
tap.is(ea.data(records, { target = "y", task = "auto" }):column("y")[3], 0.75, "from records")

local function spoilt(row, cell, rows)
  return with_target(function(i) return i == row and cell or i / 8 end, rows)
end

tap.is(load(spoilt(5, "n/a"), { task = "auto" }).rows, 199, "a row with no number is skipped")
tap.has(notices, "skipped 1 row with no value for the target")
for _, task in ipairs({ "auto", "regress" }) do
  local function refuses(message, path) tap.raises(message, load, path, { task = task }) end
  refuses('t.csv:6: y: expected a finite number, got "high"', spoilt(5, "high"))
  refuses('t.csv:2901: y: expected a finite number, got "inf"', spoilt(2900, "inf", 3000))
  refuses('t.csv:2: y: expected a finite number, got "$1"', with_target(cycle(90, "$%d")))
  refuses('t.csv:2: the target "y" is constant: it is 0.5', with_target(cycle(1, "%d.5")))
end
tap.raises('is constant: it is "c0"', load, with_target(cycle(1, "c%d")), { task = "auto" })
tap.raises("t.csv:6: y: expected a finite number", load, spoilt(5, "high"), { like = numeric })

-- Eight rows for each of 40 subjects. The label is a subject's own, or else each row's.
local draws = core.uniform(1, 0, 0, 320)
local function visits(name, form, own, number)
  return csv(name .. ",pulse,y", 320, function(i)
    local subject = i % 40 + 1
    local draw = draws[own and subject or i]
    local label = number and ("%.3f"):format(draw) or draw < 0.5 and "ill" or "well"
    return ("%s,%d,%s"):format(form:format(subject), i * 37 % 61, label)
  end)
end

local function warns(path, options)
  load(path, options or { task = "auto" })
  return notices:match('"([%w_]+)" looks like an identifier that repeats, with about 8 rows')
end

tap.is(warns(visits("patient", "P%d")), "patient", "a subject, by its column's name")
tap.is(warns(visits("StoreID", "%d")), "StoreID", "also in numbers")
tap.is(warns(visits("tag", "T%d", true)), "tag", "a column that gives the class away")
tap.is(warns(visits("tag", "T%d", true, true)), "tag", "or the number")
tap.is(warns(visits("town", "T%d")), nil, "an ordinary category gets no warning")
tap.is(warns(visits("age", "%d", true)), nil, "nor a quantity")
tap.is(warns(visits("patient_age", "%d")), nil, "nor a subject's property")
for _, options in ipairs({ { group = "patient" }, { ignore = { "patient" } } }) do
  tap.is(warns(visits("patient", "P%d", true), options), nil, "nor with " .. next(options))
end

local listed = tap.shell(("ls %s/suite/*/*-train.csv.gz"):format(tap.shared))
if listed.status == 0 and not os.getenv("GPUEA_QUICK") then
  local alarms = {}
  for path in listed.out:gmatch("[^\n]+") do
    load(path, { task = "auto" }):free()
    alarms[#alarms + 1] = notices:match("[^\n]*identifier that repeats")
  end
  tap.is(alarms, {}, "no false alarm on the public tables")
else
  tap.skip("the public tables")
end

if ranks.available() then -- so few numbers are read twice, and the rarest is in the last share
  local path = with_target(function(i) return i > 2990 and 2.5 or i % 3 end, 3000)
  local source = 'local d = ea.load(%q, { task = "auto", share = true }) say(d.task, d:column("y"))'
  tap.is(ranks.script(2, source:format(path)), ranks.script(1, source:format(path)), "on 2 ranks")
  tap.has(ranks.script(1, source:format(path)).out, '"regress"')
end

tap.done()
