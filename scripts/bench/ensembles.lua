-- Whole runs of `biohel --ensemble`: on the sets of --data, and on a table that is far wider than
-- it is long, as gene expression data is.
local auto = require("bench.auto")
local measure = require("bench.measure")

local ROWS, ATTRIBUTES, TELLING = 100, 10000, 20

---Noise, but for the first few attributes, which are higher in one class.
---@param attributes integer
---@return string path of a temporary file
local function write_wide(attributes)
  local lines = {}
  for row = 0, ROWS do
    local cells = { [attributes + 1] = row == 0 and "class" or "c" .. row % 2 }
    for a = 1, attributes do
      local level = math.random() + math.random() + (a <= TELLING and row % 2 * 0.6 or 0)
      cells[a] = row == 0 and "g" .. a or ("%.4f"):format(level)
    end
    lines[row + 1] = table.concat(cells, ",") .. "\n"
  end
  return measure.temporary_file(table.concat(lines))
end

---@param report ea.Report
---@param device ea.Device
---@param options table<string, any>
return function(report, device, options)
  if options.data then auto(report, device, options, math.ceil(50 * options.scale)) end
  report:table(
    ("Classic lists on %d rows of %d attributes, %d of them telling"):format(
      ROWS,
      ATTRIBUTES,
      TELLING
    ),
    { "lists", "seconds", "spread", "rules", "telling_in_first_20" }
  )
  math.randomseed(options.seed)
  local path, lists = write_wide(ATTRIBUTES), math.max(math.ceil(1000 * options.scale), 2)
  measure.biohel(device, "--ensemble", 2, "--preset", "classic") -- warms the kernel cache
  local seconds, spread, result = report:median(
    function()
      return measure.biohel(device, "--preset", "classic", "--ensemble", lists, "--train", path)
    end
  )
  os.remove(path)
  local found = 0
  for rank = 1, math.min(TELLING, #result.importance) do
    found = found + (tonumber(result.importance[rank].attribute:sub(2)) <= TELLING and 1 or 0)
  end
  report:row(lists, seconds, spread, result.rules, found)
end
