-- Locals that outlive their chunk. Each stays a true Lua variable: a closure keeps it, and a later
-- chunk that names it is given it as an upvalue. So all functions share it, and the compiler reads
-- it like any other.
local tables = require("gpuea.base.tables")
local tokens = require("gpuea.cli.repl.tokens")

local scope = {}

local KEEP = "__keep_local"
-- Without the assignment, the JIT would take the variable for a constant.
local KEEPING = " " .. KEEP .. "(function() %s = nil end) "

-- stylua: ignore
local NESTING = {
  ["function"] = 1, ["if"] = 1, ["do"] = 1, ["repeat"] = 1, ["("] = 1, ["["] = 1, ["{"] = 1,
  ["end"] = -1, ["until"] = -1, [")"] = -1, ["]"] = -1, ["}"] = -1,
}
-- stylua: ignore
local LAST_OF_A_VALUE = {
  ["end"] = true, ["nil"] = true, ["true"] = true, ["false"] = true,
  [")"] = true, ["]"] = true, ["}"] = true,
}

local keepers = {} ---@type table<string, function> whose only upvalue is the variable of that name

---@param keeper function
local function keep(keeper) keepers[debug.getupvalue(keeper, 1)] = keeper end

---@param token ea.Token outside any block or bracket
---@param following ea.Token?
---@return boolean
local function ends_statement(token, following)
  if not (token.kind == "name" or token.kind == "literal" or LAST_OF_A_VALUE[token.text]) then
    return false
  end
  if not following or following.text == ";" or following.text == "::" then return true end
  local word = following.kind == "name" or following.kind == "keyword"
  return word and following.text ~= "and" and following.text ~= "or"
end

---@param list ea.Token[]
---@param at integer where `local` is
---@return string # code that keeps the variables which it declares
local function keeping(list, at)
  if list[at + 1].text == "function" then return KEEPING:format(list[at + 2].text) end
  local code = ""
  repeat
    code, at = code .. KEEPING:format(list[at + 1].text), at + 2
  until not list[at] or list[at].text ~= ","
  return code
end

---Each top-level local is kept as soon as it is declared, so that a later error cannot lose it.
---@param source string
---@param list ea.Token[]
---@return string # with the same line numbers
local function with_keeping(source, list)
  local parts, copied, depth, pending = {}, 0, 0, nil
  for at, token in ipairs(list) do
    depth = depth + (NESTING[token.text] or 0)
    if depth == 0 and token.text == "local" then
      pending = keeping(list, at)
    elseif depth == 0 and pending and ends_statement(token, list[at + 1]) then
      parts[#parts + 1] = source:sub(copied + 1, token.last) .. pending
      copied, pending = token.last, nil
    end
  end
  return table.concat(parts) .. source:sub(copied + 1)
end

---@param list ea.Token[]
---@return string # the kept locals that it names, since a function can declare only 200
local function mentioned(list)
  local names, seen = { KEEP }, {}
  for _, token in ipairs(list) do
    if keepers[token.text] and not seen[token.text] then
      names[#names + 1], seen[token.text] = token.text, true
    end
  end
  return table.concat(names, ", ")
end

---Like `load`. The chunk sees the locals of earlier ones, and adds its own as it runs.
---@param source string
---@param chunk_name string
---@return function? chunk
---@return string? problem
function scope.load(source, chunk_name)
  local sound, problem = load(source, chunk_name, "t")
  if not sound then return nil, problem end
  source = source:gsub("^\239\187\191", ""):gsub("^#[^\n]*", "") -- allowed only at the very start
  local list = tokens.split(source)
  local form = "local %s = ... return function(...) %s\nend"
  local outer, limit = load(form:format(mentioned(list), with_keeping(source, list)), chunk_name)
  if not outer then return nil, limit end
  local chunk = outer(keep)
  for i = 1, debug.getinfo(chunk, "u").nups do
    local keeper = keepers[debug.getupvalue(chunk, i)]
    if keeper then debug.upvaluejoin(chunk, i, keeper, 1) end
  end
  return chunk
end

---@param name string
---@return any # the local of that name, or else the global. No code is run
function scope.value(name)
  if not keepers[name] then return rawget(_G, name) end
  return (select(2, debug.getupvalue(keepers[name], 1)))
end

---@return string[] # of the locals
function scope.names() return tables.sorted_keys(keepers) end

return scope
