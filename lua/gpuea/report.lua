-- `--report`: where the page may go, and writing it. Its parts, in report/, load only if it is
-- asked for.
local errors = require("gpuea.base.errors")
local output = require("gpuea.base.output")
local run_files = require("gpuea.base.run_files")

local report = {}

---Fails now if the page could not be written later, or would replace another of the run's files.
---@param options table<string, any> the script's
function report.check_path(options)
  local path = options.report
  if not path then return end
  if path == "-" then errors.usage("--report: expected a file's name, not standard output") end
  run_files.check_output(options, "report")
  output.write_file(path)
end

---Writes the page, if there is a `--report`. A failure is told after the result.
---@param kind "rules"|"optimum"
---@param run ea.ReportedRules|ea.ReportedSearch
---@param result table<string, any> as for `--json`
function report.write(kind, run, result)
  local path = run.options.report
  if not path then return end
  output.try_writing(path, function()
    run_files.check_output(run.options, "report") -- again, as more may have been read since
    output.write_file(path, require("gpuea.report." .. kind).page(run, result))
  end)
end

return report
