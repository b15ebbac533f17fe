#!/usr/bin/env t/run
-- Narrow columns give back the very numbers that they got, and a mapped file reads as a copy does.
local ranks = require("ranks")
local tap = require("tap")

require("gpuea.base.context").quiet = true
local ffi = require("ffi")

local function single(x) return tonumber(ffi.new("float", x)) end

local function among(...)
  local choices = { ... }
  return function() return choices[math.random(#choices)] end
end

-- Between them, these meet each form of a segment and the limits of each.
local DRAWS = {
  constant = among(-2.5),
  odd_constant = among(math.pi),
  empty = among(false),
  constant_or_missing = among(3, false),
  widest_byte = among(-100, 154, false),
  past_a_byte = among(-100, 155),
  widest_pair = among(0, 655.34, false),
  past_a_pair = among(0, 655.35),
  widest_four = among(1, 2 ^ 32 - 1, false),
  past_four = among(0, 2 ^ 32 - 1),
  near_exact_limit = among(2 ^ 51 - 1, 2 ^ 51 - 2),
  past_exact_limit = among(2 ^ 53 - 1, 2 ^ 53 - 2),
  extremes = among(1.7976931348623157e308, -1.7976931348623157e308, 5e-324, 0),
  tiny = function() return tonumber(math.random(99) .. "e-22") end,
  rare_places = function(row) return row % 997 == 0 and 0.0625 or math.random(50) / 10 end,
  rare_double = function(row) return row % 4999 == 0 and 0.1 + 0.2 or math.random(50) / 10 end,
  growing = function(row) return row * row / 100 end,
  floats = function() return math.random() < 0.9 and single(math.random()) end,
  short_floats = function() return tonumber(("%.5g"):format(math.exp(30 * math.random()))) end,
  doubles = function() return math.random() < 0.9 and math.random() - 0.5 end,
}
local NAMES = require("gpuea.base.tables").sorted_keys(DRAWS)

local function differences(data, columns)
  local wrong = {}
  for _, column in ipairs(columns) do
    local got = data:column(column.name)
    for row = 1, math.max(#got, #column) do
      if got[row] ~= column[row] then wrong[column.name] = row end
    end
  end
  return wrong
end

local function csv_of(columns)
  local lines = { table.concat(NAMES, ",") .. ",word,y" }
  for row = 1, #columns[1] do
    lines[row + 1] = table.concat(
      tap.list_of(#columns, function(c)
        local cell = columns[c][row]
        return type(cell) == "number" and ("%.17g"):format(cell) or cell or ""
      end),
      ","
    )
  end
  return table.concat(lines, "\n")
end

math.randomseed(1)
for _, rows in ipairs({ 2, 4097, not os.getenv("GPUEA_QUICK") and 9000 or nil }) do
  local columns = {}
  for c, name in ipairs(NAMES) do
    columns[c] = tap.list_of(rows, DRAWS[name])
    columns[c].name = name
  end
  local words = tap.list_of(rows, function(row) return "w" .. math.random(math.ceil(row / 12)) end)
  local labels = tap.list_of(rows, function(row) return row % 2 == 0 and "a" or "b" end)
  words.name, words.nominal, labels.name = "word", true, "y"
  columns[#NAMES + 1], columns[#NAMES + 2] = words, labels
  tap.is(
    differences(require("gpuea.data").from_columns(columns), columns),
    {},
    rows .. " rows from Lua"
  )
  local path = tap.write("all.csv", csv_of(columns))
  local loaded = ea.load(path, { numeric = NAMES, nominal = { "word" } })
  tap.is(differences(loaded, columns), {}, "and from a file")
end

-- A file of over a MiB is mapped, unless an encoding is given.

local ROWS = 30000
local PADDING = ("."):rep(100)

local function file_of(cell, head, tail)
  local lines = tap.list_of(
    ROWS,
    function(row) return ("%d,%s,%s"):format(row % 300, cell(row), row % 3 == 0 and "a" or "b") end
  )
  return tap.write(
    "large.csv",
    (head or "") .. "x,w,y\n" .. table.concat(lines, "\n") .. (tail or "")
  )
end

local function plain(row) return "w" .. row % 7 .. PADDING end

local function late(cell)
  return function(row) return row == ROWS - 5 and cell or plain(row) end
end

local function broken(row) return '"' .. ("a line\n"):rep(15) .. row % 7 .. '"' end

local function content(path, encoding)
  local data = ea.load(path, { encoding = encoding, nominal = { "w" } })
  local cells = {}
  for _, name in ipairs({ "x", "w", "y" }) do
    cells[#cells + 1] = table.concat(data:column(name), "|")
  end
  return table.concat(cells), data.rows
end

local function fills_pages(row)
  return row < ROWS and plain(row)
    or ("."):rep(4096 - #tap.read(file_of(late(plain(ROWS - 5)))) % 4096) .. plain(row)
end

for _, case in ipairs({
  { "no end to the last line", plain },
  { "nor any room in the last page", fills_pages },
  { "a byte order mark", plain, "\239\187\191", "\n" },
  { "DOS's end of file", plain, "", "\n\26" },
  { "a CR at the very end", plain, "", "\r\n" },
  { "UTF-8 across stretches", function(row) return ("€"):rep(35) .. row % 7 end },
  { "a late quoted comma", late('"p,q"') },
  { "quoted line breaks", broken },
}) do
  local path = file_of(unpack(case, 2))
  local got, rows = content(path)
  tap.ok(rows == ROWS and got == content(path, "UTF-8"), case[1])
end
tap.has(content(file_of(late("caf\233"))), "café", "a late byte of Windows-1252")
tap.raises(ROWS - 4 .. ": expected text, but found a NUL", ea.load, file_of(late("a\0b")))
tap.raises(ROWS - 4 .. ": expected 3 values, got more", ea.load, file_of(late("p,q")))

if os.getenv("GPUEA_QUICK") or not ranks.available() then return tap.done() end
local SUMMARY = [[
local data = ea.load(%q, { share = true, nominal = { "w" } })
local text = table.concat(data:column("x"), "|") .. table.concat(data:column("w"), "|")
say(data.rows, data.class_rows, require("gpuea.core").checksum(text))
]]
for _, cell in ipairs({ late('"p,q"'), broken }) do
  local script = SUMMARY:format(file_of(cell))
  local want = ranks.script(1, script)
  tap.ok(want.status == 0, "one rank reads a file with quotes", want.err)
  tap.is(ranks.script(3, script).out, want.out, "and three share it")
end
local failed = ranks.script(3, SUMMARY:format(file_of(late("p,q"))))
tap.has(failed.err, ROWS - 4 .. ": expected 3 values", "a rank knows its lines' numbers")
tap.done()
