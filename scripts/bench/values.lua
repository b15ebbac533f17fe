-- Whole runs of `biohel` on tables whose class follows a nominal column of more and more values.
local measure = require("bench.measure")

local ROWS, VALUES = 6000, { 100, 300, 1000 }

---@param values integer
---@param rows integer
---@return string path of a temporary table, which also has two columns of noise
local function write_table(values, rows)
  local lines = { "a,b,code,class\n" }
  for row = 1, rows do
    local k = math.random(values)
    lines[row + 1] = ("%.4f,%.4f,v%d,c%d\n"):format(math.random(), math.random(), k, k % 2)
  end
  return measure.temporary_file(table.concat(lines))
end

---@return number seconds of processor time that the finished child processes have taken
local function children_seconds()
  local file = assert(io.open("/proc/self/stat"))
  local user, system = file:read("*l"):match(".*%)" .. (" %S+"):rep(13) .. " (%d+) (%d+)")
  file:close()
  return (user + system) / 100
end

---@param report ea.Report
---@param device ea.Device
---@param options table<string, any>
return function(report, device, options)
  local rows, first = math.ceil(ROWS * options.scale), nil
  report:table(
    ("Learning from %d rows on %s, %d threads"):format(rows, device, device.threads),
    { "values", "seconds", "spread", "ratio", "cpu_seconds", "rules", "train_accuracy" }
  )
  measure.biohel(device, "--ensemble", 2) -- warms the kernel cache
  for _, values in ipairs(options.sets or VALUES) do
    math.randomseed(options.seed)
    local count = assert(tonumber(values), "--sets: expected numbers of values")
    local path, before = write_table(count, rows), children_seconds()
    local seconds, spread, result = report:median(
      function() return measure.biohel(device, "--seed", options.seed, "--train", path) end
    )
    os.remove(path)
    local used = (children_seconds() - before) / report.repeats
    first = first or seconds
    report:row(count, seconds, spread, seconds / first, used, result.rules, result.train_accuracy)
  end
end
