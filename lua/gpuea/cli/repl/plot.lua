-- Plots in characters: of convergence, and of a front.
local scale = require("gpuea.report.scale")
local text = require("gpuea.base.text")

local plot = {}

local ROWS, MAX_COLUMNS, MIN_COLUMNS, LABEL = 10, 60, 16, 10
local LOG_RATIO = 100 -- values that span more than this get a logarithmic axis

---@alias ea.PlotPoint {evaluations: number, best: number}

---@param x any
---@return boolean
local function is_finite(x) return type(x) == "number" and x - x == 0 end

---@param history any
---@return ea.PlotPoint[] # those that can be drawn, which leaves out any from before a first value
local function points_of(history)
  local points = {}
  for _, entry in ipairs(type(history) == "table" and history or {}) do
    if type(entry) == "table" and is_finite(entry.evaluations) and is_finite(entry.best) then
      points[#points + 1] = entry
    end
  end
  return points
end

---@param points ea.PlotPoint[]
---@return number low
---@return number high
---@return number? floor of a logarithmic axis: the least value above 0, where 0 is drawn too
local function range_of(points)
  local low, high, floor = math.huge, -math.huge, math.huge
  for _, point in ipairs(points) do
    low, high = math.min(low, point.best), math.max(high, point.best)
    if point.best > 0 then floor = math.min(floor, point.best) end
  end
  return low, high, low >= 0 and high > LOG_RATIO * floor and floor or nil
end

---@param points ea.PlotPoint[]
---@param columns integer
---@param row_of fun(best: number): integer
---@return string[][] # by row from the top, and by column
local function trace(points, columns, row_of)
  local first, last, grid = points[1].evaluations, points[#points].evaluations, {}
  for row = 1, ROWS do
    grid[row] = {}
  end
  local at, before = 1, row_of(points[1].best)
  for column = 1, columns do
    local reached = column == columns and last
      or first + (last - first) * (column - 1) / (columns - 1)
    while points[at + 1] and points[at + 1].evaluations <= reached do
      at = at + 1
    end
    local now = row_of(points[at].best)
    for row = 1, ROWS do
      grid[row][column] = (row == now or (row - before) * (row - now) < 0) and "*" or " "
    end
    before = now
  end
  return grid
end

---@param low number
---@param high number
---@return string # a format with enough digits to tell them apart
local function label_format(low, high)
  for digits = 4, 16 do
    local form = "%." .. digits .. "g"
    if low == high or form:format(low) ~= form:format(high) then return form end
  end
  return "%.17g"
end

---@param low number
---@param high number
---@return string[] labels of the rows, which are all as wide
local function side_labels(low, high)
  local form = label_format(low, high)
  local ends = { low < high and form:format(high) or "", [ROWS] = form:format(low) }
  local margin, labels = math.max(LABEL, #ends[1], #ends[ROWS]), {}
  for row = 1, ROWS do
    labels[row] = ((" "):rep(margin) .. (ends[row] or "")):sub(-margin)
  end
  return labels
end

---@param labels string[]
---@param width integer of the terminal
---@return integer
local function columns_beside(labels, width)
  return math.max(math.min(width - #labels[1] - 3, MAX_COLUMNS), MIN_COLUMNS)
end

---@param title string
---@param labels string[]
---@param grid string[][]
---@param left string under the horizontal axis
---@param right string
---@return string
local function framed(title, labels, grid, left, right)
  local lines, blank, columns = { title }, (" "):rep(#labels[1]), #grid[1]
  for row, marks in ipairs(grid) do
    lines[row + 1] = (labels[row] .. " |" .. table.concat(marks)):gsub(" +$", "")
  end
  local gap = (" "):rep(math.max(columns - #left - text.length(right), 1))
  lines[#lines + 1] = blank .. " +" .. ("-"):rep(columns)
  lines[#lines + 1] = blank .. "  " .. left .. gap .. right
  return table.concat(lines, "\n")
end

---@param history any a list of `{ evaluations = n, best = value }`, in order
---@param width integer of the terminal
---@return string? # nil if it has nothing to draw
function plot.convergence(history, width)
  local points = points_of(history)
  if not points[1] then return nil end
  local low, high, floor = range_of(points)
  -- Halved, so that no difference overflows.
  local function height(x) return floor and math.log(math.max(x, floor)) or x / 2 end
  local function row_of(best)
    local span = height(high) - height(low)
    return span > 0 and math.floor((height(high) - height(best)) / span * (ROWS - 1) + 1.5) or ROWS
  end
  local labels = side_labels(low, high)
  local grid = trace(points, columns_beside(labels, width), row_of)
  local left = ("%.0f"):format(points[1].evaluations)
  local right = ("%.0f evaluations"):format(points[#points].evaluations)
  return framed(floor and "best (log scale)" or "best", labels, grid, left, right)
end

---@param across ea.FrontColumn
---@param up ea.FrontColumn
---@param knee? integer
---@param width integer of the terminal
---@return string
function plot.scatter(across, up, knee, width)
  local first, last = scale.range_of(across.values)
  local low, high = scale.range_of(up.values)
  local labels, grid = side_labels(low, high), {}
  local columns = columns_beside(labels, width)
  for row = 1, ROWS do
    grid[row] = text.matches((" "):rep(columns), ".")
  end
  local function mark(i, sign)
    local row = math.floor(scale.share(up.values[i], high, low) * (ROWS - 1) + 1.5)
    grid[row][math.floor(scale.share(across.values[i], first, last) * (columns - 1) + 1.5)] = sign
  end
  for i = 1, #up.values do
    mark(i, "*")
  end
  if knee then mark(knee, "K") end
  local form = label_format(first, last)
  return framed(up.name, labels, grid, form:format(first), form:format(last) .. " " .. across.name)
end

return plot
