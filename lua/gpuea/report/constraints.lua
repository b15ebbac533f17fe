-- The section of a report on the constraints' values at the best point.
local figures = require("gpuea.report.figures")
local h = require("gpuea.report.html").element
local page = require("gpuea.report.page")
local task = require("gpuea.optim.task")

local constraints = {}

local MOST_ROWS = 200

---@param result table<string, any>
---@param tolerance? number of the equalities
---@param title? string
---@return ea.Markup?
function constraints.section(result, tolerance, title)
  local rows = {}
  local function add(name, wanted, holds)
    for k, value in ipairs(result[name] or {}) do
      local label = h("code", ("%s[%d]"):format(name, k))
      table.insert(rows, { label, figures.real(value, 6), wanted, holds(value) and "yes" or "no" })
    end
  end
  tolerance = tolerance or task.TOLERANCE
  add("inequalities", "at most 0", function(value) return value <= 0 end)
  add(
    "equalities",
    ("within %s of 0"):format(figures.real(tolerance, 3)),
    function(value) return math.abs(value) <= tolerance end
  )
  if not rows[1] then return nil end
  local about = #rows > MOST_ROWS and ("The first %d; --json has all."):format(MOST_ROWS) or nil
  local shown = table.move(rows, 1, MOST_ROWS, 1, {})
  local grid = page.table("constraint-values", { "", "#Value", "Must be", "Holds" }, shown)
  return page.section("constraints", title or "The constraints", about, { grid })
end

return constraints
