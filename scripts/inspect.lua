-- Shows how a data file is read, without learning from it.
local data = require("gpuea.data")
local ea = require("gpuea")
local files = require("gpuea.data.reading.file")
local reading = require("gpuea.data.reading")
local text = require("gpuea.base.text")
local training = require("gpuea.data.reading.training")

local MOST_COLUMNS, MOST_CLASSES = 200, 30 -- that are printed; the JSON has all

local options = ea.options {
  about = "Shows how a data file is read: its layout, its target, and what becomes of each column.",
  words = { "data" },
  { "data", "path", help = "ARFF, KEEL or delimited text, plain or gzipped; - is standard input" },
  unpack(reading.OPTIONS),
}
if not options.data then ea.usage_error("--data is missing") end

local file = files.open(options.data, options)
local uses = training.read(file, options)
local loaded = data.wrap(uses.handle)
local classifies = loaded.task == "classify"
local result = {
  format = file.arff and "arff" or "delimited",
  encoding = file.encoding or "UTF-8",
  delimiter = file:delimiter(),
  decimal = file.header.decimal == "," and "comma" or "point",
  header = not file.header.headerless,
  rows = loaded.rows,
  unlabelled_rows = uses.unlabelled,
  attributes = #loaded.attributes,
  target = loaded.target,
  task = loaded.task,
  classes = classifies and #loaded.classes or nil,
  class_rows = classifies and loaded.class_rows or nil,
  weights = loaded.weights,
  missing_cells = 0,
  columns = {},
}
for c, use in ipairs(uses) do
  result.columns[c], use.chosen = use, nil
  result.missing_cells = result.missing_cells + (use.missing or 0)
end

---@param lines string[]
---@param items any[]
---@param most integer
---@param line_of fun(item: any, number: integer): string
local function add_list(lines, items, most, line_of)
  for i = 1, math.min(#items, most) do
    lines[#lines + 1] = line_of(items[i], i)
  end
  if #items > most then lines[#lines + 1] = ("and %d more: see --json"):format(#items - most) end
end

local COLUMN = "%6s  %-8s %7s %8s  %-32s %s"
local lines = {
  ("%s: %s, %s"):format(
    file.name,
    file.arff and "ARFF" or ("delimited text (%s)"):format(result.delimiter),
    result.encoding
  ),
}
lines[#lines + 1] = file:guesses()
lines[#lines + 1] = training.summary(uses)
lines[#lines + 1] = text.count(result.missing_cells, "missing cell")
  .. (loaded.weights and "; rows are weighted by " .. loaded.weights or "")
lines[#lines + 1] = "\n" .. COLUMN:format("column", "type", "values", "missing", "use", "name")
add_list(lines, result.columns, MOST_COLUMNS, function(use, c)
  local role = use.role .. (use.reason and ": " .. use.reason or "")
  return COLUMN:format(
    c,
    use.type or "",
    use.values or "",
    use.missing or "",
    role,
    text.show(use.name)
  )
end)
lines[#lines + 1] = classifies and ("\n%9s  class"):format("rows") or nil
add_list(
  lines,
  classifies and loaded.classes or {},
  MOST_CLASSES,
  function(class) return ("%9d  %s"):format(loaded.class_rows[class], text.show(class)) end
)
if not loaded.attributes[1] then ea.notice("no attribute is left, so no rule can be learned") end
ea.result(result, table.concat(lines, "\n"))
