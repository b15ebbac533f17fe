-- A model's predictions for a file, as CSV.
local core = require("gpuea.core")
local data = require("gpuea.data")
local decisions = require("gpuea.model.decisions")
local errors = require("gpuea.base.errors")
local explanations = require("gpuea.model.explanations")
local files = require("gpuea.data.reading.file")
local models = require("gpuea.model")
local output = require("gpuea.base.output")
local outputs = require("gpuea.model.outputs")
local reading = require("gpuea.data.reading")
local run_files = require("gpuea.base.run_files")
local spreadsheet = require("gpuea.cli.spreadsheet")
local tables = require("gpuea.base.tables")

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

---@param p? number
---@return string
local function probability_field(p) return p and ("%.6g"):format(p) or "" end

---@param model ea.Model
---@param options table<string, any>
---@return string[] # the names of the columns that `predict` makes
local function header_of(model, options)
  local names = model.formula and { "prediction" }
    or model.task == "regress" and { "prediction", "rule" }
    or { "prediction", "confidence", "rule" }
  for _, class in ipairs(options.scores and model.classes or {}) do
    names[#names + 1] = "p_" .. class
  end
  names[#names + 1] = options.explain and "explanation" or nil
  return names
end

---@param model ea.Model
---@param scores boolean
---@param safe fun(cell: string): string
---@return fun(outcome: ea.Outcome): string
local function line_writer(model, scores, safe)
  local fields, classes = {}, scores and #model.classes or 0
  return function(outcome)
    local class = outcome.class
    if model.formula then return ("%.15g"):format(outcome.value) end
    if not class then return ("%.15g,%d"):format(outcome.value, outcome.rule) end
    fields[class] = fields[class] or field(safe(class))
    local cells = { fields[class], probability_field(outcome.confidence), outcome.rule }
    for c = 1, classes do
      cells[3 + c] = probability_field(outcome.scores[c])
    end
    return table.concat(cells, ",")
  end
end

---A formula says only a number of each row, so it is spared the time to make their outcomes.
---@param content ea.ModelContent
---@param source ea.Data which it frees
---@return string[] lines
local function number_lines(content, source)
  local said, lines = outputs.of(content, source), { "prediction" }
  for row = 0, said.rows - 1 do
    lines[row + 2] = ("%.15g"):format(said.values[row])
  end
  source:free()
  return lines
end

---@param model ea.Model
---@param file ea.DataFile
---@param options table<string, any>
---@param safe fun(cell: string): string
---@return string[] lines the header first
local function lines_of(model, file, options, safe)
  local content = models.content(model, "predict")
  local source = decisions.table_in(content, file)
  if model.formula and not options.explain then return number_lines(content, source) end
  local decided, outcomes = decisions.of(content, source, options.scores, "predict")
  local explain = options.explain and explanations.writer(content, source)
  local line_of, by_outcome = line_writer(model, options.scores, safe), {}
  local lines = { table.concat(tables.map(header_of(model, options), field), ",") }
  for i, k in ipairs(decided) do
    by_outcome[k] = by_outcome[k]
      or line_of(outcomes[k]) .. (explain and "," .. field(explain(i, outcomes[k])) or "")
    lines[i + 1] = by_outcome[k]
  end
  source:free()
  return lines
end

---@param model ea.Model
---@param options table<string, any>
local function check_keeping(model, options)
  local own = tables.positions(header_of(model, options))
  for _, name in ipairs(options.keep) do
    if own[name] then errors.usage('--keep: the output already has a column "%s"', name) end
    own[name] = 0
  end
end

---@param model ea.Model
---@param options table<string, any> those of the predict script
function predictions.write(model, options)
  if options.output == "-" or options.output and core.same_file(options.output, "/dev/stdout") then
    options.output = nil
  end
  if options.scores and model.task == "regress" then
    errors.usage("--scores: this model predicts a number, so there are no classes to score")
  end
  check_keeping(model, options)
  run_files.check_output(options, "output")
  if options.output then output.write_file(options.output) end
  options.missing = options.missing or models.content(model, "predict").missing
  local file = files.open(options.data, options)
  local safe = options.verbatim and tostring or spreadsheet.escaper()
  local lines = lines_of(model, file, options, safe)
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
