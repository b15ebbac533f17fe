-- A model's predictions for a file, as CSV.
local core = require("gpuea.core")
local data = require("gpuea.data")
local decisions = require("gpuea.model.decisions")
local errors = require("gpuea.base.errors")
local files = require("gpuea.data.reading.file")
local models = require("gpuea.model")
local output = require("gpuea.base.output")
local reading = require("gpuea.data.reading")
local run_files = require("gpuea.base.run_files")
local spreadsheet = require("gpuea.cli.spreadsheet")

local predictions = {}

---Writes a field of CSV. It also quotes text that a reader would trim or take for missing.
---@param cell string|false
---@param copied? boolean it keeps whatever meaning it had
---@return string
local function field(cell, copied)
  if not cell then return "" end
  local plain = not cell:find('[",;%c]')
    and not cell:find("^[%s']")
    and not cell:find("%s$")
    and (copied or not files.looks_missing(cell))
  return plain and cell or '"' .. cell:gsub('"', '""') .. '"'
end

---The columns are read as text, so that an identifier such as 007 stays as it is.
---@param file ea.DataFile
---@param names (string|number)[]
---@param lines string[]
---@param safe fun(cell: string): string
local function put_in_front(file, names, lines, safe)
  local columns = {}
  for c, name in ipairs(names) do
    columns[c] = { name = tostring(name), type = "nominal" }
  end
  file:set_missing({})
  local kept = reading.columns(file, columns)
  for c = #columns, 1, -1 do
    local cells = core.column_cells((data.handle(kept, "predict")), c)
    lines[1] = field(safe(columns[c].name)) .. "," .. lines[1]
    for i, cell in ipairs(cells) do
      lines[i + 1] = field(cell and safe(cell --[[@as string]]), true) .. "," .. lines[i + 1]
    end
  end
  kept:free()
end

---@param scores number[]
---@return string
local function joined(scores)
  local cells = {}
  for c, score in ipairs(scores) do
    cells[c] = ("%.6g"):format(score)
  end
  return table.concat(cells, ",")
end

---@param model ea.Model
---@param file ea.DataFile
---@param scores boolean
---@param safe fun(cell: string): string
---@return string[] lines the header first
local function lines_of(model, file, scores, safe)
  local decided, outcomes = decisions.of(models.content(model, "predict"), file, scores, "predict")
  local numeric, fields, by_outcome = model.task == "regress", {}, {}
  local header = { numeric and "prediction,rule" or "prediction,confidence,rule" }
  for c, class in ipairs(scores and model.classes or {}) do
    header[c + 1] = field("p_" .. class)
  end
  local function line_of(outcome)
    if numeric then return ("%.15g,%d"):format(outcome.value, outcome.rule) end
    local class = outcome.class
    fields[class] = fields[class] or field(safe(class))
    local line = ("%s,%.6g,%s"):format(fields[class], outcome.confidence, outcome.rule)
    return scores and line .. "," .. joined(outcome.scores) or line
  end
  local lines = { table.concat(header, ",") }
  for i, k in ipairs(decided) do
    by_outcome[k] = by_outcome[k] or line_of(outcomes[k])
    lines[i + 1] = by_outcome[k]
  end
  return lines
end

---@param model ea.Model
---@param options table<string, any>
local function check_keeping(model, options)
  local own = { prediction = true, confidence = true, rule = true }
  for _, class in ipairs(options.scores and model.classes or {}) do
    own["p_" .. class] = true
  end
  for _, name in ipairs(options.keep) do
    if own[name] then errors.usage('--keep: the output already has a column "%s"', name) end
    own[name] = true
  end
end

---@param model ea.Model
---@param options table<string, any> those of the predict script
function predictions.write(model, options)
  if options.output == "-" or options.output and core.same_file(options.output, "/dev/stdout") then
    options.output = nil
  end
  check_keeping(model, options)
  run_files.check_output(options, "output")
  if options.output then output.write_file(options.output) end
  options.missing = options.missing or models.content(model, "predict").missing
  local file = files.open(options.data, options)
  local safe = options.verbatim and tostring or spreadsheet.escaper()
  local lines = lines_of(model, file, options.scores, safe)
  if options.keep[1] then put_in_front(file, file:names(options.keep), lines, safe) end
  file:close()
  lines[#lines + 1] = ""
  local csv = table.concat(lines, "\n")
  if options.output then return output.write_file(options.output, csv) end
  local written, problem = io.stdout:write(csv)
  if written then
    written, problem = io.stdout:flush()
  end
  if not written then errors.fail("cannot write the predictions: %s", problem) end
end

return predictions
