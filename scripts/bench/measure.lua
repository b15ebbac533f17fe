-- Timing, and the tables that the suites print.
local context = require("gpuea.base.context")
local core = require("gpuea.core")
local ea = require("gpuea")

local measure = {}

local BATCH_SECONDS = 0.02
local BUFFERS = 4 -- populations evaluated in turn, so that none is still in the cache

---@class ea.Report
---@field rows table<string, any>[]
---@field tables {title: string, columns: string[], lines: string[][]}[]
---@field repeats integer
local Report = {}
Report.__index = Report

---@param repeats integer
---@return ea.Report
function measure.report(repeats)
  return setmetatable({ rows = {}, tables = {}, repeats = repeats }, Report)
end

---Sorts the values.
---@param values number[]
---@return number median
function measure.middle(values)
  table.sort(values)
  return values[math.ceil(#values / 2)]
end

---@param sample fun(): number, any
---@return number median
---@return number spread from the least to the greatest, as a share of the median
---@return any result what the last sample returned beside its number
function Report:median(sample)
  local values, result = {}, nil
  for i = 1, self.repeats do
    values[i], result = sample()
  end
  local median = measure.middle(values)
  return median, (values[#values] - values[1]) / median, result
end

---@param algorithm any one that takes a schedule, if there is one
---@param generations integer
---@param schedule? table
---@return number seconds for one call of `run` and a wait
function measure.run_seconds(algorithm, generations, schedule)
  algorithm:best()
  local start = ea.clock()
  algorithm:run(generations, schedule)
  algorithm.device:wait()
  return ea.clock() - start
end

---Times a generation as the mean of 1,000, including the wait for the device. Each run starts a new
---population, and must improve on it. The CPU runs fewer generations of a large population.
---@param create fun(): ea.Algorithm
---@param schedule? table
---@return number median
---@return number spread
function Report:generation_seconds(create, schedule)
  local function sample()
    local algorithm = create()
    local generations = algorithm.device.name == "cpu"
        and math.min(math.ceil(3e7 / (algorithm.size * algorithm.problem.dim)) + 3, 1000)
      or 1000
    local before, seconds = algorithm:best(), measure.run_seconds(algorithm, generations, schedule)
    assert(algorithm:best() < before or algorithm.size < 100, "the run found nothing better")
    algorithm:free()
    return seconds / generations
  end
  sample()
  return self:median(sample)
end

---@param words (string|number)[] a program and its arguments
---@return string output
---@return number seconds from start to exit
function measure.output_of(words)
  local quoted = {}
  for i, word in ipairs(words) do
    quoted[i] = "'" .. tostring(word):gsub("'", "'\\''") .. "'"
  end
  local start = ea.clock()
  local process = assert(io.popen("exec " .. table.concat(quoted, " ")))
  local output = process:read("*a")
  process:close()
  return output, ea.clock() - start
end

---Runs `biohel` as a process of its own.
---@param device ea.Device
---@param ... string|number its other arguments
---@return number seconds from start to exit
---@return table result its JSON
function measure.biohel(device, ...)
  -- stylua: ignore
  local words = {
    context.program, "run", "biohel", "--json", "--quiet",
    "--device", device.name, "--threads", device.threads, ...
  }
  local output, seconds = measure.output_of(words)
  return seconds, core.read_json(output) or error("the run failed: " .. table.concat(words, " "), 0)
end

---@param contents string
---@return string path of a temporary file that holds them
function measure.temporary_file(contents)
  local path = os.tmpname()
  core.replace_file(path, contents)
  return path
end

---@param name string a file of scripts/bench/
---@return string path of a temporary copy
function measure.unpack_peer(name)
  return measure.temporary_file((assert(core.embedded("scripts/bench/" .. name))))
end

---@param name string a file of scripts/bench/
---@param command string with a place for the program, then one for the source
---@return string? path of the temporary program, if it could be built
function measure.build_peer(name, command)
  local source, program = measure.unpack_peer(name), os.tmpname()
  local status = os.execute(command:format(program, source) .. " 2>/dev/null")
  os.remove(source)
  if status == 0 or status == true then return program end
  os.remove(program)
  return nil
end

---@param work fun(count: integer)
---@param count integer
---@return number
function measure.seconds(work, count)
  local start = ea.clock()
  work(count)
  return ea.clock() - start
end

---The seconds that one more step adds to `work(steps)`, which leaves out what it does only once.
---@param work fun(steps: integer)
---@return number median
---@return number spread
function Report:step_seconds(work)
  work(1)
  local steps, once = 1, measure.seconds(work, 1)
  while
    measure.seconds(work, 1 + steps) < once + math.max(BATCH_SECONDS, once / 2) and steps < 2 ^ 18
  do
    steps = steps * 4
  end
  return self:median(
    function() return (measure.seconds(work, 1 + steps) - measure.seconds(work, 1)) / steps end
  )
end

---The time of one of many evaluations, queued back to back.
---@param create fun(): ea.Population
---@return number median
---@return number spread
function Report:evaluation_seconds(create)
  local buffers = {}
  for b = 1, BUFFERS do
    buffers[b] = create()
  end
  local seconds, spread = self:step_seconds(function(steps)
    for step = 1, steps do
      buffers[step % BUFFERS + 1]:evaluate()
    end
    buffers[1].device:wait()
  end)
  for _, buffer in ipairs(buffers) do
    buffer:free()
  end
  return seconds, spread
end

---Starts a table. Its columns are also the keys of its rows under `--json`.
---@param title string
---@param columns string[]
function Report:table(title, columns)
  self.tables[#self.tables + 1] = { title = title, columns = columns, lines = { columns } }
end

---@param value any
---@return string
local function cell(value)
  if type(value) ~= "number" then return value and tostring(value) or "-" end
  return (value % 1 == 0 or math.abs(value) >= 1000) and ("%.0f"):format(value)
    or ("%.5g"):format(value)
end

---Adds a row to the latest table.
---@param ... any a value for each column
function Report:row(...)
  local current = self.tables[#self.tables]
  local row, line = { table = current.title }, {}
  for i, column in ipairs(current.columns) do
    local value = select(i, ...)
    row[column], line[i] = value, cell(value)
  end
  self.rows[#self.rows + 1], current.lines[#current.lines + 1] = row, line
  ea.notice(table.concat(line, " ")) -- so that a run that is cut short still tells something
end

---@return string
function Report:text()
  local out = {}
  for _, current in ipairs(self.tables) do
    local widths = {}
    for _, line in ipairs(current.lines) do
      for i, text in ipairs(line) do
        widths[i] = math.max(widths[i] or 0, #text)
      end
    end
    out[#out + 1] = (out[1] and "\n" or "") .. current.title
    for _, line in ipairs(current.lines) do
      local padded = {}
      for i, text in ipairs(line) do
        padded[i] = (" "):rep(widths[i] - #text) .. text
      end
      out[#out + 1] = table.concat(padded, "  ")
    end
  end
  return table.concat(out, "\n")
end

return measure
