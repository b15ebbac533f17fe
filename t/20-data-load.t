#!/usr/bin/env t/run
-- Reading ARFF and CSV.
local core = require("gpuea.core")
local context = require("gpuea.base.context")
local tables = require("tables")
local tap = require("tap")

context.quiet = true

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
for _, list in ipairs({ "{a b} % one, two", "{'a' b}% it's, so", "{a,b} % one two" }) do
  local data = load("@attribute x " .. list .. "\n@attribute y {p}\n@data\na,p\nb,p\n")
  tap.is(data.attributes[1].values, { "a", "b" }, "the values " .. list)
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
tap.raises('the column "b" is missing', load, "a,y\n1,p\n", { like = train })
for name, case in pairs({
  ["a header only in the test file"] = { "1,p\n2,q\n", "a,y\n3,q\n", "column1" },
  ["a header only in training"] = { "a,y\n1,p\n2,q\n", "3,q\n", "a" },
  ["names retyped"] = { "debt ratio,y\n1,p\n2,q\n", "Y,Debt.Ratio\nq,3\n", "debt ratio" },
  ["names that are numbers"] = { "2020,y\n1,p\n2,q\n", "y,2020\nq,3\n", "2020", true },
  ["declared in one only"] = {
    "a,y\n1,p\n2,q\n",
    "@attribute a {3}\n@attribute y {q}\n@data\n3,q",
    "a",
  },
}) do
  tap.is(cells(load(case[2], { like = load(case[1], { header = case[4] }) }))[case[3]], { 3 }, name)
end
tap.raises("the training file had no header", load, "a,b,y\n1,2,p\n", { like = load("1,p\n") })
tap.is(
  load("a,b,y\n1,x,P.\n2,x,q\n", { like = train }).classes,
  { "p", "q" },
  "classes as in training"
)
tap.is(
  cells(load("a\ty\n1,200\tp\n", { like = load("a\ty\n1,5\tp\n") })).a,
  { 1.2 },
  "and the decimal mark"
)
tap.is(
  cells(load("a,y\n-9,p\n", { like = load("a,y\n1,p\n", { missing = { -9 } }) })).a,
  { false },
  "and missing values"
)
tap.raises('data:2: a: expected a finite number, got "x"', load, "a,b,y\nx,x,p\n", { like = train })
tap.raises("none of its classes", load, "a,b,y\n1,x,r\n", { like = train })

local HEAD = "@attribute a real\n@attribute y {p,q}\n@data\n"
for _, case in ipairs({
  { "", "the file is empty" },
  { "a,y\n", "there are no rows" },
  { "just\nwords\n", "found 1 column" },
  { "a,y\n1,p\0\n", "data:2: expected text, but found a NUL" },
  { "a,a,y\n", 'data:1: columns 1 and 2 are both named "a"' },
  { "a,y\n1,\n", 'no row has a value for the target "y"' },
  { "a,b,y\n1,2,p\n\n1,q\n", "data:4: expected 3 values, got 2" },
  { "a,y\n1,p\n1,q,r\n", "data:3: expected 2 values, got more" },
  { 'a,y\n1,p\n2,"q\n3,p\n', "data:3: a quote opens here and never closes" },
  { 'a,y\n1,"p"x\n', "data:2: unexpected text after the quoted value" },
  { "a,y\n" .. ("1,p\n"):rep(30) .. "1O,q\n", 'data:32: a: expected a finite number, got "1O"' },
  { "a,y\n1,0.5\n2,1.5\n3,2\n", "looks like a quantity" },
  { HEAD .. "inf,p\n", 'data:4: a: expected a finite number, got "inf"' },
  { HEAD .. "1e999,p\n", 'got "1e999"' },
  { HEAD .. "1,p\n1,r\n", 'data:5: y: "r" is not among the values declared on line 2' },
  { HEAD .. "1\n", "data:4: expected 2 values, got 1" },
  { HEAD .. "{2 1}\n", "data:4: expected an attribute's index from 0 to 1" },
  { HEAD .. "{1 p, 0 1}\n", "data:4: the index 0 is out of order" },
  { HEAD .. "{0}\n", "data:4: the index 0 has no value" },
  { HEAD .. "{0 1\n", 'data:4: expected "}"' },
  { HEAD .. "1,p,{-1}\n", "data:4: expected a weight of at least 0" },
  { HEAD .. "1,p,{0}\n", "every row weighs 0" },
  { "@attribute a relational\n", "data:1: a relational attribute" },
  { "@attribute a real\n@outputs b\n", 'data:2: no attribute is named "b"' },
  { "a,b,y\n1,2,3,p\n1,5,6,q\n", "data:1: this line has 3 values, but the rows below have 4" },
  { "a b y\n1 2 p\n3 q \n4 5 p\n", "data:3: expected 3 values, got 2" },
  { "a\ty\n1,200\tp\n", 'data:2: the comma in "1,200" may be a decimal mark' },
  { "a,y\n\195\169,p\n\233,q\n", "data:3: this line is not UTF-8" },
  { "a,y\n\233\129,q\n", "data:2: this line is not Windows-1252" },
  { "PK\3\4\0\0", "save the sheet as CSV" },
  { "@attribute a real\n@attribute y {p,q\n", 'data:2: expected "," or "}"' },
  { "@attribute a complex\n", "data:1: expected numeric, real" },
  { "@relation r\n@attribute a real\n", "ends before its @data line" },
  {
    "@attribute a date\n@attribute y {p}\n@data\n2020,p\n",
    'no attribute beside the target; set aside "a" (dates)',
  },
}) do
  tap.raises(case[2], load, case[1])
end
tap.raises("nowhere.csv: No such file", ea.load, "nowhere.csv")
tap.raises("Is a directory", ea.load, "t")
tap.raises("cut short", load, tap.read(tap.folder .. "/packed"):sub(1, -12))
tap.raises('target: none of its 3 columns is "z"', load, CSV, { target = "z" })
tap.is(load(CSV, { target = "The_Colour" }).target, "the colour", "a name retyped")
tap.raises("(did you mean the colour?)", load, CSV, { ignore = { "the_color" } })

local sparse = load(
  [[
@attribute y {p, q}
@attribute n numeric
@attribute c {'\u00e9\040x', b}
@data
{}
{0 q, 1 -2.5, 2 b}, {0.5}
{1 ?} {3}
q, 4, b {2}
?, 1, b, {7}
p, 5, ?
]],
  { target = 1 }
)
tap.is(cells(sparse), {
  y = { "p", "q", "p", "q", "p" },
  n = { 0, -2.5, false, 4, 5 },
  c = { "é x", "b", "é x", "b", false },
}, "sparse rows among dense ones")
tap.is(
  { sparse.class_totals, sparse.declared_classes },
  { { p = 5, q = 2.5 }, { "p", "q" } },
  "their weights"
)
tap.is(load(HEAD .. "{0 1},{1}\n").weights, nil, "weights of 1 are none")

local keel = "@relation r\n@attribute y{p,q}\n@attribute a real[0,1]\n@attribute b integer [0, 9]\n"
  .. "@inputs a\n@outputs y\n@data\np, <null>, 1\nq, 0.5, 2\n"
tap.is(cells(load(keel)), { a = { false, 0.5 }, y = { "p", "q" } }, "KEEL's inputs and output")

for content, want in pairs({
  ['a,y\n"1,234.5",p\n"12,000",q\n'] = { 1234.5, 12000 },
  ["a;y\n1.234,5;p\n12.000;q\n"] = { 1234.5, 12000 },
  ["a;y\n1\u{a0}234,5;p\n1,25e2;q\n"] = { 1234.5, 125 },
  ['a,y\n"0,5",p\n7,q\n'] = { 0.5, 7 },
  ["a;y\n1,200;p\n0,12345678901234567890;q\n"] = { 1.2, 0.12345678901234567890 },
  ["a,y\n-,p\nNone,p\n#N/A,q\n2,q\n"] = { false, false, false, 2 },
  ['a,y\n"NA",p\nNA,p\nnone,q\nNULL,q\nx,q\n'] = { "NA", false, "none", false, "x" },
}) do
  tap.is(cells(load(content)).a, want, content)
end
tap.is(
  cells(load("a;y\n" .. ("1;p\n"):rep(3000) .. "2,5;q\n")).a[3001],
  2.5,
  "a late decimal comma"
)
tap.is(
  cells(load("a,y\nNA,p\nx,q\nEU,q\n", { missing = { "x" } })).a,
  { "NA", false, "EU" },
  "--missing"
)
tap.is(load("a,y\n1,1.0\n2,0\n3,1\n").classes, { "0", "1" }, "1.0 is the class 1")
tap.is(load("1,2\n3,4\n", { header = true }).target, "2", "--header")
tap.is(load("a,y\nb,p\n", { header = false }).rows, 2, "--no-header")
tap.is(load("k,v\na,y\n1,p\n", { skip = 1 }).target, "y", "--skip")
tap.is(load("a:b,c:y\n1:2,3:p\n", { delimiter = ":" }).attributes[2].name, "b,c", "--delimiter")
tap.is(cells(load("a,y\n\232,p\n", { encoding = "Windows-1250" })).a, { "č" }, "--encoding")

local ROWS = ("3,4,p\n5,6,p\n7,8,q\n"):rep(5)
for content, want in pairs({
  ["'x cm',y\n'a, b\\'s',p\n'90s,q\n'90s,q\n"] = { "x cm", "y" },
  ["5,12 26,5 p\n4,9 30,0 q\n"] = { "column1", "column2", "column3" },
  ["400.5,401.0,class\n" .. ROWS] = { "400.5", "401.0", "class" },
  ["a y\nfoo 1.5 p\nbar 2.5 q\nbaz 2 q\n"] = { "a", "y" },
  ['"","X","a","y"\n"1",1,5,"p"\n"2",2,7,"q"\n"3",3,5,"p"\n'] = { "a", "y" },
  ["a,b,y,\n1,2,p,see note\n" .. ROWS:gsub("\n", ",\n"):rep(2)] = { "a", "b", "y" },
}) do
  local loaded, names = load(content), {}
  for a, attribute in ipairs(loaded.attributes) do
    names[a] = attribute.name
  end
  names[#names + 1] = loaded.target
  tap.is(names, want, content:sub(1, 30))
end
tap.is(cells(load("a,n,y\n'b, c\\'s',1,p\n'90s,2,q\n")).a, { "b, c's", "'90s" }, "single quotes")
tap.raises("repeats the header", load, "a,b,y\n" .. ROWS:rep(2) .. "a,b,y\n" .. ROWS)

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
  context.threads = threads
  tap.is(cells(load(big, { nominal = { 2 } })), want, "a large file on " .. threads .. " threads")
  tap.raises(("data:%d: expected 5 values"):format(30002 + 4285), load, big .. "1,2\n")
end

-- Values are looked up by their first eight bytes, and a file of megabytes is read in pieces.
local alike, lines = {}, { "a,y" }
for row = 1, 200000 do
  alike[row] = ("abcdefghijklmnopqrstuvwxy"):sub(1, row % 26) .. ({ "z", "é", "z z" })[row % 3 + 1]
  lines[row + 1] = alike[row] .. ",p"
end
for _, threads in ipairs({ 1, 3 }) do
  context.threads = threads
  tap.is(cells(load(table.concat(lines, "\n"))).a, alike, "values that begin alike")
end

tap.is(
  cells(load('a,b,c,y\nx,p,p,p\n",",p,p,p\n,,p,p\nx,p,p,p\n')).a,
  { "x", ",", false, "x" },
  "two empty cells are not the value that is a comma"
)

-- Runs of single digits are read four at a time.
local SHORT =
  { "0", "9", "0", "1", "7", "0", "-3", "-0", "-0.0", "10", "2.", "-.5", "+4", "1e1", "" }
local runs, rows = {}, { "a,b,c,d,e,f,g,h,i,j,k,y" }
for row = 1, 3000 do
  local line = {}
  for c, name in ipairs({ "a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k" }) do
    line[c] = SHORT[math.random(row % 2 == 0 and 6 or #SHORT)]
    runs[name] = runs[name] or {}
    runs[name][row] = line[c] ~= "" and tonumber(line[c]) + 0
  end
  rows[row + 1] = table.concat(line, ",") .. ",p"
end
local got = cells(load(table.concat(rows, "\n"), { ignore = { "f" } }))
got.y, runs.f = nil, nil
tap.is(got, runs, "short numbers")
tap.raises(
  'data:3: b: expected a finite number, got ":"',
  load,
  "a,b,c,d,y\n1,1,1,1,p\n1,:,1,1,p\n",
  { numeric = { "b" } }
)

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
