-- Settles what the emitted function needs around its statements: the slots of captured data, the
-- messages of its checks, the words of its random draws, and how often each node is used.
local ffi = require("ffi")
local graph = require("gpuea.compute.compiler.graph")
local text = require("gpuea.base.text")
local types = require("gpuea.compute.compiler.types")

local plan = {}

---@class ea.Slot
---@field column ea.Column
---@field element string the C type of its items
---@field scalar boolean
---@field label? string
---@field code? string
---@field number? integer

---@class ea.Plan
---@field slots ea.Slot[]
---@field faults {message: string, shows_value: boolean}[] by the code that a check reports
---@field arrays ea.Parameter[]
---@field by_column table<string, table<ea.Column, ea.Slot>> for each form of slot
---@field fp64 boolean
---@field narrow? boolean lists of integers take as few bytes as they can

local OUT_OF_ROOM = "compiled, %s has room for the indices %d to %d (for more, first fill it in a "
  .. "for loop), but got "
local OUT_OF_MEMORY = "the device has no memory left for a local list to grow to the index "
local OF_TAGS = graph.set("tag length count")
local SLOT_BYTES, ALIGNMENT, WORDS_A_DRAW, MAX_FAULTS = 8, 64, 4, 65535

---@param g ea.Graph
local function count_uses(g)
  local function use(node, block, times)
    node.uses = (node.uses or 0) + (node.block == block and times or 2)
  end
  for _, block in ipairs(g.blocks) do
    for _, node in ipairs(block.nodes) do
      for k, operand in ipairs(node) do
        -- These are written more than once, or read in every iteration.
        local repeated = node.op == "index"
          or node.vec4 and k == 1
          or node.array and node.array.members and k ~= 2
          or node.op == "store" and k == 2
          or graph.COMPARISONS[node.op] and node.varying
        use(operand, block, repeated and 2 or 1)
      end
    end
    for _, edge in ipairs(block.exits) do
      for _, node in ipairs(edge) do
        use(node, block, 1)
      end
    end
    if block.test then use(block.test, block, 1) end
  end
end

---@param node ea.Node
---@return {message: string, shows_value: boolean}
local function fault_of(node)
  local place = node.place:find("^lua/gpuea/") and "" or node.place .. ": "
  local subject = node.subject or "the table"
  if node.op == "require" then return { message = place .. node.message, shows_value = false } end
  if node.op == "put" then return { message = place .. OUT_OF_MEMORY, shows_value = true } end
  local first, last =
    node[2] and node[2].value or 0,
    node.cell and types.limit(node.cell) or node[3].low == node[3].high and node[3].high
  local form = node.stored and "%s holds 32-bit integers, but was given "
    or node.cell and not node.cell.grows and OUT_OF_ROOM
    or last and "%s takes an index from %d to %d, but got "
    or "%s has no item at the index "
  return { message = place .. form:format(subject, first, last), shows_value = true }
end

---@param made ea.Plan
---@param node ea.Node
---@param scalar boolean
---@return string
local function element_of(made, node, scalar)
  if node.type ~= "int" then return node.type == "exact" and "double" or "real" end
  if scalar or not made.narrow then return "int" end
  local low, high = node.column.low, node.column.high
  return low >= 0 and high < 2 ^ 8 and "uint8_t"
    or low >= 0 and high < 2 ^ 16 and "uint16_t"
    or low >= -2 ^ 15 and high < 2 ^ 15 and "short"
    or "int"
end

---@param made ea.Plan
---@param node ea.Node
local function give_slot(made, node)
  local scalar, column = node[1].value == 0, node.column
  local element = element_of(made, node, scalar)
  local form = scalar and element or element .. "[]"
  local slots = made.by_column[form] or {}
  if not slots[column] then
    slots[column] = { column = column, element = element, scalar = scalar, label = node.label }
    table.insert(made.slots, slots[column])
  end
  made.by_column[form], node.slot, node.label = slots, slots[column], nil
end

---@param fp64 boolean
---@param narrow? boolean
---@return ea.Plan
function plan.new(fp64, narrow)
  return { slots = {}, faults = {}, arrays = {}, by_column = {}, fp64 = fp64, narrow = narrow }
end

---Adds a function to a plan. The functions of one plan share their data.
---@param made ea.Plan
---@param g ea.Graph
function plan.add(made, g)
  local draws, open, fp64 = 0, {}, made.fp64
  count_uses(g)
  g:each(function(node)
    local loop = node.block.loop
    if node.op == "data" then give_slot(made, node) end
    for _, array in ipairs(node.array and node.array.members or { node.array }) do
      if not array.listed then table.insert(made.arrays, array) end
      array.listed = true
    end
    if OF_TAGS[node.op] then node.cell.tagged = true end
    if OF_TAGS[node.op] and not (node.cell.grows and node.cell.only_appended) then
      node.cell.counted = node.cell.counted or node.op == "count"
      node.cell.measured = node.cell.measured or node.op == "length"
    end
    local grows = node.op == "put" and node.cell.grows and not node.moves and not g.trusted
    if graph.CHECKS[node.op] or grows then
      table.insert(made.faults, fault_of(node))
      node.fault = #made.faults
      assert(node.fault < MAX_FAULTS)
    elseif node.normal and g.bundled and loop and loop.index and loop.index.type == "int" then
      node.draw, node.word = { number = draws, used = fp64 and 2 or 1, paired = true }, 0
      draws = draws + 1
    elseif node.op == "draw" then -- draws of the same iteration share the words of one
      local words, shared =
        ((fp64 or node.type == "exact") and 2 or 1) * (node.normal and 2 or 1), open[loop or g]
      if not shared or shared.used + words > WORDS_A_DRAW then
        shared, draws = { number = draws, used = 0 }, draws + 1
      end
      node.draw, node.word, shared.used, open[loop or g] =
        shared, shared.used, shared.used + words, shared
    end
    while loop do
      loop.has = loop.has or {}
      loop.has[graph.CHECKS[node.op] and "check" or node.op], loop = true, loop.parent
    end
  end)
end

---Packs the data to upload: a slot for each scalar or offset of a list, and then the lists.
---@param made ea.Plan
---@return string
function plan.pack(made)
  local function element(slot)
    return slot.element == "real" and (made.fp64 and "double" or "float") or slot.element
  end
  local starts, bytes = {}, #made.slots * SLOT_BYTES
  for k, slot in ipairs(made.slots) do
    starts[k] = slot.scalar and (k - 1) * SLOT_BYTES or math.ceil(bytes / ALIGNMENT) * ALIGNMENT
    if not slot.scalar then bytes = starts[k] + #slot.column.values * ffi.sizeof(element(slot)) end
  end
  local buffer = ffi.new("char[?]", bytes) --[[@as any]]
  for k, slot in ipairs(made.slots) do
    local to = ffi.cast(element(slot) .. " *", buffer + starts[k]) --[[@as any]]
    for i = 1, slot.scalar and 1 or #slot.column.values do
      to[i - 1] = slot.column.values[i]
    end
    if not slot.scalar then
      (ffi.cast("uint64_t *", buffer) --[[@as any]])[k - 1] = starts[k]
    end
  end
  return ffi.string(buffer, bytes)
end

---@param faults {message: string, shows_value: boolean}[]
---@param code integer
---@param culprit number the value that was refused, to ten digits
---@return string
function plan.explain(faults, code, culprit)
  local fault = faults[code]
  return fault.message
    .. (fault.shows_value and text.number(tonumber(("%.10g"):format(culprit)) or culprit) or "")
end

return plan
