-- Whole runs of `predict` on a CSV file of a data set's training rows, repeated to about a million.
local context = require("gpuea.base.context")
local core = require("gpuea.core")
local data = require("gpuea.data")
local ea = require("gpuea")
local measure = require("bench.measure")

local ROWS = 1e6

---@param source ea.Data whose names and values need no quotes
---@param copies integer
---@return string path of a temporary file, with no class column
local function write_csv(source, copies)
  local names, columns, lines = {}, {}, {}
  for a, attribute in ipairs(source.attributes) do
    names[a], columns[a] = attribute.name, core.column_cells((data.handle(source, "bench")), a)
  end
  for row = 1, source.rows do
    local cells = {}
    for a, column in ipairs(columns) do
      cells[a] = column[row] or "?"
    end
    lines[row] = table.concat(cells, ",") .. "\n"
  end
  return measure.temporary_file(table.concat(names, ",") .. "\n" .. table.concat(lines):rep(copies))
end

---@param output string of `predict`
---@param classes string[] that it should hold, over and over
---@param copies integer
local function check(output, classes, copies)
  local row = 0
  for class in output:gmatch("\n([^,\n]+)") do
    assert(class == classes[row % #classes + 1], "a wrong prediction")
    row = row + 1
  end
  assert(row == copies * #classes, "rows are missing")
end

---@param report ea.Report
---@param device ea.Device
---@param options table<string, any>
return function(report, device, options)
  if not options.data then ea.usage_error("--suite predict needs --data") end
  report:table(
    ("Predicting from CSV, %d threads"):format(context.threads),
    { "set", "rows", "seconds", "spread", "rows_a_second" }
  )
  for _, set in ipairs(options.sets or { "adult" }) do
    local train, model = options.data .. "/" .. set .. "-train.arff", os.tmpname()
    local source = ea.load(train)
    local copies = math.ceil(ROWS * options.scale / source.rows)
    local csv = write_csv(source, copies)
    -- stylua: ignore
    measure.output_of({
      context.program, "run", "biohel", "--preset", "classic", "--quiet", "--train", train,
      "--model", model, "--device", device.name, "--seed", options.seed,
    })
    -- stylua: ignore
    local words = {
      context.program, "run", "predict", "--model", model, "--data", csv,
      "--threads", context.threads,
    }
    local seconds, spread, output = report:median(function()
      local printed, elapsed = measure.output_of(words)
      return elapsed, printed
    end)
    check(output, (ea.load_model(model):predict(source)), copies)
    os.remove(csv)
    os.remove(model)
    report:row(set, copies * source.rows, seconds, spread, copies * source.rows / seconds)
  end
end
