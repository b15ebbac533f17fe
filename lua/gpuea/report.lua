-- `--report`: where the page may go, and writing it. Its parts, in report/, load only if it is
-- asked for.
local core = require("gpuea.core")
local errors = require("gpuea.errors")
local output = require("gpuea.output")
local schema = require("gpuea.schema")
local session = require("gpuea.session")

local report = {}

---Two outputs may be one file before either exists.
---@param a string
---@param b string
---@return boolean
local function same_place(a, b)
  return core.same_file(a, b)
    or a:match("[^/]*$") == b:match("[^/]*$")
      and core.same_file(a:match("^.*/") or ".", b:match("^.*/") or ".")
end

---@param option ea.Option
---@param value any
---@return string? # the file that it names, if it may name one
local function file_of(option, value)
  local name = option[1]
  if option[2] == "path" then return value == "-" and "/dev/stdin" or value end
  return (name == "command" or name == "objective" and value:find("%.%l+$")) and value or nil
end

---Fails now if the page could not be written later, or would replace another of the run's files.
---@param options table<string, any> the script's
function report.check_path(options)
  local path, script = options.report, session.command:match("^gpuea run (.*[./].*)")
  if not path then return end
  if path == "-" then errors.usage("--report: expected a file's name, not standard output") end
  if script and same_place(path, script) then
    errors.usage("--report: that would overwrite the script")
  end
  for _, option in ipairs(session.declared) do
    local name = option[1]
    local other = name ~= "report" and options[name] and file_of(option, options[name])
    if other and same_place(path, other) then
      errors.usage("--report: that is also the file of %s", schema.flag(name))
    end
  end
  output.write_file(path)
end

---Writes the page, if there is a `--report`. A failure is returned, so that the result can still
---be printed.
---@param kind "rules"|"optimum"
---@param run ea.ReportedRules|ea.ReportedSearch
---@param result table<string, any> as for `--json`
---@return string? problem
function report.write(kind, run, result)
  if not run.options.report then return nil end
  local _, problem = pcall(
    function()
      output.write_file(run.options.report, require("gpuea.report." .. kind).page(run, result))
    end
  )
  return problem
end

return report
