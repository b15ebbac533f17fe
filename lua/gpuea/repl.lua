-- The interactive prompt.
local core = require("gpuea.core")
local output = require("gpuea.output")
local session = require("gpuea.session")
local text = require("gpuea.text")

local repl = {}

local MAX_DEPTH, MAX_ITEMS = 3, 40

local HELP = [[
Type Lua: an expression prints its values. The library is `ea`, as in
  data = ea.load("bundled:examples/loans-train.csv")
`ea` alone lists its functions. `exit` or Ctrl-D leaves.]]
local NO_EDITING = "arrow keys do not work here; `rlwrap gpuea` adds history and line editing"

---@param value any
---@param depth integer
---@return string
local function show(value, depth)
  if type(value) == "string" and depth > 0 then return text.quote(value) end
  if type(value) ~= "table" or getmetatable(value) or depth == MAX_DEPTH then
    return tostring(value)
  end
  local items, named = {}, {}
  for i = 1, math.min(#value, MAX_ITEMS) do
    items[i] = show(value[i], depth + 1)
  end
  if #value > MAX_ITEMS then items[#items + 1] = "..." end
  for key, item in next, value do
    if type(key) ~= "number" or key % 1 ~= 0 or key < 1 or key > #value then
      named[#named + 1] = tostring(key) .. " = " .. show(item, depth + 1)
    end
  end
  table.sort(named)
  items[#items + 1] = named[1] and table.concat(named, ", ")
  return items[1] and "{ " .. table.concat(items, ", ") .. " }" or "{}"
end

---@param ok boolean
---@param ... any the results, or the error
local function print_results(ok, ...)
  if not ok then error((...), 0) end
  local shown = {}
  for i = 1, select("#", ...) do
    shown[i] = show((select(i, ...)), 0)
  end
  output.clear_progress()
  if shown[1] then print(table.concat(shown, "\t")) end
end

---@param prompt string
---@return string? line
local function read_line(prompt)
  if core.terminal_width(0) then
    io.stdout:write(prompt)
    io.stdout:flush()
  end
  return io.stdin:read("*l")
end

---@param line string?
---@return string? word if the line is just one, and no global has that name
local function bare_word(line)
  local word = line and (line:match("^%s*(%a+)%s*$") or line:match("^%s*(%a+)%(%)%s*$"))
  return word and rawget(_G, word) == nil and word or nil
end

---Reads lines until they make an expression or a statement, and runs that.
---@return boolean more false at the end of the input
local function step()
  local source = read_line("> ")
  local word = bare_word(source)
  if word == "exit" or word == "quit" then return false end
  if word == "help" then
    print(HELP)
    return true
  end
  while source do
    local chunk, problem = load("return " .. source, "=stdin", "t")
    if not chunk then
      chunk, problem = load(source, "=stdin", "t")
    end
    if chunk then
      print_results(pcall(chunk))
      return true
    end
    if source:find("\27", 1, true) then error(NO_EDITING, 0) end
    local more = tostring(problem):match("<eof>'?$") and read_line(">> ")
    source = more and source .. "\n" .. more or error(problem, 0)
  end
  return false
end

function repl.run()
  local terminal = core.terminal_width(0)
  if terminal then
    print(("gpuea %s. The library is `ea`; Ctrl-D leaves."):format(require("gpuea").version))
  end
  repeat
    local ok, result = pcall(step)
    local interrupted = core.take_interrupt()
    output.clear_progress()
    if interrupted or not ok then
      io.stdout:flush()
      io.stderr:write(interrupted and "\ninterrupted" or tostring(result), "\n")
    end
  until ok and not result and not interrupted
  session.interrupted = false
  if terminal then print() end
end

return repl
