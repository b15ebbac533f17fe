-- Models the arguments of a compiled function: an objective's genes, or a kernel's arrays.
local value = require("gpuea.compute.compiler.value")

local arguments = {}

---A kernel is specialised for these properties of each argument.
---@class ea.Parameter
---@field position integer the first one with this argument
---@field type? "fp32"|"fp64"|"integer" for an array
---@field rows? integer
---@field open? boolean it may have fewer rows than that, or any number if that is nil
---@field columns? integer|true nil for a list, and true for any number
---@field pitch? integer nil if it has any number of columns
---@field group? integer see ea_pop
---@field boxed? boolean genes, which stay in their box
---@field whole? boolean for a number
---@field declared? boolean the number is an integer by declaration, whatever its use
---@field flag? boolean for true or false
---@field written? boolean what the compiler found
---@field [string] any

---@param g ea.Graph
---@param dim integer
---@return ea.Value
function arguments.genes(g, dim)
  local genes = { kind = "table" }
  function genes.length() return g:constant(dim) end
  function genes.index(_, _, of, key, tested)
    local offset, found = value.index(g, of, key, 1, g:constant(dim), tested)
    return value.if_found(g, value.of_number(g, g:append({ op = "gene", offset })), found)
  end
  function genes.store(_, _, of) g:refuse("writing to the genes, %s", of.name or "x") end
  return value.of_object(g, genes)
end

---A list on the device, or one row of a table there.
---@param g ea.Graph
---@param array ea.Parameter
---@param length ea.Node
---@return ea.Object
local function numbers_of(g, array, length)
  local list = { kind = "table" }
  local function address(of, offset)
    if array.columns then return of.number, offset end
    return offset, g:constant(0)
  end
  function list.length() return length end
  function list.index(_, _, of, key, tested)
    local offset, found = value.index(g, of, key, 1, length, tested)
    local number = g:append({ op = "load", array = array, address(of, offset) })
    return value.if_found(g, value.of_number(g, number), found)
  end
  function list.store(_, _, of, key, item)
    local row, column = address(of, (value.index(g, of, key, 1, length)))
    local number = value.number(g, item, "storing", "an array holds only numbers")
    if array.type == "integer" then
      number = g:append({
        op = "check",
        stored = true,
        subject = of.name,
        number,
        g:constant(-2 ^ 31),
        g:constant(2 ^ 31 - 1),
      })
    end
    array.written = true
    g:append({ op = "store", array = array, row, column, number })
  end
  return list
end

---@param g ea.Graph
---@param array ea.Parameter
---@return ea.Value
local function array_of(g, array)
  local rows = g:append({ op = "argument", parameter = array })
  if not array.columns then return value.of_object(g, numbers_of(g, array, rows)) end
  local columns = array.pitch and g:constant(array.columns --[[@as integer]])
    or g:append({ op = "columns", parameter = array })
  local row, whole = numbers_of(g, array, columns), { kind = "table" }
  function whole.length() return rows end
  function whole.index(_, _, of, key, tested)
    local offset, found = value.index(g, of, key, 1, rows, tested)
    local item = value.of_object(g, row, offset)
    item.name = of.name and of.name .. "[...]"
    return value.if_found(g, item, found)
  end
  function whole.store(_, _, of)
    g:refuse("replacing a row of %s: copy its items", of.name or "an array")
  end
  return value.of_object(g, whole)
end

---@param g ea.Graph
---@param count integer of individuals
---@param parameters ea.Parameter[]
---@return ea.Value[]
function arguments.of_kernel(g, count, parameters)
  local list = { value.of_number(g, g:append({ op = "individual", count = count })) }
  for position, parameter in ipairs(parameters) do
    if parameter.position < position then
      list[position + 1] = list[parameter.position + 1]
    elseif parameter.type then
      list[position + 1] = array_of(g, parameter)
    elseif parameter.flag ~= nil then
      list[position + 1] = value.of_plain(g, parameter.flag)
    else
      list[position + 1] = value.of_number(g, g:append({ op = "argument", parameter = parameter }))
    end
  end
  return list
end

return arguments
