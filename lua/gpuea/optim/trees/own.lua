-- Compiles a user's own operators to the source that kernels/optim/tree_own.h includes.
local compiler = require("gpuea.compute.compiler")
local errors = require("gpuea.base.errors")
local ffi = require("ffi")

local own = {}

---The operands, or the ends of their ranges, come as a list.
---@param f function
---@param count integer of its arguments: 1, 2 or 4
---@param second? boolean whether its second result is wanted
---@return function
local function on_list(f, count, second)
  local function pick(first, other)
    if second then return other end
    return first
  end
  if count == 1 then
    return function(x) return pick(f(x[1])) end
  elseif count == 2 then
    return function(x) return pick(f(x[1], x[2])) end
  end
  return function(x) return pick(f(x[1], x[2], x[3], x[4])) end
end

---@param operator ea.TreeOperator
---@return (function|false)[] # in the order of ea_own_part, with false for any that is not given
local function parts_of(operator)
  local arity, derivative, interval = operator.arity, operator.derivative, operator.interval
  return {
    on_list(operator.value, arity),
    derivative and on_list(derivative, arity) or false,
    derivative and arity == 2 and on_list(derivative, arity, true) or false,
    interval and on_list(interval, 2 * arity) or false,
    interval and on_list(interval, 2 * arity, true) or false,
  }
end

---@param data string
---@return string # its words as C's initializers
local function words_of(data)
  local words = ffi.new("uint64_t[?]", #data / 8 + 1)
  local listed = {}
  ffi.copy(words, data, #data)
  for k = 0, math.floor(#data / 8) do
    listed[k + 1] = "0x" .. bit.tohex(words[k]) .. "ull"
  end
  return table.concat(listed, ",")
end

---@param list ea.TreeOperator[] by their codes
---@param first integer the code of the first that is the user's
---@return string
function own.source(list, first)
  local functions, each_operator, each_part = {}, {}, {}
  for code = first, #list do
    local role = "the operator " .. list[code].name
    table.insert(
      each_operator,
      ("%s(%d)"):format(list[code].arity == 1 and "unary" or "binary", code)
    )
    for part, f in ipairs(parts_of(list[code])) do
      local name = ("own_%d_%d"):format(code, part - 1)
      if f then
        table.insert(functions, { name = name, role = role, f = f, operands = {} })
        table.insert(each_part, ("m(%d, %d, %s_of)"):format(code, part - 1, name))
      end
    end
  end
  local compiled, refusal = compiler.on_genome(functions, 4)
  if not compiled then errors.fail("trees: operators: %s", refusal) end
  assert(compiled)
  if compiled.draws then errors.fail("trees: operators: an operator cannot draw random numbers") end
  if compiled.faults[1] then
    local form = "trees: operators: an operator must never fail, but this could happen: %s"
    errors.fail(form, compiled.faults[1].message)
  end
  return table.concat({
    ("#define EA_EACH_OWN(unary, binary) %s"):format(table.concat(each_operator, " ")),
    ("#define EA_EACH_OWN_PART(m) %s"):format(table.concat(each_part, " ")),
    ("EA_OWN_DATA ea_own_data[] = {%s};"):format(words_of(compiled.data)),
    compiled.source,
  }, "\n")
end

return own
