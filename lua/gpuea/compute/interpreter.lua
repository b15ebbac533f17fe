-- Runs a kernel in LuaJIT, on copies of its arrays, when it cannot be compiled.
local array = require("gpuea.compute.array")
local errors = require("gpuea.base.errors")
local program = require("gpuea.compute.program")
local tables = require("gpuea.base.tables")

local interpreter = {}

-- These want real tables, so during a run they are replaced by ones that see through a proxy.
local TABLE_FUNCTIONS = {
  [_G] = { "ipairs", "next", "pairs", "type", "unpack" },
  [table] = { "sort" },
}
local ipairs, pairs, type, unpack = ipairs, pairs, type, unpack

---@type table<ea.Parameter[], table<integer, true>>
local replaced_for = setmetatable({}, { __mode = "k" })

---@param a any
---@param b any
---@return boolean
local function same(a, b)
  if type(a) ~= "table" or type(b) ~= "table" then return a == b or a ~= a and b ~= b end
  for i = 1, math.max(#a, #b) do
    if not same(a[i], b[i]) then return false end
  end
  return true
end

---Only userdata can both have a length and see every store.
---@param rows number[][]
---@param columns integer
---@return userdata # that stands for the rows, and stores a copy of any row that it is given
local function copying(rows, columns)
  local proxy = newproxy(true)
  local meta = getmetatable(proxy)
  meta.__index = rows
  function meta.__len() return #rows end
  function meta.__newindex(_, i, row)
    if type(row) ~= "table" or #row ~= columns then
      error(("a row is given something other than a list of %d numbers"):format(columns), 2)
    end
    rows[i] = tables.copy_list(row)
  end
  return proxy
end

---A proxy is slower than a table, so only the arguments that have rows replaced get one. The
---compiler has marked such stores up to its refusal, and this finds the rest in `f` itself.
---@param f function
---@param parameters ea.Parameter[]
---@return table<integer, true> # the positions of those arguments
local function replaced_in(f, parameters)
  local replaced, in_lua = {}, debug.getinfo(f, "S").what ~= "C"
  local proto = in_lua and require("gpuea.compute.compiler.dump").read(f) or nil
  local code = proto and require("gpuea.compute.compiler.bytecode").decode(proto) or {}
  for _, instruction in ipairs(code) do
    local parameter = instruction.kind == "store" and parameters[instruction[1]]
    if parameter and parameter.columns and proto and instruction[1] < proto.parameters then
      replaced[parameter.position] = true
    end
  end
  for position, parameter in ipairs(parameters) do
    replaced[position] = replaced[position] or parameter.replaced
  end
  return replaced
end

---@param rows_of table<userdata, table> by proxy
---@return fun() restore
local function see_through(rows_of)
  local originals = {}
  for library, names in pairs(next(rows_of) and TABLE_FUNCTIONS or {}) do
    originals[library] = {}
    for _, name in ipairs(names) do
      local original = library[name]
      originals[library][name] = original
      library[name] = function(t, ...) return original(rows_of[t] or t, ...) end
    end
  end
  return function()
    for library, functions in pairs(originals) do
      tables.update(library, functions)
    end
  end
end

---@param f function
---@param count integer
---@param given any[]
---@param rows_of table<userdata, table> by proxy
local function call_each(f, count, given, rows_of)
  local restore = see_through(rows_of)
  local done, failure = xpcall(function()
    for i = 1, count do
      f(i, unpack(given))
    end
  end, errors.remember_place)
  restore()
  if not done then error(failure, 0) end
end

---@param copies table<ea.Array, table>
local function mention_shared_rows(copies)
  local seen = {}
  for each, rows in pairs(copies) do
    for _, row in ipairs(each.columns and rows or {}) do
      if seen[row] then
        program.notice_once("a helper stores a row, which LuaJIT then shares instead of copying")
      end
      seen[row] = true
    end
  end
end

---Genes go back first, as they void a fitness.
---@param f function
---@param call ea.Call
---@param parameters ea.Parameter[]
function interpreter.run(f, call, parameters)
  local copies, before, given, rows_of = {}, {}, {}, {}
  local replaced = replaced_for[parameters] or replaced_in(f, parameters)
  replaced_for[parameters] = replaced
  for k, each in ipairs(call.given) do
    if parameters[k].position < k then
      given[k] = given[parameters[k].position]
    elseif type(each) == "table" then
      copies[each], before[each] = array.peek(each), array.peek(each)
      given[k] = replaced[k] and copying(copies[each], each.columns) or copies[each]
      rows_of[given[k]] = replaced[k] and copies[each] or nil
    else
      given[k] = each
    end
  end
  call_each(f, call.count, given, rows_of)
  mention_shared_rows(copies)
  local changed = {}
  for k, each in ipairs(call.given) do
    if copies[each] and parameters[k].position == k and not same(copies[each], before[each]) then
      array.refuse_overlap(call.given, k)
      table.insert(changed, each.columns and 1 or #changed + 1, each)
    end
  end
  for _, each in ipairs(changed) do
    array.poke(each, copies[each])
  end
end

return interpreter
