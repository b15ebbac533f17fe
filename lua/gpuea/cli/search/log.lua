-- The file of `--log`, which gets a line of CSV each time that a search's limits are checked.
local cluster = require("gpuea.base.cluster")
local core = require("gpuea.core")
local output = require("gpuea.base.output")
local run_files = require("gpuea.base.run_files")
local text = require("gpuea.base.text")

local log = {}

log.HEADER = "generation,evaluations,seconds" -- how each header starts

-- When a flush fails in compiled code, the interpreter does it again. That finds nothing left to
-- write and succeeds, so a full disk would go unnoticed.
jit.off(true, true)

---@param path string
---@param mode "a"|"w"
---@return file*
local function open(path, mode)
  local file, complaint = io.open(cluster.writes() and path or "/dev/null", mode)
  return file or error("cannot write the log: " .. complaint, 0)
end

---An old file is not emptied until the first line. By then the run's inputs are known, even if
---the script opened the log before it loaded the objective.
---@param path string
---@param header string
---@return fun(generation: integer, evaluations: integer, figure: number?, more: string?)
function log.open(path, header)
  local file, begun, failed = open(path, "a"), false, false
  return function(generation, evaluations, figure, more)
    if failed then return end
    local seconds, shown = core.now(), figure and text.number(figure) or ""
    local line = ("%d,%.0f,%.6f,%s%s\n"):format(generation, evaluations, seconds, shown, more or "")
    if not begun then
      run_files.check_output({ log = path }, "log")
      local appending = file
      file, line, begun = open(path, "w"), header .. "\n" .. line, true
      appending:close()
    end
    failed = not output.try_writing(path, function()
      local ok, cause = file:write(line)
      if ok then
        ok, cause = file:flush()
      end
      if not ok then error(("cannot write the log %s: %s"):format(path, cause), 0) end
    end)
  end
end

return log
