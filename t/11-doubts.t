#!/usr/bin/env t/run
-- Notices about data files that may not be read as they were meant.
local output = require("gpuea.output")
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

local ARFF = "@attribute a {1,2,x}\n@attribute y {y,Y,nan}\n@data\n1,y\n2,Y\nx,nan\n"
local IDS = "a,y,id\n1,p,r1\n2,p,r2\n3,q,r3\n4,q,r4\n"
for _, case in ipairs({
  { "a;y\n0,5;p\n1,5;q\n", '"a" looks numeric, but is read as categories' },
  { 'a,y\n"1,200",p\n900,q\n', 'such as "1,200"' },
  { "a,y\n1,p\n-,p\n-,q\n2,q\n", 'such as "-"' },
  { "a,b,c,y\n5%,€3,1 200,p\n", "(likewise 2 more columns)" },
  { "red,big,yes\nblue,small,no\nred,small,yes\n", "does the file lack a header?" },
  { "0,1,label\n5,6,p\n7,8,p\n9,8,p\n", "put the names in quotes" },
  { "a,y\n" .. ("1,0\n2,0.0\n3,1\n"):rep(5), '"0" and "0.0" are read as different classes' },
  { "a,y\n1,Yes\n2,yes\n", '"Yes" and "yes" are read as different classes' },
  { "a,y\n" .. ("1,0\n2,NaN\n3,1\n"):rep(5), '"NaN" is read as a class' },
  { IDS, 'the target "id" has 4 classes in 4 rows' },
}) do
  tap.has(notices(case[1]), case[2])
end

tap.is(notices(ARFF), "", "what ARFF declares is trusted")
tap.is(notices("a;y\n0,5;Y\n1,5;z\n2,5;Z\n", { nominal = { "a", "y" } }), "", "so is --nominal")
tap.is(notices('"0","1",label\n5,6,p\n'), "", "quoted names")
tap.is(notices("a,b,y\n10-19,1st,+\n20-29,2nd,-\n"), "", "ranges and ranks are categories")
tap.is(notices(tap.read("examples/loans-train.csv")), "", "a sound file")

local like = { like = load("a,y\nowns,p\nrents,q\n") }
tap.has(notices("a,y\nOwns,p\nrents,q\n", like), '"Owns" where the training data has "owns"')
tap.has(notices("a,y\no,p\nr,q\n", like), 'none of the values of "a"')
tap.is(notices("a,y\nowns,p\nfamily,q\n", like), "", "one new value")
tap.is(notices("a,y\n?,p\n", like), "", "no values at all")
tap.done()
