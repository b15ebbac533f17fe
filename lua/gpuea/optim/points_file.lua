-- The CSV file of `points` and `start_from`. It has a column for each variable and one for the
-- value or for each of several, and with constraints one for the violation.
local cluster = require("gpuea.base.cluster")
local core = require("gpuea.core")
local errors = require("gpuea.base.errors")
local genome = require("gpuea.base.lazy").module("gpuea.optim.genome")
local output = require("gpuea.base.output")
local space = require("gpuea.optim.space")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")
local text_file = require("gpuea.base.text_file")

local points_file = {}

local NO_SUCH_FILE = 2
local NOT_FINITE = { nan = 0 / 0, [""] = 0 / 0, inf = math.huge, ["-inf"] = -math.huge }

---@class ea.StoredPoint
---@field x table as the user sees it
---@field genes number[]
---@field value any a number, or a list for several objectives
---@field violation number

---A spreadsheet would run a text that starts as a formula does, unless it has a ' in front. Control
---characters are escaped, so that a point is one line.
---@param value ea.Choice
---@return string
local function cell_of(value)
  if type(value) == "number" then return value == value and text.number(value + 0) or "nan" end
  local cell = tostring(value)
    :gsub("^%s*[-+=@']", "'%0")
    :gsub("[%c\\]", function(c) return ("\\%03d"):format(c:byte()) end)
  local plain = type(value) == "boolean" or cell:find('^[^", ;]+$') and not tonumber(cell)
  return plain and cell or '"' .. cell:gsub('"', '""') .. '"'
end

points_file.cell = cell_of

---@param line string
---@return string[] # without their quotes
local function cells_of(line)
  local cells, at = {}, 1
  while at <= #line + 1 do
    local cell, after = line:match("^([^,]*)()", at)
    while select(2, cell:gsub('"', "")) % 2 == 1 and after <= #line do
      after = line:match("^[^,]*()", after + 1)
      cell = line:sub(at, after - 1)
    end
    cell = text.trim(cell)
    cells[#cells + 1], at = (cell:match('^"(.*)"$') or cell):gsub('""', '"'), after + 1
  end
  return cells
end

---@param value ea.Choice
---@return string # as `cells_of` gives it back
local function as_read(value) return cells_of(cell_of(value))[1] end

---@param t ea.Task
---@param j integer
---@return ea.Variable
local function variable_of(t, j)
  return t.space and t.space.variables[j]
    or { lower = t.problem.lower[j], upper = t.problem.upper[j], integer = t.integers[j] ~= nil }
end

---@param t ea.Task
---@return string[] # of the variables, the values and the violation, which yield to a variable
local function names_of(t)
  local names = {}
  for j = 1, t.dim do
    names[j] = variable_of(t, j).name or ("x" .. j)
  end
  local taken, more = tables.positions(names), tables.copy_list(t.objective_names or { "value" })
  more[#more + 1] = t.constrained and "violation" or nil
  for _, name in ipairs(more) do
    local free = name
    while taken[free] do
      free = free .. "_"
    end
    names[#names + 1], taken[free] = free, #names + 1
  end
  return names
end

---@param t ea.Task
---@param genes number[]
---@return string # the variables' cells. Genes that give the user the same point have the same ones
function points_file.key(t, genes)
  local x, cells = space.point(t, genes), {}
  for j = 1, t.dim do
    cells[j] = cell_of(x[t.space and t.space.variables[j].name or j])
  end
  return table.concat(cells, ",")
end

---@param path string
---@param header string
---@return string # what must come before the next line
local function lead_in(path, header)
  local file = core.is_plain_file(path) and io.open(path, "rb")
  local start = file and file:read(#header + 8) or ""
  local last = file and start ~= "" and file:seek("end", -1) and file:read(1)
  if file then file:close() end
  if start == "" then return header .. "\n" end
  if start:gsub("^\239\187\191", ""):match("^[^\r\n]*") ~= header then
    local form = "%s: points would be added to this file, but its first line is not %s"
    errors.fail(form, path, text.show(header))
  end
  return last == "\n" and "" or "\n"
end

---@param path string
---@param content string
local function append(path, content)
  local file, cause = io.open(path, "ab")
  if not file then error("cannot write the points to " .. cause, 0) end
  local _, early = file:write(content)
  local _, late = file:close()
  if early or late then errors.fail("cannot write the points to %s: %s", path, early or late) end
end

jit.off(append) -- Compiled code would try a failed write again, and so hide the failure.

---Points are dear, so an existing file is added to and never replaced.
---@param t ea.Task
---@return fun(keys: string[], values: any[], violations: number[]) writes
function points_file.open(t)
  if not cluster.writes() then
    return function() end
  end
  local path, header = t.points, table.concat(tables.map(names_of(t), cell_of), ",")
  local pending = lead_in(path, header)
  local function flush()
    append(path, pending)
    pending = ""
  end
  flush()
  return function(keys, values, violations)
    local lines = { pending }
    for k, key in ipairs(keys) do
      local violation = t.constrained and "," .. cell_of(violations[k]) or ""
      local cells = tables.map(t.objectives and values[k] or { values[k] }, cell_of)
      lines[k + 1] = ("%s,%s%s\n"):format(key, table.concat(cells, ","), violation)
    end
    pending = table.concat(lines)
    output.try_writing(path, flush)
  end
end

---@param cell string
---@param name string
---@param place string
---@return number
local function number_in(cell, name, place)
  return NOT_FINITE[cell:lower()]
    or tonumber(cell)
    or error(("%s: %s: expected a number, got %s"):format(place, name, text.show(cell)), 0)
end

---@param v ea.Variable
---@param cell string
---@param name string
---@param place string
---@return ea.Choice? # nil if this search does not allow it
local function value_in(v, cell, name, place)
  for _, choice in ipairs(v.choices or {}) do
    local spelt = type(choice) == "boolean" and cell:lower() or cell -- pandas writes True.
    if spelt == as_read(choice) or tonumber(cell) == choice then return choice end
  end
  if v.choices then return nil end
  local number = number_in(cell, name, place)
  if number ~= number then errors.fail("%s: %s has no value", place, name) end
  local allowed = number >= v.lower and number <= v.upper and not (v.integer and number % 1 ~= 0)
  return allowed and number or nil
end

---@param t ea.Task
---@param cells string[]
---@param columns integer[] of `names`
---@param names string[]
---@param place string
---@return ea.StoredPoint? # nil if it is outside this search's bounds or choices
local function point_in(t, cells, columns, names, place)
  local x, inside = {}, true
  for j = 1, t.dim do
    local v = variable_of(t, j)
    local value = value_in(v, cells[columns[j]], names[j], place)
    x[v.name or j], inside = value, inside and value ~= nil
  end
  local values, last = {}, t.dim + (t.objectives or 1)
  for k = t.dim + 1, last do
    values[k - t.dim] = number_in(cells[columns[k]], names[k], place)
  end
  local value = t.objectives and values or values[1]
  local violation = columns[last + 1] and number_in(cells[columns[last + 1]], "violation", place)
  if not inside or t.permutation and genome.flaw_in_order(x, t.dim) then return nil end
  local genes = t.space and t.space:genes(x, place) or x
  return { x = x, genes = genes, value = value, violation = violation or 0 }
end

---The file of `points` need not exist yet, so that one command both starts and continues a search.
---@param t ea.Task
---@return string
local function content_of(t)
  local file, cause, code = io.open(t.start_from, "rb")
  if code == NO_SUCH_FILE and t.start_from == t.points then return "" end
  if not file then error("cannot read the points: " .. cause, 0) end
  local bytes, failure = file:read("*a")
  file:close()
  if not bytes then errors.fail("cannot read the points: %s: %s", t.start_from, failure) end
  return text_file.decode(bytes, t.start_from)
end

---Columns are found by name, and others are ignored.
---@param t ea.Task
---@return ea.StoredPoint[]
function points_file.read(t)
  local content = cluster.writes() and content_of(t) or ""
  local lines = text_file.lines(cluster.ranks() > 1 and cluster.broadcast(content) or content)
  local path, names, points, outside = t.start_from, names_of(t), {}, 0
  local header, columns = cells_of(lines[1] or ""), {}
  local positions = tables.positions(header)
  for k, name in ipairs(lines[1] and names or {}) do
    columns[k] = positions[as_read(name)]
    if not columns[k] and k <= t.dim + (t.objectives or 1) then
      errors.fail("%s:1: there is no column %s", path, name)
    end
  end
  if positions["x" .. t.dim + 1] and not (t.space and t.space.named) then
    errors.fail("%s:1: its points have more than %s", path, text.count(t.dim, "variable"))
  end
  for number = 2, #lines do
    local cells, place = cells_of(lines[number]), path .. ":" .. number
    if lines[number]:find("%S") then
      if #cells ~= #header then
        errors.fail("%s: expected %d cells, got %d", place, #header, #cells)
      end
      local point = point_in(t, cells, columns, names, place)
      points[#points + 1], outside = point, outside + (point and 0 or 1)
    end
  end
  if outside > 0 then
    output.notice(
      ("%s: leaving out %s that the variables do not allow"):format(
        path,
        text.count(outside, "point")
      )
    )
  end
  return points
end

return points_file
