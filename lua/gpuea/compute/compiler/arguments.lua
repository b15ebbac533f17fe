-- Models the arguments of a compiled function: an objective's genes, or a kernel's arrays.
local choice = require("gpuea.compute.compiler.choice")
local either = require("gpuea.compute.compiler.either")
local value = require("gpuea.compute.compiler.value")

local arguments = {}

---A kernel is specialised for these properties of each argument.
---@class ea.Parameter
---@field position integer the first one with this argument
---@field type? "fp32"|"fp64"|"integer" for an array
---@field rows? integer
---@field open? boolean it may have fewer rows than that, or any number if that is nil
---@field columns? integer|true nil for a list, and true for any number
---@field pitch? integer nil if it is known only at run time
---@field group? integer see ea_pop
---@field boxed? boolean genes, which stay in their box
---@field whole? boolean for a number
---@field declared? boolean the number is an integer by declaration, whatever its use
---@field flag? boolean for true or false
---@field written? boolean what the compiler found
---@field replaced? boolean whether whole rows are stored in it
---@field members? ea.Parameter[] if it stands for one of these, which a load's third operand names
---@field [string] any

---@param g ea.Graph
---@param dim integer
---@param range? integer[] the least and the greatest, if the genes are integers
---@return ea.Value
function arguments.genes(g, dim, range)
  local genes = { kind = "table", or_local = either.new }
  genes.outside = genes
  function genes.length() return g:constant(dim) end
  function genes.index(_, _, of, key, tested)
    local offset, found = value.index(g, of, key, 1, g:constant(dim), tested)
    local gene = g:append({ op = "gene", range = range, offset })
    return value.if_found(g, value.of_number(g, gene), found)
  end
  function genes.store(_, _, of) g:refuse("writing to the genes, %s", of.name or "x") end
  return { tag = g:constant(value.OBJECT + 1), number = g:constant(0), object = genes }
end

---@param array ea.Parameter
---@return ea.Node
local function rows_of(array) return array.row_count end

---@param array ea.Parameter
---@return ea.Node
local function items_of(array) return array.column_count or array.row_count end

---@param g ea.Graph
---@param of ea.Value
---@param size_of fun(array: ea.Parameter): ea.Node
---@return ea.Node
local function size(g, of, size_of)
  local function expand(arrays) return choice.select(g, of.tag, arrays, size_of) end
  return choice.with_arrays(g, of, expand)
end

---@param g ea.Graph
---@param of ea.Value
---@param message string for a run in which it is nil or the like
local function require_array(_, g, of, message)
  choice.with_arrays(g, of, function(_, doubtful)
    if doubtful then value.require(g, g:apply("le", value.OBJECT, of.tag), message) end
  end)
end

---All lists on the device, and all rows of tables there, have this object. A row's number is its
---offset in the table.
---@type ea.Object
local Numbers = { kind = "table", require = require_array, or_local = either.new }
Numbers.outside = Numbers

---@param g ea.Graph
---@param array ea.Parameter
---@param of ea.Value
---@param offset ea.Node
---@return ea.Node row
---@return ea.Node column
local function address(g, array, of, offset)
  if array.columns then return of.number, offset end
  return offset, g:constant(0)
end

function Numbers.length(_, g, of) return size(g, of, items_of) end

function Numbers:index(g, of, key, tested)
  local offset, found = value.index(g, of, key, 1, self:length(g, of), tested)
  local function load(array)
    return g:append({ op = "load", array = array, address(g, array, of, offset) })
  end
  local number = choice.with_arrays(g, of, function(arrays)
    local one = choice.as_one(g, arrays)
    if not one then return choice.branch(g, of.tag, arrays, load) end
    return g:append({ op = "load", array = one, of.number, offset, of.tag })
  end)
  number.of = of
  return value.if_found(g, value.of_number(g, number), found)
end

function Numbers:store(g, of, key, item)
  local offset = value.index(g, of, key, 1, self:length(g, of))
  local number = value.number(g, item, "storing", "an array holds only numbers")
  local function store(array)
    local row, column = address(g, array, of, offset)
    local stored = array.type == "integer"
      and g:append({
        op = "check",
        stored = true,
        subject = of.name,
        number,
        g:constant(-2 ^ 31),
        g:constant(2 ^ 31 - 1),
      })
    return g:append({ op = "store", array = array, row, column, stored or number })
  end
  local function expand(arrays) return choice.branch(g, of.tag, arrays, store) end
  choice.with_arrays(g, of, expand, true).of = of
end

---All tables on the device have this object.
---@type ea.Object
local Rows = { kind = "table", holds_rows = true, require = require_array }

function Rows.length(_, g, of) return size(g, of, rows_of) end

---The `row` node marks where the row is taken, for row_copy.lua. It is the same as the offset.
function Rows:index(g, of, key, tested)
  local offset, found = value.index(g, of, key, 1, self:length(g, of), tested)
  local row, name = g:append({ op = "row", same = offset }), of.name and of.name .. "[...]"
  return value.if_found(g, { tag = of.tag, number = row, object = Numbers, name = name }, found)
end

---@param g ea.Graph
---@param array ea.Parameter
---@return ea.Value
local function array_of(g, array)
  local tag = choice.tag_of(array)
  array.row_count = g:append({ op = "argument", parameter = array })
  array.column_count = array.columns
    and (
      array.columns ~= true and g:constant(array.columns --[[@as integer]])
      or g:append({ op = "columns", parameter = array })
    )
  g.arrays[tag] = array
  return {
    tag = g:constant(tag),
    number = g:constant(0),
    object = array.columns and Rows or Numbers,
  }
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
