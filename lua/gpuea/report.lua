-- Checks the path of `--report` and writes the page. The parts in report/ load only if needed.
local errors = require("gpuea.base.errors")
local output = require("gpuea.base.output")
local run_files = require("gpuea.base.run_files")

local report = {}

---@alias ea.ReportKind "rules"|"evaluation"|"optimum"|"fit"

report.TRAINING_ONLY = "These figures are for the training rows, so they flatter the rules. "
  .. "For fair ones, use --folds 10 or --test FILE."

---Fails now if the page could not be written later, or would replace another of the run's files.
---@param options table<string, any> the script's
function report.check_path(options)
  local path = options.report
  if not path then return end
  if path == "-" then errors.usage("--report: expected a file's name, not standard output") end
  run_files.check_output(options, "report")
  output.write_file(path)
end

---Writes the page, if there is a `--report`.
---@param kind ea.ReportKind
---@param run ea.Learned|ea.Evaluation|ea.ReportedSearch|ea.ReportedFit
---@param result? table<string, any> of a search, as for `--json`
function report.save(kind, run, result)
  local path = run.options.report
  if not path then return end
  run_files.check_output(run.options, "report") -- again, as more may have been read since
  output.write_file(path, require("gpuea.report." .. kind).page(run, result))
end

---As `save`, but a failure is told only after the script's result.
---@param kind ea.ReportKind
---@param run ea.Learned|ea.Evaluation|ea.ReportedSearch|ea.ReportedFit
---@param result? table<string, any>
function report.write(kind, run, result)
  local path = run.options.report
  if path then output.try_writing(path, function() report.save(kind, run, result) end) end
end

return report
