-- Loading a training file as ARFF and as CSV, and at ten times its size, in a new process each
-- time.
local context = require("gpuea.base.context")
local ea = require("gpuea")
local measure = require("bench.measure")
local tables = require("gpuea.base.tables")

local CHILD = [[
require("gpuea.base.context").threads = %d
local start = ea.clock()
local rows = ea.load(%q).rows
print(rows, ea.clock() - start, io.open("/proc/self/status"):read("*a"):match("VmHWM:%%s*(%%d+)"))
]]

---@param path string of a dense ARFF file whose names and values need no quotes
---@return table<string, string> heads by format
---@return string body
---@return integer rows
local function parts_of(path)
  local source = ea.load(path)
  local names = tables.pluck(source.attributes, "name")
  local file = assert(io.open(path, "rb"))
  local head, body = file:read("*a"):match("^(.-\n@[Dd][Aa][Tt][Aa]%s+)(.*)$")
  if not head then error(path .. " is not ARFF", 0) end
  file:close()
  source:free()
  return { arff = head, csv = table.concat(names, ",") .. "," .. source.target .. "\n" },
    body,
    source.rows
end

---@param report ea.Report
---@param path string
---@param rows integer that it should have
---@param threads integer
---@return number seconds
---@return number peak_mb
local function time_loading(report, path, rows, threads)
  local peak_kb = 0
  local seconds = report:median(function()
    local printed = measure.output_of({ context.program, "-e", CHILD:format(threads, path) })
    local got, taken, peak = printed:match("(%d+)%s+(%S+)%s+(%d+)")
    assert(tonumber(got) == rows, "rows are missing")
    peak_kb = assert(tonumber(peak))
    return assert(tonumber(taken))
  end)
  return seconds, peak_kb * 1024 / 1e6
end

---@param report ea.Report
---@param _ ea.Device
---@param options table<string, any>
return function(report, _, options)
  if not options.data then ea.usage_error("--suite loading needs --data") end
  report:table("Loading", { "set", "format", "mb", "threads", "seconds", "mb_a_second", "peak_mb" })
  for _, set in ipairs(options.sets or { "kddcup" }) do
    local heads, body, rows = parts_of(options.data .. "/" .. set .. "-train.arff")
    for _, format in ipairs({ "arff", "csv" }) do
      for _, copies in ipairs({ 1, 10 }) do
        local path = measure.temporary_file(heads[format] .. body:rep(copies))
        local mb = copies * #body / 1e6
        for _, threads in ipairs({ 1, context.threads > 1 and context.threads or nil }) do
          local seconds, peak_mb = time_loading(report, path, copies * rows, threads)
          report:row(set, format, mb, threads, seconds, mb / seconds, peak_mb)
        end
        os.remove(path)
      end
    end
  end
end
