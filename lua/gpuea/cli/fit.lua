-- What the `fit` script reads and prints.
local core = require("gpuea.core")
local data = require("gpuea.data")
local errors = require("gpuea.base.errors")
local files = require("gpuea.data.reading.file")
local formula = require("gpuea.optim.fit.formula")
local reading = require("gpuea.data.reading")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local command = {}

local MOST_GROUPS = 200 -- that are printed; the JSON has all
local INFINITIES = { inf = math.huge, ["+inf"] = math.huge, ["-inf"] = -math.huge }

---A table as the data of a fit. Its columns have a list for each group, or just one.
---@class (private) ea.FitTable
---@field formula ea.Formula
---@field parameters string[]
---@field input_names string[]
---@field target string
---@field inputs table<string, number[][]>
---@field outputs number[][]
---@field weights? number[][]
---@field groups? string[]
---@field rows integer

---@param file ea.DataFile
---@param options table<string, any>
---@return table made with the names of the columns
local function choose_columns(file, options)
  local function chosen(name)
    return options[name] and file.header[file:choose(options[name], "--" .. name)].name
  end
  local made = { formula = formula.parse(options.formula, "--formula"), group = chosen("group") }
  made.weighting = chosen("weights") or chosen("sigma")
  local names = tables.pluck(file.header, "name")
  local others = tables.filter(
    names,
    function(name) return name ~= made.group and name ~= made.weighting end
  )
  made.target = chosen("target") or others[#others] or names[1]
  made.parameters, made.input_names =
    formula.resolve(made.formula, names, options.parameters, "--formula")
  local used = tables.positions(made.input_names)
  if used[made.target] then
    file:fail(
      "the formula uses %s, which is the target: see --target and --parameters",
      text.show(made.target)
    )
  end
  if
    made.group and (used[made.group] or made.group == made.target or made.group == made.weighting)
  then
    file:fail("--group: %s is also used as a number", text.show(made.group))
  end
  return made
end

---@param file ea.DataFile
---@param made table
---@return table<string, (number|string|false)[]> cells by column
local function read_cells(file, made)
  local names =
    tables.joined({ made.input_names, { made.target }, { made.weighting }, { made.group } })
  local columns, cells = {}, {}
  for _, name in ipairs(names) do
    local kind = name == made.group and "nominal" or "numeric"
    columns[#columns + 1], cells[name] =
      not cells[name] and { name = name, type = kind } or nil, true
  end
  local loaded = reading.columns(file, columns)
  for c, column in ipairs(columns) do
    cells[column.name] = core.column_cells((data.handle(loaded, "fit")), c)
  end
  loaded:free()
  return cells
end

---@param file ea.DataFile
---@param cells table<string, (number|string|false)[]>
---@param made table
---@return integer[][] rows of each group, but for those with a missing cell
local function group_rows(file, cells, made)
  local groups, numbers, total = {}, {}, #cells[made.target]
  made.groups, made.rows = made.group and {}, 0
  for row = 1, total do
    local whole, label = true, made.group and cells[made.group][row] or ""
    for _, column in pairs(cells) do
      whole = whole and column[row] ~= false
    end
    if whole and not numbers[label] then
      numbers[label], groups[#groups + 1] = #groups + 1, {}
      if made.groups then table.insert(made.groups, label) end
    end
    if whole then table.insert(groups[numbers[label]], row) end
    made.rows = made.rows + (whole and 1 or 0)
  end
  if made.rows == 0 then
    file:fail("too few points: no row has a value in every column that is used")
  end
  if made.rows < total then
    file:notice(nil, "left out %s with a missing cell", text.count(total - made.rows, "row"))
  end
  return groups
end

---@param file ea.DataFile
---@param cells (number|false)[]
---@param flag "weights"|"sigma"
---@return (number|false)[]
local function weights_of(file, cells, flag)
  local weights = {}
  for row, cell in ipairs(cells) do
    weights[row] = cell and (flag == "sigma" and 1 / cell ^ 2 or cell)
    if cell and (cell < 0 or weights[row] == math.huge) then
      file:fail("--%s: row %d: expected a number above 0, got %s", flag, row, text.number(cell))
    end
  end
  return weights
end

---@param options table<string, any> the script's
---@return ea.FitTable
function command.read(options)
  local file = files.open(options.data, options)
  local guesses = file:guesses()
  if guesses then file:notice(nil, "%s", guesses) end
  local made = choose_columns(file, options)
  local cells = read_cells(file, made)
  local groups = group_rows(file, cells, made)
  local function grouped(column)
    return tables.map(groups, function(rows)
      return tables.map(rows, function(row) return column[row] end)
    end)
  end
  made.inputs, made.outputs = {}, grouped(cells[made.target])
  for _, name in ipairs(made.input_names) do
    made.inputs[name] = grouped(cells[name])
  end
  local flag = options.sigma and "sigma" or "weights"
  made.weights = made.weighting and grouped(weights_of(file, cells[made.weighting], flag))
  file:close()
  return made
end

---@param options table<string, any>
---@param name "lower"|"upper"|"start"
---@return number|table|nil # as `ea.fit` takes it
function command.by_parameter(options, name)
  local values, items = {}, text.texts(options[name] or {})
  for k, item in ipairs(items) do
    local key, written = item:match("^(.-)%s*=%s*(.*)$")
    written = written or item
    local value = INFINITIES[written:lower()] or written:match("^[-+%d.eE]+$") and tonumber(written)
    if not value then
      errors.usage("--%s: expected a number or NAME=NUMBER, got %s", name, text.show(item))
    end
    if (key == nil) ~= (items[1]:find("=") == nil) then
      errors.usage("--%s: give a name with every number, or with none", name)
    end
    values[key or k] = value
  end
  return #items == 1 and values[1] or next(values) and values or nil
end

---@param fit ea.Fit
---@return table<string, any>
local function record_of(fit)
  local record = tables.copy(fit, { parameters = {}, errors = {} })
  for k, name in ipairs(fit.names) do
    record.parameters[name], record.errors[name] = fit.parameters[k], fit.errors[k]
  end
  record.names, record.device = nil, nil
  return record
end

---@param input ea.FitTable
---@param fits ea.Fit[]
---@return table<string, any> # for `--json`
function command.result(input, fits)
  local records = tables.map(fits, record_of)
  for g, label in ipairs(input.groups or {}) do
    records[g].group = label
  end
  local result = input.groups and { groups = records } or records[1]
  return tables.update(
    result,
    { names = input.parameters, target = input.target, rows = input.rows }
  )
end

---@param input ea.FitTable
---@param fits ea.Fit[]
---@return string
local function groups_text(input, fits)
  local rows = { tables.joined({ { "group" }, input.parameters, { "rss" } }) }
  for g = 1, math.min(#fits, MOST_GROUPS) do
    local row, fit = { text.show(input.groups[g]) }, fits[g]
    for k, value in ipairs(fit.parameters) do
      row[k + 1] = ("%.6g ± %.2g"):format(value, fit.errors[k])
    end
    row[#row + 1], rows[g + 1] = ("%.6g"):format(fit.rss), row
  end
  local more = #fits > MOST_GROUPS and ("\nand %d more: see --json"):format(#fits - MOST_GROUPS)
  return table.concat(text.aligned(rows, math.huge), "\n") .. (more or "")
end

---@param input ea.FitTable
---@param fits ea.Fit[]
---@return string
function command.text(input, fits)
  if input.groups then return groups_text(input, fits) end
  local fit, rows = fits[1], { { "parameter", "value", "standard error" } }
  for k, name in ipairs(input.parameters) do
    rows[k + 1] = { name, ("%.8g"):format(fit.parameters[k]), ("%.4g"):format(fit.errors[k]) }
  end
  local freedom = text.count(fit.degrees_of_freedom, "degree") .. " of freedom"
  return ("%s\nrss: %.8g, with %s"):format(
    table.concat(text.aligned(rows, math.huge), "\n"),
    fit.rss,
    freedom
  )
end

return command
