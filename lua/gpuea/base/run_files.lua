-- The files that a run reads and writes, and the check that no output overwrites another of them.
local context = require("gpuea.base.context")
local core = require("gpuea.core")
local errors = require("gpuea.base.errors")
local schema = require("gpuea.base.schema")
local tables = require("gpuea.base.tables")

local run_files = {}

local PIECE_BYTES = 2 ^ 20
local SAMPLED_BYTES, SAMPLES, SAMPLE_BYTES = 2 ^ 26, 256, 2 ^ 12

-- Lua's ways to open a file by name.
local OPENERS =
  { { io, "open" }, { io, "lines" }, { io, "input" }, { _G, "loadfile" }, { _G, "dofile" } }

local opened = {} ---@type table<string, true>

---@param plain function one of `OPENERS`
---@return function
local function noting(plain)
  return function(...)
    local path, mode = ...
    local writes = mode == "w" or mode == "wb" or mode == "a" or mode == "ab"
    if type(path) == "string" and not writes then opened[path] = true end
    return plain(...)
  end
end

---Runs `load_file`, and notes the files that it reads, such as an objective's headers or its data.
---@generic T
---@param load_file fun(...): T
---@param ... any
---@return T
function run_files.load(load_file, ...)
  local plain = {}
  for i, opener in ipairs(OPENERS) do
    plain[i] = opener[1][opener[2]]
    opener[1][opener[2]] = noting(plain[i])
  end
  local ok, result = xpcall(load_file, errors.remember_place, ...)
  for i, opener in ipairs(OPENERS) do
    opener[1][opener[2]] = plain[i]
  end
  if not ok then error(result, 0) end
  return result
end

---@param option ea.Option
---@param value any
---@return string? # the file that it names, if it names one
function run_files.named_by(option, value)
  local is_file = option[1] == "objective" and type(value) == "string" and value:find("%.%l+$")
  return (option[2] == "path" or is_file) and value or nil
end

---Writing to a terminal, a pipe or /dev/null destroys nothing.
---@param path string
---@param other string
---@return boolean
local function replaces(path, other)
  local plain = core.is_plain_file(path)
  return plain and core.same_file(path, other)
end

---Two outputs may be one file before either exists.
---@param a string
---@param b string
---@return boolean
local function same_place(a, b)
  if core.same_file(a, b) then return core.is_plain_file(a) end
  return a:match("[^/]*$") == b:match("[^/]*$")
    and core.same_file(a:match("^.*/") or ".", b:match("^.*/") or ".")
end

---Any word of a shell command may be its program or that program's input.
---@param path string
---@param command string
---@return boolean
local function is_in_command(path, command)
  for _, pattern in ipairs({ ".+", [=[[^%s'"<>|&;()=]+]=], "'(.-)'", '"(.-)"' }) do
    for word in command:gmatch(pattern) do
      if replaces(path, word) then return true end
    end
  end
  return false
end

---@param path string
---@param option ea.Option
---@param value any
---@return boolean
local function is_file_of(path, option, value)
  if option[1] == "command" and type(value) == "string" then return is_in_command(path, value) end
  local other = run_files.named_by(option, value)
  return other ~= nil and (same_place(path, other) or other == "-" and replaces(path, "/dev/stdin"))
end

---@return string[] # the files that users' code has read or required so far
local function loaded_files()
  local paths = tables.sorted_keys(opened)
  for name in pairs(package.loaded) do
    local own = type(name) ~= "string" or name:find("^gpuea%.")
    paths[#paths + 1] = not own and package.searchpath(name, package.path) or nil
  end
  return paths
end

---Fails if the file of this flag is also one that the run reads, or writes for another flag.
---@param values table<string, any> the script's options
---@param name string of the option that names the output
function run_files.check_output(values, name)
  local path = values[name]
  if not path then return end
  local flag = schema.flag(name)
  local function refuse(what) errors.usage("%s: that would overwrite %s", flag, what) end
  local script = context.command:match("^gpuea run (.*[./].*)")
  if script and replaces(path, script) then refuse("the script") end
  for _, option in ipairs(context.declared) do
    if option[1] ~= name and is_file_of(path, option, values[option[1]]) then
      refuse(("%s, which is also the file of %s"):format(path, schema.flag(option[1])))
    end
  end
  for _, other in ipairs(loaded_files()) do
    if replaces(path, other) then refuse(path .. ", which this run reads") end
  end
end

---@param path string
---@return integer? # nil for a pipe
function run_files.size(path)
  local file = core.is_plain_file(path) and io.open(path, "rb")
  if not file then return nil end
  local size = file:seek("end")
  file:close()
  return size
end

---@param path string
---@param sampled? boolean take only the size and some pieces of a large file, with both its ends
---@return number? # a checksum of its bytes. A pipe has none, as reading would use it up
function run_files.digest(path, sampled)
  local file = core.is_plain_file(path) and io.open(path, "rb")
  if not file then return nil end
  local sums, size = {}, sampled and run_files.size(path) or 0
  if size < SAMPLED_BYTES then
    for piece in file:lines(PIECE_BYTES) do
      sums[#sums + 1] = core.checksum(piece)
    end
  else
    for s = 0, SAMPLES do
      file:seek("set", math.floor((size - SAMPLE_BYTES) * s / SAMPLES))
      sums[s + 1] = core.checksum(size .. (file:read(SAMPLE_BYTES) or ""))
    end
  end
  file:close()
  return core.checksum(table.concat(sums, " "))
end

return run_files
