-- Timing, and the tables that the suites print.
local ea = require("gpuea")

local measure = {}

local BATCH_SECONDS = 0.02

---@class ea.Report
---@field rows table<string, any>[]
---@field tables {title: string, columns: string[], lines: string[][]}[]
---@field repeats integer
local Report = {}
Report.__index = Report

---@param repeats integer
---@return ea.Report
function measure.report(repeats)
  return setmetatable({ rows = {}, tables = {}, repeats = repeats }, Report)
end

---@param sample fun(): number
---@return number median
---@return number spread from the least to the greatest, as a share of the median
function Report:median(sample)
  local values = {}
  for i = 1, self.repeats do
    values[i] = sample()
  end
  table.sort(values)
  local median = values[math.ceil(#values / 2)]
  return median, (values[#values] - values[1]) / median
end

---@param work fun(count: integer)
---@param count integer
---@return number
function measure.seconds(work, count)
  local start = ea.clock()
  work(count)
  return ea.clock() - start
end

---The seconds that one more step adds to `work(steps)`, which leaves out what it does only once.
---@param work fun(steps: integer)
---@return number median
---@return number spread
function Report:step_seconds(work)
  work(1)
  local steps, once = 1, measure.seconds(work, 1)
  while
    measure.seconds(work, 1 + steps) < once + math.max(BATCH_SECONDS, once / 2) and steps < 2 ^ 18
  do
    steps = steps * 4
  end
  return self:median(
    function() return (measure.seconds(work, 1 + steps) - measure.seconds(work, 1)) / steps end
  )
end

---Starts a table. Its columns are also the keys of its rows under `--json`.
---@param title string
---@param columns string[]
function Report:table(title, columns)
  self.tables[#self.tables + 1] = { title = title, columns = columns, lines = { columns } }
end

---@param value any
---@return string
local function cell(value)
  if type(value) ~= "number" then return value and tostring(value) or "-" end
  return (value % 1 == 0 or math.abs(value) >= 1000) and ("%.0f"):format(value)
    or ("%.4g"):format(value)
end

---Adds a row to the latest table.
---@param ... any a value for each column
function Report:row(...)
  local current = self.tables[#self.tables]
  local row, line = { table = current.title }, {}
  for i, column in ipairs(current.columns) do
    local value = select(i, ...)
    row[column], line[i] = value, cell(value)
  end
  self.rows[#self.rows + 1], current.lines[#current.lines + 1] = row, line
  ea.progress("%s: %s", current.title, table.concat(line, " "))
end

---@return string
function Report:text()
  local out = {}
  for _, current in ipairs(self.tables) do
    local widths = {}
    for _, line in ipairs(current.lines) do
      for i, text in ipairs(line) do
        widths[i] = math.max(widths[i] or 0, #text)
      end
    end
    out[#out + 1] = (out[1] and "\n" or "") .. current.title
    for _, line in ipairs(current.lines) do
      local padded = {}
      for i, text in ipairs(line) do
        padded[i] = (" "):rep(widths[i] - #text) .. text
      end
      out[#out + 1] = table.concat(padded, "  ")
    end
  end
  return table.concat(out, "\n")
end

return measure
