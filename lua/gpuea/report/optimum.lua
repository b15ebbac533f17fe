-- The report on a search for a minimum, a maximum or a front.
local constraints = require("gpuea.report.constraints")
local context = require("gpuea.base.context")
local discrete = require("gpuea.report.discrete")
local figures = require("gpuea.report.figures")
local front = require("gpuea.base.lazy").module("gpuea.report.front")
local page = require("gpuea.report.page")
local point = require("gpuea.report.point")
local progress = require("gpuea.report.progress")
local settings = require("gpuea.report.settings")

local optimum = {}

---@class ea.ReportedSearch
---@field options table<string, any> the script's
---@field problem? ea.Problem
---@field space? ea.Space
---@field genome? ea.GenomeShape
---@field coordinates? number[][] of an order's items, or of the points of the result's routes
---@field front_file? string
---@field device? ea.Device
---@field history? ea.HistoryEntry[]
---@field spreads? table[] entries of a history that have the islands' `spread`
---@field implied? table<string, any> options that were not given, and that a repeat may need

local BY_THE_CLOCK = { seconds = true, interrupted = true, terminated = true, error = true }

---@param run ea.ReportedSearch
---@return boolean
local function is_order(run) return run.genome and run.genome.kind == "permutation" or false end

---@param result table<string, any>
---@return any[]
local function tiles_of(result)
  local failures = result.failures or 0
  local spread = result.standard_error
    and ("standard error %s"):format(figures.real(result.standard_error, 2))
  return {
    result.front and front.tiles(result)
      or page.tile("best", "Best value", figures.real(result.best, spread and 6 or 10), spread),
    page.tile(
      "evaluations",
      "Evaluations",
      figures.count(result.evaluations),
      failures > 0 and figures.count(failures) .. " failed" or nil
    ),
    page.tile("generations", "Generations", figures.count(result.generations)),
    page.tile("stopped", "Stopped by", result.stopped),
  }
end

---@param result table<string, any>
---@return string?
local function warning_of(result)
  if result.feasible == false then
    if result.front then return front.warning(result) end
    return ("The best point is not feasible: it misses the constraints by %s in all."):format(
      figures.real(result.violation, 3)
    )
  end
  local signalled = BY_THE_CLOCK[result.stopped] and result.stopped ~= "seconds"
  return signalled and ("Cut short (%s): this is the best so far."):format(result.stopped) or nil
end

---A time limit would not repeat a search exactly, so a search that the clock or a signal stopped is
---repeated by its number of generations.
---@param run ea.ReportedSearch
---@param result table<string, any>
---@return ea.Markup
local function repeat_section(run, result)
  local options, device = run.options, assert(run.device)
  local pinned = { seed = result.seed, device = device.name, check_every = run.implied.check_every }
  local timed = BY_THE_CLOCK[result.stopped]
  if timed then
    pinned.generations, pinned.evaluations = result.generations, run.implied.evaluations
  end
  local place = device.name == "cpu" and ("cpu (%s)"):format(device.simd) or device.name
  local about = settings.summary(result, place)
  if options.asynchronous and device.name ~= "cpu" then
    about = about .. " Asynchronous islands vary from run to run."
  else
    about = about .. " This command gives the same result on the same kind of device."
  end
  return settings.section(options, about, pinned, { seconds = timed })
end

---@param run ea.ReportedSearch
---@param result table<string, any>
---@return any[]
local function point_sections(run, result)
  local entries, noun = assert(run.history), is_order(run) and "order" or "point"
  return {
    discrete.section(result.x, run.coordinates, result.routes) or false,
    progress.convergence(entries),
    progress.islands(run.spreads or {}, entries),
    page.section("point", "The best " .. noun, nil, point.parts(result.x, run)),
    constraints.section(result, run.options.tolerance),
  }
end

---@param run ea.ReportedSearch
---@param result table<string, any>
---@return any[]
local function front_sections(run, result)
  local name = result.feasible and "knee" or "least violating point"
  local about_knee = {
    page.section("point", "The " .. name, ("It is point %d."):format(result.knee), {
      result.feasible and front.knee_table(result),
      point.parts(result.x, run),
    }),
    discrete.section(result.x, run.coordinates, result.routes) or false,
    constraints.section(
      result.front[result.knee],
      run.options.tolerance,
      "The constraints at the " .. name
    ),
  }
  return front.sections(result, assert(run.history), run.space and run.space:names(), about_knee)
end

---@param run ea.ReportedSearch
---@param result table<string, any>
---@return string
function optimum.page(run, result)
  local options, box = run.options, assert(run.problem)
  local script = context.command:gsub("^gpuea run ", "")
  return page.document({
    title = (result.front and "Front of " or box.maximize and "Maximum of " or "Minimum of ")
      .. (options.objective or options.command or script:match("[^/]*$")),
    subtitle = ("%s · %s · %s"):format(
      result.algorithm and ("%s (%s)"):format(script, result.algorithm) or script,
      is_order(run) and "an order of " .. figures.counted(box.dim, "item")
        or figures.counted(box.dim, "variable"),
      box.precision
    ),
    warning = warning_of(result),
    tiles = tiles_of(result),
    (result.front and front_sections or point_sections)(run, result),
    repeat_section(run, result),
  })
end

return optimum
