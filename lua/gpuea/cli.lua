-- The command line.
local cluster = require("gpuea.base.cluster")
local context = require("gpuea.base.context")
local core = require("gpuea.core")
local device = require("gpuea.compute.device")
local ea = require("gpuea")
local errors = require("gpuea.base.errors")
local options = require("gpuea.cli.options")
local output = require("gpuea.base.output")
local process = require("gpuea.cli.process")
local terminal = require("gpuea.cli.terminal")
local text = require("gpuea.base.text")

local cli = {}

local DONE, FAILED, WRONG_USAGE, INTERRUPTED, TERMINATED = 0, 1, 2, 130, 143

local USAGE = [[
usage: gpuea                       the REPL, with the library loaded as `ea`
       gpuea run SCRIPT [options]  a Lua file, or one of: %s
       gpuea run SCRIPT --help     its options
       gpuea run -i SCRIPT ...     the REPL afterwards, with the script's locals
       gpuea -e CODE [options]     one chunk of Lua
       gpuea devices               the CPU and the CUDA cards that can be used
       gpuea --help | --version]]

local ours = false -- whether a bundled script is running, whose lines mean nothing to users

---@return string[]
local function bundled_names()
  local names = {}
  for _, path in ipairs(core.embedded_paths()) do
    names[#names + 1] = path:match("^scripts/([^/]+)%.lua$")
  end
  return names
end

---A file wins over a bundled script of the same path, and a bare name is the bundled one.
---@param name string
---@return string source
---@return string path
local function find_script(name)
  local bundled = "scripts/" .. name .. ".lua"
  if core.embedded(bundled) then return core.embedded(bundled) or "", bundled end
  local file, problem = io.open(name, "rb")
  local source = core.embedded(name)
  if file then
    source, problem = file:read("*a")
    problem = problem and name .. ": " .. problem
    file:close()
  end
  if not source and not name:find("[./]") then
    errors.usage("no script is named %s%s", text.show(name), text.suggest(name, bundled_names()))
  end
  return source or error(problem, 0), name
end

---Whether compiled code has this constant, which a mention in a comment or a longer string is not.
---@param code any a function, or the prototype of one
---@param name string
---@return boolean
local function has_constant(code, name)
  local util = require("jit.util")
  for i = 1, util.funcinfo(code).gcconsts do
    local constant = util.funck(code, -i)
    if constant == name or type(constant) == "proto" and has_constant(constant, name) then
      return true
    end
  end
  return false
end

---@param source string
---@param chunk_name string
---@param arguments string[]
---@param compile? function in place of `load`
local function run_source(source, chunk_name, arguments, compile)
  local chunk, problem = (compile or load)(source, chunk_name, "t")
  if not chunk then error(problem, 0) end
  context.arguments = arguments
  -- A script that declares no options still takes the common ones, so guess before it runs.
  local function calls(name)
    return source:find("%." .. name .. "%s*[({]") and has_constant(chunk, name)
  end
  if not (calls("options") or calls("search_options") or calls("learner")) then
    options.parse({})
  end
  local returned = chunk()
  if type(returned) == "table" and require("gpuea.learn").is_learner(returned) then
    require("gpuea.cli.learn").run(returned, compile and _G or {})
  end
  if calls("learner") and not (context.parsed or calls("learn")) then
    errors.fail(
      "%s: expected the script to end with `return ea.learner { ... }`",
      chunk_name:sub(2)
    )
  end
  if arguments[1] and not context.parsed then
    errors.usage("the script never called ea.options, so %s had no effect", text.show(arguments[1]))
  end
end

---@param name string?
---@param ... string
---@return fun(compile: function?) run
local function prepare_script(name, ...)
  if not name or name:match("^%-") then errors.usage("run: expected a script's name or path") end
  ---@cast name -nil
  local source, path = find_script(name)
  context.command, ours = "gpuea run " .. name, source == core.embedded(path)
  local folder = path:match("^[^;?]*/") or "./"
  package.path = folder .. "?.lua;" .. package.path
  table.insert(package.loaders, function(module) -- for a bundled example, away from its files
    local file = folder .. module .. ".lua"
    return core.embedded(file) and load(assert(core.embedded(file)), "@" .. file) or nil
  end)
  local arguments = { ... }
  return function(compile) run_source(source, "@" .. path, arguments, compile) end
end

---@param script? fun(compile: function?) to run first
local function open_repl(script)
  if cluster.size > 1 then errors.usage("the REPL is for one rank, so give several a script") end
  require("gpuea.cli.repl").run(script)
end

---@type table<string, fun(first: string?, ...: string)>
local commands = {}

function commands.run(first, ...)
  if first == "-i" then return open_repl(prepare_script(...)) end
  prepare_script(first, ...)()
end

commands["-e"] = function(code, ...)
  if not code then errors.usage("-e: expected some Lua code") end
  context.command = "gpuea -e CODE"
  if code == "--help" or code == "-h" then return run_source("", "=-e", { code }) end
  run_source(code or "", "=-e", { ... })
end

function commands.devices(extra)
  if extra then errors.usage("devices: expected nothing more, got %s", text.show(extra)) end
  print(device.describe_all())
end

commands["--help"] = function() print(USAGE:format(table.concat(bundled_names(), ", "))) end
commands["-h"], commands.help = commands["--help"], commands["--help"]
commands["--version"] = function() print("gpuea " .. ea.version) end

---@param argv string[]
local function dispatch(argv)
  if not argv[1] then return open_repl() end
  if not commands[argv[1]] then
    local hint = (argv[1]:find("%.lua$") or core.embedded("scripts/" .. argv[1] .. ".lua"))
      and " (did you mean run " .. argv[1] .. "?)"
    errors.usage(
      "unknown command %s%s",
      text.show(argv[1]),
      hint or text.suggest(argv[1], { "run", "devices" })
    )
  end
  commands[argv[1]](unpack(argv, 2))
end

---@param problem any
---@return integer status
local function report(problem)
  io.stdout:flush()
  if cluster.rank > 0 then -- if rank 0 fails too, it ends the job, and only its message shows
    process.pause(1)
    io.stderr:write("gpuea: rank ", cluster.rank, " failed\n")
  end
  local flag, rest = tostring(problem):match("^(%-%-[%w-]+)(.*)")
  if errors.is_usage(problem) and context.origins[flag] then -- the fault is a config file's
    io.stderr:write("gpuea: ", context.origins[flag], rest, "\n")
    return FAILED
  end
  io.stderr:write("gpuea: ", tostring(problem), "\n")
  if errors.is_usage(problem) then
    io.stderr:write("Try: ", context.command, " --help\n")
    return WRONG_USAGE
  end
  for _, place in ipairs(ours and {} or errors.take_places()) do
    if not tostring(problem):find(place .. ":", 1, true) then
      io.stderr:write("  at ", place, "\n")
    end
  end
  return FAILED
end

---@param ok boolean
---@param problem any
---@param interrupted boolean
---@return integer status
local function ending(ok, problem, interrupted)
  if context.terminated then return TERMINATED end
  if interrupted then io.stderr:write("gpuea: interrupted\n") end
  if interrupted or (ok and context.interrupted) then return INTERRUPTED end
  return (ok or problem == options.HELP_SHOWN) and DONE or report(problem)
end

---@param argv string[] with the program's name at 0
---@return integer status
---@return boolean? whole the script ran to its end, even if a signal cut its work short
function cli.main(argv)
  context.program = argv[0]
  rawset(_G, "ea", ea)
  output.sink = terminal
  terminal.guard_progress()
  local ok, problem = xpcall(dispatch, errors.remember_place, argv)
  local interrupted = core.take_interrupt()
  output.clear_progress()
  local status = ending(ok, problem, interrupted)
  for _, unwritten in ipairs(output.take_unwritten()) do
    io.stdout:flush()
    io.stderr:write("gpuea: ", unwritten, "\n")
    status = FAILED
  end
  return status, ok
end

return cli
