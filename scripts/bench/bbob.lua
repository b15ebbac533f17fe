-- `ea.optimizer` on COCO's own BBOB functions: the share of targets reached, by budget.
local coco = require("bench.coco")

local BUDGETS = { 1e3, 1e4, 1e5 } -- evaluations for each variable

---@param report ea.Report
---@param library any
---@param dim integer
---@param options table<string, any>
local function tabulate(report, library, dim, options)
  local title = "BBOB, %s variables, %d instances: share of targets by evaluations a variable"
  report:table(title:format(dim, options.repeats), { "function", "at_1e3", "at_1e4", "at_1e5" })
  local search = { dim = dim, evaluations = math.ceil(BUDGETS[#BUDGETS] * options.scale) * dim }
  local means = { 0, 0, 0 }
  for number = 1, coco.FUNCTIONS do
    local shares = coco.score(library, number, search, BUDGETS, options)
    report:row(number, unpack(shares))
    for b, share in ipairs(shares) do
      means[b] = means[b] + share / coco.FUNCTIONS
    end
  end
  report:row("all", unpack(means))
end

---@param report ea.Report
---@param _ ea.Device
---@param options table<string, any>
return function(report, _, options)
  coco.with_library(options.python or "python3", function(library)
    for _, dim in ipairs(options.sets or { 10, 20 }) do
      tabulate(report, library, assert(tonumber(dim)), options)
    end
  end)
end
