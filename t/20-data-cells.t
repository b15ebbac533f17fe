#!/usr/bin/env t/run
-- A cell keeps its identity: codes, dates, booleans and accents, in training and afterwards.
local core = require("gpuea.core")
local dates = require("gpuea.data.dates")
local ffi = require("ffi")
local output = require("gpuea.base.output")
local tap = require("tap")

math.randomseed(3)
local said
rawset(output, "notice", function(message) said = said .. message .. "\n" end)

local function file_of(cells, name)
  said = ""
  local lines = { (name or "x") .. ",other,y" }
  for r, cell in ipairs(cells) do
    lines[r + 1] = ("%s,0,%s"):format(cell, r % 2 == 1 and "p" or "q")
  end
  return tap.write("data", table.concat(lines, "\n"))
end
local function load(cells, options) return ea.load(file_of(cells), options) end
local function cells_of(data)
  return core.column_cells(require("gpuea.data").handle(data, "test"), 1)
end
local function after(count, cell, ...)
  local cells = {}
  for r = 1, count do
    cells[r] = cell
  end
  return table.move({ ... }, 1, select("#", ...), count + 1, cells)
end

-- Codes

for _, case in ipairs({
  { "leading zeros", "038", "38", "7" },
  { "leading zeros", "038.9", "38.9", "-07" },
  { "leading zeros", '"00"', "0", "1" },
  { "more digits", "730000000000000001", "730000000000000002", "5" },
  { "more digits", "9007199254740993", "9007199254740992", "5" },
}) do
  local data = load({ unpack(case, 2) })
  tap.is(#(data.attributes[1].values or {}), 3, case[2] .. " stays apart from " .. case[3])
  tap.ok(said:find('"x" has ' .. case[1] .. ".* is read as text"), "with a notice", said)
end
tap.is(
  load(after(90000, "38", "038")).attributes[1].values,
  { "038", "38" },
  "a code in the last row"
)
tap.is(
  cells_of(load({ "01", "12", "-", "02.5" })),
  { 1, 12, false, 2.5 },
  "padded numbers that all differ"
)
tap.has(said, '"x" has leading zeros, and is read as numbers')
tap.is(cells_of(load({ "038", "38" }, { numeric = { "x" } })), { 38, 38 }, "--numeric decides")
tap.is(said, "", "and silences")
tap.is(cells_of(load({ "0.5", "0", "1e20", "0.50" })), { 0.5, 0, 1e20, 0.5 }, "these are no codes")
tap.is(said, "", "and get no notice")

local amounts = { "00" }
for amount = 0, 40 do
  amounts[#amounts + 1] = amount
end
tap.is(load(amounts).attributes[1], { name = "x" }, "one padded cell among many quantities")

-- Dates

local wrong = {}
for _ = 1, 3000 do
  local seconds = math.random(-30000000000, 250000000000)
  local zone = math.random(-12, 12) * 30
  local sign, hours, minutes = zone < 0 and "-" or "+", math.abs(zone) / 60, math.abs(zone) % 60
  local written = os.date("!%Y-%m-%d %H:%M:%S", seconds + 60 * zone)
    .. ("%s%02d:%02d"):format(sign, hours, minutes)
  if
    dates.parse(written) ~= seconds or dates.parse(dates.text(seconds + 0.25)) ~= seconds + 0.25
  then
    wrong[#wrong + 1] = written
  end
end
tap.is(wrong, {}, "dates agree with the C library's calendar")
for written in
  (
    "2023-02-29;1900-02-29;2024-13-01;2024-04-31;0000-01-01;2024-1-1;"
    .. "2024-01-01T;2024-01-01T24:00;2024-01-01 10;2024-01-01T10:00:00.;2024-01-01T10:00+1;2024-01-01x"
  ):gmatch("[^;]+")
do
  tap.is(dates.parse(written), nil, written .. " is no date")
end

local DAYS = { "1970-01-02", "", "1970-01-01T00:01Z", "-", '"1970-01-01 01:00:00.5+01"' }
local dated = load(DAYS)
tap.is(
  { dated.attributes[1], cells_of(dated), said },
  { { name = "x", date = true }, { 86400, false, 60, false, 0.5 }, "" },
  "a column of dates"
)
tap.is(load(DAYS, { numeric = { "x" } }).attributes[1].date, true, "--numeric keeps them dates")
tap.is(#load(DAYS, { nominal = { "x" } }).attributes[1].values, 4, "--nominal makes them text")
tap.is(load(after(2000, "", "2024-01-01")).attributes[1].date, true, "dates after many empty cells")
tap.is(
  load(after(2000, "2024-01-01", "soon")).attributes[1].values,
  { "2024-01-01", "soon" },
  "a late word makes them text"
)
tap.is(
  cells_of(load({ "1970-01-02", "1/2/2024" }, { like = dated })),
  { 86400, false },
  "a test file with another form"
)
tap.has(said, '"x" has 1 date that ISO 8601 does not cover')
local arff =
  '@attribute a date\n@attribute b date "yyyy"\n@attribute y {p}\n@data\n2024-01-01T10:00:00,2024,p\n'
tap.is(
  ea.load(tap.write("arff", arff)).attributes,
  { { name = "a", date = true } },
  "ARFF's dates, if they are ISO"
)

local model_path = tap.folder .. "/model.json"
ea.model({ { x = { min = 60, max = 86400 }, class = "p" }, default = "q" }, dated):save(model_path)
tap.has(tap.read(model_path), '"max": "1970-01-02", "min": "1970-01-01T00:01:00"')
tap.has(tap.read(model_path), '"version": 3')
local model = ea.load_model(model_path)
tap.has(model, "if 1970-01-01T00:01:00 <= x <= 1970-01-02 then p")
tap.is(model:predict(file_of(DAYS)), { "p", "q", "p", "q", "q" }, "a file of dates to predict")
tap.is(model:predict({ { x = "1970-01-01 12:00" }, { x = 59 } }), { "p", "q" }, "and records")

tap.raises("data:3: x: expected a date such as", model.predict, model, file_of({ "", "1/2/2024" }))
local as_text = ea.load_model(tap.write("rules.txt", model:export("biohel")))
tap.is(
  as_text:predict(file_of(DAYS)),
  { "p", "q", "p", "q", "q" },
  "dates in the original's rule text"
)

-- Thresholds

for _, case in ipairs({
  { 0.6, 0.7, 0.65 },
  { 1.2, 1.1, 1.15 },
  { 39, 40, 40 },
  { 40, 39, 39 },
  { 37, 48, 40 },
  { -0.5, 0.3, 0 },
  { 1.0000000001, 1.0000000003, 1.0000000002 },
  { "2023-11-20", "2024-01-05", "2024-01-01" },
  { "2024-01-20", "2024-02-03", "2024-02-01" },
  { "2024-01-21", "2024-01-20", "2024-01-20" },
  { "2024-01-20T09:10:11", "2024-01-20T10:20:21", "2024-01-20T10:00" },
}) do
  local date = type(case[1]) == "string"
  local read = date and dates.parse or tonumber
  tap.is(
    core.threshold(read(case[1]), read(case[2]), date),
    read(case[3]),
    ("between %s and %s"):format(unpack(case))
  )
end
local function single(x) return tonumber(ffi.new("float", x)) end
wrong = {}
for trial = 1, 20000 do
  local a = (math.random() - 0.5) * 10 ^ math.random(-12, 12)
  local b = a + (math.random() - 0.5) * math.abs(a) * 10 ^ math.random(-9, 1)
  if trial % 3 == 0 then
    a, b = math.floor(a), math.floor(b)
  end
  local sign, bound = a < b and 1 or -1, a ~= b and core.threshold(a, b)
  local function parts(round)
    return sign * round(a) < sign * bound and sign * bound <= sign * round(b)
  end
  local sound = not bound
    or parts(tonumber)
      and (single(a) == single(b) or parts(single))
      and (trial % 3 > 0 or bound % 1 == 0)
  if not sound then wrong[#wrong + 1] = { a, b, bound } end
end
tap.is(wrong, {}, "a threshold parts its neighbours in both precisions, and is whole if they are")

-- Booleans and accents

local COMPOSED, DECOMPOSED = "Z\u{fc}rich", "Zu\u{308}rich"
for _, case in ipairs({
  { { "True", "t", "1", "f", "0", "False" }, { "False", "True" } },
  { { "Yes", "yes", "no" }, { "Yes", "no" } },
  { { DECOMPOSED, COMPOSED, "Bern" }, { "Bern", COMPOSED } },
  { { DECOMPOSED, "Bern" }, { "Bern", DECOMPOSED } },
  { { "T", "t", "F", "f" }, { "F", "T", "f", "t" } },
  { { "n", "t", "y" }, { "n", "t", "y" } },
  { { "f", "n", "a" }, { "a", "f", "n" } },
}) do
  tap.is(load(case[1], { header = true }).attributes[1].values, case[2], table.concat(case[1], " "))
end

local function stored(value)
  local form = '{"format": "gpuea model", "version": 1, "target": "y", "classes": ["p", "q"], '
    .. '"attributes": [{"name": "x", "type": "nominal"}], "rules": ['
    .. '{"class": "p", "conditions": [{"attribute": "x", "values": ["%s"]}], "rows": [1, 0]},'
    .. '{"class": "q", "conditions": [], "rows": [0, 1]}]}'
  return ea.load_model(tap.write("stored.json", form:format(value)))
end
for _, case in ipairs({
  { "True", "t", "f" },
  { "True", "1", "0" },
  { "false", "No", "Yes" },
  { COMPOSED, DECOMPOSED, "Bern" },
  { DECOMPOSED, COMPOSED, "Bern" },
}) do
  local trained, later = load({ case[1], case[3] }, { header = true }), { case[2], case[3] }
  local name, old = case[2] .. " is " .. case[1], stored(case[1])
  tap.is(old:predict(file_of(later)), { "p", "q" }, name .. " to a stored model")
  tap.is(old:predict({ { x = case[2] }, { x = case[3] } }), { "p", "q" }, name .. " in records")
  if #case[3] > 1 then
    tap.is(
      cells_of(load(later, { like = trained })),
      { case[1], case[3] },
      name .. " in a test file"
    )
    local records = ea.data({ { x = case[2], other = 0, y = "p" } }, { like = trained })
    tap.is(cells_of(records), { case[1] }, name .. " in test records")
  end
end
tap.is(stored("n"):predict(file_of({ "n", "f", "a" })), { "p", "q", "q" }, "a letter may be a code")
tap.is(stored("no"):predict(file_of({ "no", "F", "M" })), { "p", "q", "q" }, "also beside a no")
stored("t"):predict(file_of({ "True", "False" }))
tap.has(said, '"x" has "True" where the training data has "t"', "so a stored t only gets a notice")
local flags = ea.model({ { x = { "t" }, class = "p" }, default = "q" }, load({ "t", "f" }))
flags:save(model_path)
tap.is(
  ea.load_model(model_path):predict(file_of({ "True", "False" })),
  { "p", "q" },
  "a new model knows"
)
tap.is(
  cells_of(load({ "True", "f" }, { like = load({ 0, 1 }) })),
  { 1, 0 },
  "booleans where training had 0 and 1"
)

tap.is(
  cells_of(ea.data({ { x = true, y = "p" } }, { like = load({ 0, 1 }) })),
  { 1 },
  "and in records"
)

local accented = ea.load(file_of({ 1, 2 }, COMPOSED))
local by_name = ea.model({ { [COMPOSED] = { max = 1 }, class = "p" }, default = "q" }, accented)
for how, rows in pairs({
  file = file_of({ 1, 2 }, DECOMPOSED),
  records = { { [DECOMPOSED] = 1 }, {} },
}) do
  tap.is(by_name:predict(rows), { "p", "q" }, "a column's name, decomposed: " .. how)
end

load({ "gold", "iron", "GOLD" })
tap.has(said, 'data:2: "x" has both "gold" and "GOLD", which are kept apart')
load({ "\u{c9}vry", "\u{e9}vry.", "Metz" })
tap.has(said, "which are kept apart", "beyond ASCII, and with a trailing dot")

-- Other columns

local empty = load({ "", "" })
tap.is(
  cells_of(load({ "fragile", 3 }, { like = empty })),
  { false, 3 },
  "a column that was empty takes anything"
)
tap.is(
  cells_of(ea.data({ { x = "fragile", y = "p" } }, { like = empty })),
  { false },
  "also in records"
)
for name, want in pairs({
  ["2020"] = '"2020"',
  ["-1e3"] = '"-1e3"',
  ["2024-01-01"] = '"2024-01-01"',
  ["2nd"] = "2nd",
}) do
  local data = ea.data({ { [name] = 1, y = "p" } }, { target = "y" })
  tap.is(
    ea.describe_rules({ { [name] = { min = 5 }, class = "p" } }, data)[1],
    ("if %s >= 5 then p"):format(want),
    "the name " .. name
  )
end
local both =
  ea.model({ { x = { min = 2 }, other = { max = 0 }, class = "p" }, default = "q" }, load({ 1, 2 }))
tap.is(
  both:predict(tap.write("gaps.csv", "x,other\n2,0\n,\n,0\n")),
  { "p", "q", "q" },
  "an empty row keeps its place"
)
tap.has(said, "every column that the model uses is missing in 1 row")
said = ""
ea.model({ { x = { min = 2, max = 1 }, class = "p" }, default = "q" }, load({ 1, 2 }))
  :save(model_path)
ea.load_model(model_path)
tap.has(said, "model.json: rule 1: x: min is above max")
tap.done()
