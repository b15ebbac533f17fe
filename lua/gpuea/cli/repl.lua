-- The interactive prompt. Its parts are in repl/.
local context = require("gpuea.base.context")
local ea = require("gpuea")
local errors = require("gpuea.base.errors")
local help = require("gpuea.cli.repl.help")
local input = require("gpuea.cli.repl.input")
local options = require("gpuea.cli.options")
local output = require("gpuea.base.output")
local process = require("gpuea.cli.process")
local scope = require("gpuea.cli.repl.scope")
local show = require("gpuea.cli.repl.show")
local signals = require("gpuea.base.signals")

local repl = {}

local CHUNK_NAME = "=stdin"
-- A plain `return` would make a tail call, and errors would then name a line of this file.
local EXPRESSION = "return (function(...) return ... end)(%s\n)"

---@return integer
local function width() return process.terminal_width(1) or 80 end

---The global `help`.
---@param ... any
local function print_help(...)
  print(select("#", ...) == 0 and help.OVERVIEW or help.about((...), width()))
end

---@param ... any
local function print_results(...)
  if select("#", ...) == 1 and rawequal(..., print_help) then return print_help() end
  local shown = {}
  for i = 1, select("#", ...) do
    shown[i] = show.value((select(i, ...)), width())
  end
  local line = table.concat(shown, "\t")
  if shown[1] then print(line:find("\n") and table.concat(shown, "\n") or line) end
end

---@param problem string? a syntax error
---@return boolean # whether more lines might mend it
local function is_unfinished(problem) return (problem or ""):find("near '<eof>'$") ~= nil end

---@param source string
---@return function? chunk
---@return string? problem
---@return boolean? unfinished
local function compile(source)
  local is_expression, as_expression = load("return " .. source, CHUNK_NAME, "t")
  local values = source:gsub(";%s*$", "")
  local expression = is_expression and scope.load(EXPRESSION:format(values), CHUNK_NAME)
  if expression then return expression end
  local chunk, problem = scope.load(source, CHUNK_NAME)
  local open_quote = (problem or ""):find("unfinished string") and not source:find("\\z?$")
  return chunk, problem, (is_unfinished(problem) or is_unfinished(as_expression)) and not open_quote
end

---@param line string
---@return boolean
local function asks_to_leave(line)
  local word = line:match("^%s*(%a+)%s*$") or line:match("^%s*(%a+)%(%)%s*$")
  return (word == "exit" or word == "quit") and scope.value(word) == nil
end

---Reads lines until they make an expression or a statement, and runs that.
---@param lines ea.Input
---@return boolean more false at the end of the input
local function step(lines)
  io.stdout:flush()
  local source = lines.read("> ", "")
  if not source and process.terminal_width(0) then io.stderr:write("\n") end
  if not source or asks_to_leave(source) then return false end
  local chunk, problem, unfinished = compile(source)
  while not chunk and unfinished do
    local more = lines.read(">> ", source .. "\n")
    if not more then break end
    source = source .. "\n" .. more
    chunk, problem, unfinished = compile(source)
  end
  lines.remember(source)
  if not chunk then error(problem, 0) end
  print_results(chunk())
  return true
end

---@param problem any
local function report(problem)
  local printable, message = pcall(tostring, problem)
  message = printable and type(message) == "string" and message or "an error with no message"
  io.stderr:write(message, "\n")
  for _, place in ipairs(errors.take_places()) do
    if not message:find(place .. ":", 1, true) then io.stderr:write("  at ", place, "\n") end
  end
end

---Runs some work, and puts right whatever an error or Ctrl-C left half done.
---@param work fun(): any
---@return boolean finished
---@return any result or the error
---@return boolean interrupted
local function attempt(work)
  local finished, result, interrupted = process.attempt(work, errors.remember_place)
  signals.reset()
  output.clear_progress()
  io.stdout:flush()
  if interrupted then
    errors.take_places()
    io.stderr:write("\ninterrupted\n")
  end
  return finished, result, interrupted
end

---A script that could not start, or only showed its help, leaves nothing to look at.
---@param script fun(compile: function)
local function run_script(script)
  local finished, problem, interrupted = attempt(function() script(scope.load) end)
  context.arguments = {}
  if finished or interrupted then return end
  if problem == options.HELP_SHOWN or errors.is_usage(problem) then error(problem, 0) end
  report(problem)
end

---@param script? fun(compile: function) runs first, with a `load` that keeps top-level locals
function repl.run(script)
  rawset(_G, "help", print_help)
  if script then run_script(script) end
  local lines = input.open()
  if process.terminal_width(0) then
    print(("gpuea %s. The library is `ea`. Type `help`; Ctrl-D leaves."):format(ea.version))
  end
  while not context.terminated do
    local finished, result, interrupted = attempt(function() return step(lines) end)
    if not interrupted then
      if finished and not result then break end
      if not finished then report(result) end
    end
  end
end

return repl
