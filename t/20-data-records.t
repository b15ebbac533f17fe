#!/usr/bin/env t/run
-- Data sets built from Lua tables.
local core = require("gpuea.core")
local tap = require("tap")

local function cells(data, column)
  return core.column_cells((require("gpuea.data").handle(data, "test")), column)
end

local RECORDS = {
  { size = 2, zip = 10, paid = false, id = "a", y = 1 },
  { size = 0 / 0, zip = 9, paid = true, id = {}, y = 0 },
  { size = -1.5, y = 1, note = "x" },
}
local data = ea.data(RECORDS, { target = "y", nominal = { "zip" }, ignore = { "id" } })
tap.is(
  { data.rows, data.target, data.class_rows },
  { 3, "y", { ["0"] = 1, ["1"] = 2 } },
  "its classes"
)
tap.is(data.attributes, {
  { name = "note", values = { "x" } },
  { name = "paid", values = { "false", "true" } },
  { name = "size" },
  { name = "zip", values = { "10", "9" } },
}, "attributes in the order of their names")
tap.is(
  { cells(data, 2), cells(data, 3) },
  { { "false", "true", false }, { 2, false, -1.5 } },
  "false is not missing"
)
local other = ea.data({ { zip = 9, extra = 1, y = 1 } }, { like = data })
tap.is({ #other.attributes, cells(other, 4) }, { 4, { "9" } }, "like another")

local model = ea.model({ { paid = { "false" }, zip = { "10" }, class = "1" }, default = "0" }, data)
local predict = assert(load(model:export("lua")))()
tap.is((model:predict(RECORDS)), { "1", "0", "0" }, "a model reads the same records")
tap.is(
  { predict(RECORDS[1]), predict(RECORDS[2]), predict(RECORDS[3]) },
  { "1", "0", "0" },
  "as does its export"
)

local Y = { target = "y" }
for _, case in ipairs({
  { "data: name the target", { { x = 1, y = "a" } } },
  { "data: there are no rows", {}, Y },
  { "put one row in braces", { x = 1, y = "a" }, Y },
  { "row 2: expected a table, got nil", { { x = 1, y = "a" }, [3] = { x = 1, y = "a" } }, Y },
  { "row 1: expected values by name, got the key 1", { { 1, y = "a" } }, Y },
  { 'row 2: x is numeric, but got "ten"', { { x = 1, y = "a" }, { x = "ten", y = "a" } }, Y },
  { "row 1: x is numeric, but got inf", { { x = math.huge, y = "a" } }, Y },
  { "row 2: y has no value", { { x = 1, y = "a" }, { x = 2 } }, Y },
  { "row 1: y is 0.5, which does not look like a class", { { x = 1, y = 0.5 } }, Y },
  { 'no row has "sise" (did you mean size?)', RECORDS, { target = "y", ignore = { "sise" } } },
  { "no attribute is left", { { y = "a" } }, Y },
  { "like takes no other options", RECORDS, { like = data, target = "y" } },
}) do
  tap.raises(case[1], ea.data, case[2], case[3])
end
local small = ea.data({ { a = 2, c = "u", y = "p" }, { y = "q" } }, { target = "y" })
tap.is(
  { small:column("a"), small:column("c"), small:column("y") },
  { { 2, false }, { "u", false }, { "p", "q" } },
  "columns"
)
tap.raises('column: there is no attribute "z"', small.column, small, "z")
tap.done()
