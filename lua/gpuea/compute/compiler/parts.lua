-- Cuts a long function into parts. A C compiler's time grows with the square of a function's
-- length, so parts of a bounded length, which it may not inline, make the build linear.
--
-- The parts are called in turn, and share their variables through a struct. A jump to another part
-- returns the number of its label, and each part passes that on unless the label is its own.
local graph = require("gpuea.compute.compiler.graph")

local parts = {}

local LONG, PART = 2000, 200 -- in operations that become about one instruction
local HEAVY_WEIGHT = 10

---A C compiler expands these operations into much code.
parts.HEAVY = graph.set([[div mod sqrt root rsqrt pow exp log log2 log10 sin cos tan asin acos atan
  atan2 sinh cosh tanh fmod ldexp mantissa exponent draw index]])

local PART_FORM = [[
EA_NOINLINE int EA_NAME(part_%d)(const %s *x, struct EA_NAME(kept) *__restrict kept, int next)
{
%s
    switch (next) {
    case 0: break;%s
    default: return next;
    }%s
    next = 0;
leave:;
%s
    return next;
}
]]

---@param node ea.Node
---@return integer
function parts.weight(node)
  return (parts.HEAVY[node.op] or node.op == "put" and node.cell.grows) and HEAVY_WEIGHT or 1
end

---Marks the function, and each of its loops, as `long` if it is to be cut.
---@param g ea.Graph
function parts.mark_long(g)
  local weights = {}
  g:each(function(node)
    local around = node.block.loop or g
    while around do
      weights[around] = (weights[around] or 0) + parts.weight(node)
      around.long = weights[around] > LONG
      around = around ~= g and (around.parent or g)
    end
  end)
end

---@class ea.Part
---@field text string
---@field names string[] the declared names that it uses

---@class ea.Variable
---@field text string without the first value
---@field first? string that value
---@field form "constant"|"array"|"scalar"
---@field users integer

---@param declared string[]
---@return table<string, ea.Variable>
---@return string[] names in order
local function read_declarations(declared)
  local declarations, names = {}, {}
  for k, text in ipairs(declared) do
    local head, name, follows = text:match("^(.-([%w_]+)) ?([%[=;])")
    local constant = follows == "=" and (head:find("^const ") or head:find("*", 1, true))
    local first = not constant and text:match("= (.*);") or nil
    names[k], declarations[name] =
      name, {
        text = first and head .. ";" or text,
        first = first,
        form = constant and "constant" or follows == "[" and "array" or "scalar",
        users = first and 1 or 0,
      }
  end
  return declarations, names
end

---@param w ea.Writer
---@return ea.Part[]
local function cut(w)
  local list, from, weight = {}, 2, 0 -- the declarations come first
  for k, line in ipairs(w.lines) do
    if k == #w.lines or line.weight and line.weight - weight > PART then
      list[#list + 1] = { text = "\n" .. w:text(from, k), names = {} }
      from, weight = k + 1, line.weight
    end
  end
  return list
end

---Turns each jump to another part into a return.
---@param list ea.Part[]
---@return table<string, true> entries the labels that those jumps are for
local function return_from_jumps(list)
  local entries = {}
  for _, part in ipairs(list) do
    part.text = part.text:gsub("goto (at_(%d+));", function(label, number)
      if part.text:find("\n" .. label .. ":", 1, true) then return nil end
      entries[label] = true
      return ("{ next = %s; goto leave; }"):format(number)
    end)
  end
  return entries
end

---A part that is entered again has lost its own variables, so each entry counts as a new user.
---@param part ea.Part
---@param declarations table<string, ea.Variable>
---@param entries table<string, true>
local function list_names(part, declarations, entries)
  local seen, stretch = {}, 0
  for name, follows in part.text:gmatch("([%w_]+)(:?)") do
    stretch = stretch + (follows == ":" and entries[name] and 1 or 0)
    if declarations[name] and seen[name] ~= stretch then
      if not seen[name] then table.insert(part.names, name) end
      seen[name], declarations[name].users = stretch, declarations[name].users + 1
    end
  end
end

---@param declaration ea.Variable
---@return boolean
local function is_kept(declaration)
  return declaration.form == "array" or declaration.form == "scalar" and declaration.users > 1
end

---A part works on copies of the scalars, which can then be in registers and in OpenMP's clauses.
---@param part ea.Part
---@param declarations table<string, ea.Variable>
---@return string before
---@return string after
local function copy_variables(part, declarations)
  local before, after = {}, {}
  for _, name in ipairs(part.names) do
    local declaration = declarations[name]
    if not is_kept(declaration) then
      before[#before + 1] = "    " .. declaration.text
    elseif declaration.form == "scalar" then
      before[#before + 1] = ("    %s = kept->%s;"):format(declaration.text:sub(1, -2), name)
      after[#after + 1] = ("    kept->%s = %s;"):format(name, name)
    end
  end
  return table.concat(before, "\n"), table.concat(after, "\n")
end

---@param part ea.Part
---@param declarations table<string, ea.Variable>
---@param entries table<string, true>
---@return string before
---@return string cases
---@return string body
---@return string after
local function sections(part, declarations, entries)
  local cases, before, after = {}, copy_variables(part, declarations)
  local body = part.text:gsub("([%w_]+)(:?)", function(name, follows)
    if follows == ":" and entries[name] then
      cases[#cases + 1] = ("\n    case %s: goto %s;"):format(name:match("%d+"), name)
    end
    return declarations[name] and declarations[name].form == "array" and "kept->" .. name .. follows
  end)
  return before, table.concat(cases), body, after
end

---@param w ea.Writer which has written a long function, but for its `return`
---@param context string the type of that function's argument
---@return string definitions that go before the function
---@return string body
function parts.split(w, context)
  local declarations, names = read_declarations(w.lines[1])
  local list = cut(w)
  local entries = return_from_jumps(list)
  for _, part in ipairs(list) do
    list_names(part, declarations, entries)
  end
  local definitions = { "struct EA_NAME(kept) {" }
  local body = { "    struct EA_NAME(kept) kept;" }
  for _, name in ipairs(names) do
    local declaration = declarations[name]
    if is_kept(declaration) or declaration.first then
      table.insert(definitions, "    " .. declaration.text)
    end
    if declaration.first then
      table.insert(body, ("    kept.%s = %s;"):format(name, declaration.first))
    end
  end
  table.insert(definitions, "};\n")
  table.insert(body, "    int next = 0;\n    do {")
  for k, part in ipairs(list) do
    table.insert(definitions, PART_FORM:format(k, context, sections(part, declarations, entries)))
    table.insert(body, ("        next = EA_NAME(part_%d)(x, &kept, next);"):format(k))
  end
  table.insert(body, "    } while (next);")
  return table.concat(definitions, "\n"), table.concat(body, "\n")
end

return parts
