#!/usr/bin/env t/run
-- Notices about data files that may not be read as they were meant.
local output = require("gpuea.base.output")
local tap = require("tap")

local said
rawset(output, "notice", function(message) said = said .. message .. "\n" end)

local function load(content, options)
  said = ""
  return ea.load(tap.write("data", content), options)
end
local function notices(content, options)
  load(content, options)
  return said
end

local ARFF = "@attribute a {1,2,x}\n@attribute y {y,n,nan}\n@data\n1,y\n2,n\nx,nan\n"
local IDS = "a,y,id\n1,p,r1\n2,p,r2\n3,q,r3\n4,q,r4\n"
for _, case in ipairs({
  { "a;y\n0,5;p\n1,5;q\n", "assumed decimal commas (--decimal)" },
  { 'a,y\n"1,200",p\n900,q\n', "commas that group digits" },
  { "Sales\n\na,y\n1,p\n2,q\n", "a table that starts on line 3 (--skip)" },
  {
    "a,y\n1,p\n\nabout 5,p\n3,q\n2,q\n",
    'data:4: "a" looks numeric, but is not read as numbers because of values such as "about 5"',
  },
  { "a,y\n2.5 GB,p\n30 MB,q\nnone,p\n", 'such as "2.5 GB": take the units or marks out' },
  { "a,y\n70kg,p\n82kg,q\n", 'such as "70kg": take the units' },
  { "a,b,c,y\n5%,€3,1 200,p\n", "(likewise 2 more columns)" },
  { "red,big,yes\nblue,small,no\nred,small,yes\n", "assumed no header" },
  { "red,big\nblue,small\n", "assumed a header, though" },
  { "a,y\n1,Yes\n1,\n2,yes\n", 'data:4: the class "yes" differs from "Yes" on line 2' },
  { "a,y\n1,no.\n2,no\n", 'data:3: the class "no" differs from "no." on line 2' },
  { "a,y\n1,a b\n2,a  b\n", 'data:3: the class "a  b" differs' },
  { "a,y\n" .. ("1,0\n2,NaN\n3,1\n"):rep(5), "skipped 5 rows with no class" },
  { "a;y\n1.536;p\n318;q\n", "assumed that 1.234 is a fraction" },
  { 'a,y\n",p\n2,q\n",p\n3,q\n', "data:2: a value in quotes starts here" },
  { IDS, 'the target "id" has 4 classes in 4 rows' },
}) do
  tap.has(notices(case[1]), case[2])
end

tap.is(notices(ARFF), "", "what ARFF declares is trusted")
tap.is(
  notices("a,y\n5%,Y\n6%,z\n7,Z\n8,z\n", { nominal = { "a", "y" }, header = true }),
  "",
  "so is --nominal"
)
tap.is(notices('"0","1",label\n5,6,p\n'), "", "quoted names")
tap.is(notices("a,b,n,y\n10-19,1st,1,+\n20-29,2nd,2,-\n"), "", "ranges and ranks are categories")
tap.is(notices(tap.read("examples/loans-train.csv")), "", "a sound file")

local lines = { ",x,OrderID,code,note,day,sum,y" }
for row = 1, 30 do
  local form = "%d,%d,%d,c%d,%s %d,2026/01/0%d,%d,%s"
  lines[row + 1] =
    form:format(row, row, 7 * row % 31, row, ("word "):rep(9), row, row % 3 + 1, row, row % 2)
end
local orders = table.concat(lines, "\n")
tap.has(
  notices(orders),
  'set aside "column1" (row index), "OrderID" (identifier), "code" (identifier), "note" (free text), "day" (dates):'
)
tap.has(notices(orders), '"x" only counts the rows')
tap.is(load(orders).attributes, { { name = "x" }, { name = "sum" } }, "other whole numbers stay")
tap.is(
  #load(orders, { numeric = { "OrderID" }, nominal = { "day" } }).attributes,
  4,
  "flags keep them"
)

local sizes = "size,n,y\n"
for row = 1, 30 do
  sizes = sizes .. ("%d.5 GB,%d,%d\n"):format(row, row % 3, row % 2)
end
tap.has(notices(sizes), 'set aside "size" (numbers as text)')
tap.raises("a number with a unit", load, sizes, { numeric = { "size" } })

for day in ("2026/1/31;31-01-2026;31 January 2026;31-Jan-26;Jan 31, 2026"):gmatch("[^;]+") do
  tap.has(notices(('day,a,y\n"%s",1,p\n'):format(day)), 'set aside "day" (dates)', day)
end

local gaps = load("a,c,y\n1,NA,p\nunknown,EU,q\n-,unknown,p\n?,EU,q\nNA,EU,q\n", {
  missing = { "unknown" },
})
tap.is(
  gaps.attributes,
  { { name = "a" }, { name = "c", values = { "EU", "NA" } } },
  "with --missing, the usual words are still missing among numbers, and only there"
)

local commas = tap.write("commas.csv", 'a,"calls, last week",calls,"b, c, d",y\n1,2,3,4,p\n')
tap.has(
  tap.shell("gpuea run inspect --json --ignore 'b, c, d,calls' " .. commas).out,
  '"attributes": 2,',
  "a list may name a column that has commas"
)

local like = { like = load("a,y\nowns,p\nrents,q\n") }
tap.has(
  notices("a,y\nOwns,p\nrents,q\n", like),
  'data:2: "a" has "Owns" where the training data has "owns"'
)
tap.has(
  notices("a,y\nowns,p\nrents,q.\n", like),
  'data:3: the class "q." is taken for the training data\'s "q"'
)
tap.has(notices("a,y\no,p\nr,q\n", like), 'none of the values of "a"')
tap.is(notices("a,y\nowns,p\nfamily,q\n", like), "", "one new value")
tap.is(notices("a,y\n?,p\n", like), "", "no values at all")
like = { like = load("@attribute a {NA,EU}\n@attribute y {p}\n@data\nNA,p\nEU,p\n") }
tap.has(notices("a,y\nNA,p\nEU,p\n", like), '"NA" is a value of "a" in training')
tap.done()
