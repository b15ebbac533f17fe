-- What the latest search had found, if Ctrl-C or an error ended it before it could return that.
local errors = require("gpuea.base.errors")

local unfinished = {}

local describe ---@type (fun(): any)?

---Calls a search, and raises its error again.
---@param search fun(): any
---@param so_far fun(reason: string): any gives its result after it has failed
---@return any # what the search returns
function unfinished.guard(search, so_far)
  local ok, outcome = xpcall(search, errors.remember_place)
  describe = nil
  if ok then return outcome end
  local interrupted = type(outcome) == "string" and outcome:find("interrupted$")
  function describe() return so_far(interrupted and "interrupted" or "error") end
  error(outcome, 0)
end

function unfinished.forget() describe = nil end

---The result so far of the latest `ea.minimize` or `ea.maximize`, if Ctrl-C or an error ended it.
---Its `stopped` is then `interrupted`, `terminated` or `error`.
---@return ea.Result? # nil if that search returned, or had found nothing
function unfinished.result() return describe and describe() end

return unfinished
