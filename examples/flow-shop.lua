-- The permutation flow shop: every job visits the machines in turn, and the order of the jobs
-- decides when the last one ends. It reads Taillard's files, and takes the flags of `minimize`.
--   gpuea run examples/flow-shop.lua ta051.fsp --seconds 10
local Reader = require("reader")
local ea = require("gpuea")

local options, search = ea.search_options {
  about = "Orders a file's jobs for the least makespan, or 20 jobs that it makes up.",
  minimize = true,
  words = { "data" },
  { "data", "path", help = "the numbers of jobs and machines, then each machine's times" },
  { "problem", "integer", default = 1, min = 1, help = "which one, if the file has several" },
}

---@return number[][] # for each job, its time on each machine
local function read(path)
  local file, times = Reader.open(path), {}
  for _ = 1, options.problem do
    local has_titles = file:take("%a[^\n]*")
    local jobs = file:integer("the number of jobs", 2, 16384)
    local machines = file:integer("the number of machines", 1, 16384)
    if has_titles then -- The seed and the bounds follow, and then another title.
      repeat
      until not file:take("%d+")
      file:take("%a[^\n]*")
    end
    times = {}
    for machine, row in ipairs(file:matrix(machines, jobs, "a time", 0)) do
      for job, time in ipairs(row) do
        times[job] = times[job] or {}
        times[job][machine] = time
      end
    end
  end
  if not file:take("%a") then file:finish() end
  return times
end

local function made_up()
  math.randomseed(1)
  local times = {}
  for job = 1, 20 do
    times[job] = { math.random(99), math.random(99), math.random(99), math.random(99) }
  end
  return times
end

local times = options.data and read(options.data) or made_up()
local machines = #times[1]

local function makespan(p, n)
  local free = {} -- when each machine ends its latest job
  for machine = 1, machines do
    free[machine] = 0
  end
  for i = 1, n do
    local time, ready = times[p[i]], 0
    for machine = 1, machines do
      ready = math.max(ready, free[machine]) + time[machine]
      free[machine] = ready
    end
  end
  return free[machines]
end

search:minimize { permutation = #times, objective = makespan }
search:report()
