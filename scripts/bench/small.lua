-- `biohel` with no options on a folder of small tables, on one thread, in CPU seconds from start to
-- exit. Each repeat has the next seed. Two builds take turns, so that both meet the same load.
local context = require("gpuea.base.context")
local core = require("gpuea.core")
local ea = require("gpuea")
local measure = require("bench.measure")

local FIGURES = { "cpu_seconds", "rules", "conditions", "test_accuracy" }

---@param folder string
---@return string[] # the names of the files that have "-train." in them
local function training_files(folder)
  local names = {}
  for name in measure.output_of({ "ls", "--", folder }):gmatch("[^\n]+") do
    names[#names + 1] = name:find("-train.", 1, true) and name or nil
  end
  return names
end

---@param program string
---@param train string
---@param test string
---@param seed integer
---@return table # its JSON, and `cpu_seconds`
local function run(program, train, test, seed)
  -- stylua: ignore
  local output = measure.output_of({
    "sh", "-c", '"$@" && times', "sh", program, "run", "biohel", "--json", "--quiet",
    "--device", "cpu", "--threads", 1, "--seed", seed, "--train", train, "--test", test,
  })
  local json, children = output:match("^(.*})%s+[^\n]+\n([^\n]+)\n$")
  local result = json and core.read_json(json) or error(program .. " failed on " .. train, 0)
  result.cpu_seconds = 0
  for minutes, seconds in children:gmatch("(%d+)m([%d.,]+)s") do
    result.cpu_seconds = result.cpu_seconds + 60 * minutes + seconds:gsub(",", ".")
  end
  return result
end

---@param sums number[] in the order of FIGURES; changed in place
---@param result table
---@param shares {cpu_seconds: number, others: number} of each figure to add
local function add(sums, result, shares)
  for f, figure in ipairs(FIGURES) do
    sums[f] = (sums[f] or 0) + result[figure] * (shares[figure] or shares.others)
  end
end

---@param report ea.Report
---@param _ ea.Device
---@param options table<string, any>
return function(report, _, options)
  local names = options.data and training_files(options.data) or {}
  if not names[1] then
    ea.usage_error("--suite small needs --data, a folder of NAME-train.* and NAME-test.*")
  end
  report:table("One list from each table, on one thread", { "set", "build", unpack(FIGURES) })
  local programs, builds, all = { context.program, options.other }, { "this", "other" }, { {}, {} }
  local share = 1 / report.repeats
  for _, name in ipairs(names) do
    local set, ending = name:match("^(.*)%-train(%..*)$")
    local train, test =
      options.data .. "/" .. name, ("%s/%s-test%s"):format(options.data, set, ending)
    for p, program in ipairs(programs) do
      local means = {}
      for r = 1, report.repeats do
        local result = run(program, train, test, options.seed + r - 1)
        add(means, result, { cpu_seconds = share, others = share })
        add(all[p], result, { cpu_seconds = share, others = share / #names })
      end
      report:row(set, builds[p], unpack(means))
    end
  end
  for p in ipairs(programs) do
    report:row("all", builds[p], unpack(all[p]))
  end
end
