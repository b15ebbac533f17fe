#!/usr/bin/env t/run
-- Reading ARFF and CSV.
local core = require("gpuea.core")
local session = require("gpuea.session")
local tables = require("tables")
local tap = require("tap")

session.quiet = true

local function cells(data)
  local columns = {}
  for c = 1, #data.attributes + 1 do
    local name = data.attributes[c] and data.attributes[c].name or data.target
    columns[name] = core.column_cells(require("gpuea.data").handle(data, "test"), c)
  end
  return columns
end
local function load(content, options) return ea.load(tap.write("data", content), options) end

local WANT = {
  size = { 1.5, -2, false },
  ["the colour"] = { "dark, red", false, "it's" },
  y = { "b", "a", "b" },
}
local ARFF = [[
% a comment
@RELATION things
@Attribute size REAL % another
@attribute 'the colour' { unused, "dark, red" ,'it\'s' }

@attribute y{b,a}
@data
1.5, 'dark, red', b
% between rows
-2 ,?,a % after a row

?,"it's",'b']]
local CSV = 'size,the colour,y\n1.5,"dark, red",b\n-2e0,,a\nNA,it\'s,b\n'
for name, content in pairs({
  ["ARFF with no final newline"] = ARFF,
  ["ARFF with CRLF"] = ARFF:gsub("\n", "\r\n"),
  CSV = CSV,
  ["CSV with a BOM, CRLF and empty lines"] = "\239\187\191" .. CSV:gsub("\n", "\r\n\r\n"),
  ["CSV with CR"] = CSV:gsub("\n", "\r"),
  ["CSV with blanks and quoted numbers"] = '"size" , the colour, y\n'
    .. '"1.5", "dark, red" , b\n -2,?,a \nnan,it\'s,b',
  semicolons = "size;the colour;y\n1.5;dark, red;b\n-2;;a\n;it's;b\n",
  tabs = "size\tthe colour\ty\n1.5\tdark, red\tb\n-2\t\ta\n\tit's\tb\n",
  ["an unlabelled row"] = CSV .. "4,green,?\n",
}) do
  local data = load(content)
  tap.is(cells(data), WANT, name)
  tap.is(
    { data.classes, data.attributes[2].values },
    { { "a", "b" }, { "dark, red", "it's" } },
    "values in order"
  )
end
tap.shell("gzip -c " .. tap.write("plain", ARFF) .. " >" .. tap.folder .. "/packed")
tap.is(cells(ea.load(tap.folder .. "/packed")), WANT, "gzip")
tap.is(cells(load('a,y\n"x ""1""\nz",p\n')).a, { 'x "1"\nz' }, "quotes and a line break in a field")
tap.is(
  cells(load("1,x,p\n2,y,q\n")),
  { column1 = { 1, 2 }, column2 = { "x", "y" }, column3 = { "p", "q" } },
  "no header"
)
tap.is(cells(load("2020,x,y\n1,2,p\n"))["2020"], { 1 }, "a number among the names")
tap.is(
  cells(load(CSV, { target = 2, ignore = { "size" } })),
  { y = { "b", "b" }, ["the colour"] = { "dark, red", "it's" } },
  "target and ignore"
)
tap.is(load(CSV, { ignore = { "y" } }).target, "the colour", "the last column that is left")
tap.is(cells(load(CSV, { nominal = { 1 } })).size, { "1.5", "-2e0", false }, "nominal")

local train = load("a,b,y\n1,x,p\n2,7,q\n")
tap.is(
  cells(load("y,extra,b,a\nq,0,7,3\n", { like = train })),
  { a = { 3 }, b = { "7" }, y = { "q" } },
  "like"
)
tap.raises('"b" is missing (does the file lack a header?)', load, "a,y\n1,p\n", { like = train })
tap.raises("the training file has no header", load, "a,y\n1,p\n", { like = load("1,p\n") })
tap.raises('data:2: a: expected a finite number, got "x"', load, "a,b,y\nx,x,p\n", { like = train })
tap.raises("none of its classes", load, "a,b,y\n1,x,p.\n", { like = train })
tap.raises(
  'data:1: "a" is numeric in the training data',
  load,
  "@attribute a {u}\n@attribute b {x}\n@attribute y {p}\n@data\n",
  { like = train }
)

local HEAD = "@attribute a real\n@attribute y {p,q}\n@data\n"
for _, case in ipairs({
  { "", "the file is empty" },
  { "a,y\n", "there are no rows" },
  { "just words\nand more\n", "found 1 column" },
  { "a,y\n1,p\0\n", "NUL bytes" },
  { "a,a,y\n", 'data:1: columns 1 and 2 are both named "a" (does the file lack a header?)' },
  { "a,y,\n1,p,\n", 'no row has a value for the target "column3"' },
  { "a,b,y\n1,2,p\n\n1,q\n", "data:4: expected 3 values, got 2" },
  { "a,y\n1,p\n1,q,\n", "data:3: expected 2 values, got more" },
  { 'a,y\n1,p\n2,"q\n3,p\n', "data:3: a quote opens here and never closes" },
  { 'a,y\n1,"p"x\n', "data:2: unexpected text after the quoted value" },
  { "a,y\n" .. ("1,p\n"):rep(30) .. "1O,q\n", 'data:32: a: expected a finite number, got "1O"' },
  { "a,y\n1,0.5\n2,1.5\n3,2\n", "look like a quantity" },
  { HEAD .. "nan,p\n", 'data:4: a: expected a finite number, got "nan"' },
  { HEAD .. "1e999,p\n", 'got "1e999"' },
  { HEAD .. "1,p\n1,r\n", 'data:5: y: "r" is not among the values declared on line 2' },
  { HEAD .. "1\n", "data:4: expected 2 values, got 1" },
  { HEAD .. "{0 1}\n", "data:4: sparse rows" },
  { "@attribute a real\n@attribute y {p,q\n", 'data:2: expected "," or "}"' },
  { "@attribute a complex\n", "data:1: expected numeric, real" },
  { "@relation r\n@attribute a real\n", "ends before its @data line" },
  { "@attribute a string\n@attribute y {p}\n@data\nx,p\n", 'data:1: "a" holds strings' },
}) do
  tap.raises(case[2], load, case[1])
end
tap.raises("nowhere.csv: No such file", ea.load, "nowhere.csv")
tap.raises("Is a directory", ea.load, "t")
tap.raises("cut short", load, tap.read(tap.folder .. "/packed"):sub(1, -12))
tap.raises('target: none of its 3 columns is "z"', load, CSV, { target = "z" })
tap.raises('"SIZE" (did you mean size?)', load, CSV, { target = "SIZE" })
tap.raises("(did you mean the colour?)", load, CSV, { ignore = { "the_color" } })

math.randomseed(1)
local written, values = {}, {}
for i = 1, 20000 do
  local x = (math.random() - 0.5) * 10 ^ math.random(-30, 30)
  written[i] = ("%." .. math.random(0, 20) .. ({ "e", "f", "g" })[i % 3 + 1]):format(x)
  values[i] = tonumber(written[i]) + 0
end
tap.is(
  cells(load("a,y\n" .. table.concat(written, ",p\n") .. ",p\n")).a,
  values,
  "numbers are rounded correctly"
)

local _, columns = tables.random(30000, { "real?", "wide?", "few", "byte" }, 300)
for row = 1, 30000 do
  columns[3][row] = row > 20000 and "word" or tostring(columns[3][row]) -- past the first look
  columns[4][row] = row % 7 == 0 and '"two\n""lines"""' or "plain"
end
local big = tables.csv(columns)
for row = 7, 30000, 7 do
  columns[4][row] = 'two\n"lines"'
end
local want = {}
for _, column in ipairs(columns) do
  want[column.name], column.name, column.nominal = column, nil, nil
end
for _, threads in ipairs({ 1, 2, 7 }) do
  session.threads = threads
  tap.is(cells(load(big)), want, "a large file on " .. threads .. " threads")
  tap.raises(("data:%d: expected 5 values"):format(30002 + 4285), load, big .. "1,2\n")
end

-- Damaged files are read or refused, never fatal.
local refused = 0
for i = 1, 1500 do
  local content = i % 2 == 0 and ARFF or CSV
  for _ = 1, 3 do
    local at, junk = math.random(#content), math.random(14)
    content = content:sub(1, at - 1)
      .. ("\"'\\,\n{}%? \r;\t@"):sub(junk, junk)
      .. content:sub(at + math.random(0, 3))
  end
  local ok, problem = pcall(load, content)
  assert(ok or problem:find(tap.folder, 1, true), problem)
  refused = refused + (ok and 0 or 1)
end
tap.ok(refused > 100 and refused < 1500, "damaged files")
tap.done()
