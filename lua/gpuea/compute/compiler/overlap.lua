-- Proves that two loads or stores of a kernel never touch the same cell for different individuals.
local graph = require("gpuea.compute.compiler.graph")
local tables = require("gpuea.base.tables")
local types = require("gpuea.compute.compiler.types")

local overlap = {}

local PASSES_ON = graph.set("check fit assume")
local SAME_FOR_ALL = graph.set("constant argument columns data check fit")
local MAX_DEPTH = 12

---@param node ea.Node
---@return boolean # whether it has one value throughout a call
local function is_uniform(node)
  if node.uniform == nil then
    node.uniform = SAME_FOR_ALL[node.op]
      or graph.PURE[node.op] ~= nil
      or node.op == "load" and not node.array.written
    for _, operand in ipairs(node) do
      node.uniform = node.uniform and is_uniform(operand)
    end
  end
  return node.uniform
end

---An index as `step` * i, plus multiples of uniform values, plus a rest from `low` to `high`.
---@class ea.Affine
---@field step number
---@field uniform table<ea.Node, number>
---@field low number
---@field high number

local affine ---@type fun(node: ea.Node): ea.Affine

---@param node ea.Node
---@return ea.Affine? # if it chooses among values that differ only in the rest, one that covers all
local function of_choice(node)
  local joins = node.op == "parameter" and not graph.heads_loop(node.block)
  if not (joins or node.op == "select") then return nil end
  local all = { uniform = {}, low = math.huge, high = -math.huge }
  for _, source in ipairs(types.sources(node)) do
    local one = affine(source)
    if one.step ~= (all.step or one.step) or next(one.uniform) then return nil end
    all.step, all.low, all.high = one.step, math.min(all.low, one.low), math.max(all.high, one.high)
  end
  return all
end

---@param form ea.Affine
---@param node ea.Node
---@param factor number
---@param depth integer
local function add_term(form, node, factor, depth)
  local op, a, b = depth < MAX_DEPTH and node.low < node.high and node.op, node[1], node[2]
  if factor == 0 then return end
  if PASSES_ON[op] then
    add_term(form, a, factor, depth + 1)
  elseif op == "add" or op == "sub" then
    add_term(form, a, factor, depth + 1)
    add_term(form, b, op == "add" and factor or -factor, depth + 1)
  elseif op == "mul" and (a.low == a.high or b.low == b.high) then
    local fixed, other = a.low == a.high and a or b, a.low == a.high and b or a
    add_term(form, other, factor * fixed.low, depth + 1)
  elseif op == "individual" then
    form.step = form.step + factor
  elseif op and is_uniform(node) then
    form.uniform[node] = (form.uniform[node] or 0) + factor
  else
    local rest = op and of_choice(node) or node
    form.step = form.step + factor * (rest.step or 0)
    form.low = form.low + math.min(factor * rest.low, factor * rest.high)
    form.high = form.high + math.max(factor * rest.low, factor * rest.high)
  end
end

---@param node ea.Node
---@return ea.Affine
function affine(node)
  if not node.affine then
    node.affine = { step = 0, uniform = {}, low = 0, high = 0 }
    add_term(node.affine, node, 1, 0)
  end
  return node.affine
end

---@param a ea.Affine
---@param b ea.Affine
---@return boolean # whether they have the same multiples of uniform values
local function alike(a, b)
  for node in pairs(tables.copy(a.uniform, b.uniform)) do
    if a.uniform[node] ~= b.uniform[node] then return false end
  end
  return true
end

---@param node ea.Node
---@param count integer
---@return boolean # whether it is `i + shift` modulo some n, so that no two individuals share it
local function rotates(node, count)
  local a, b = node[1], node[2]
  if node.op == "check" or (node.op == "add" or node.op == "sub") and is_uniform(b) then
    return rotates(a, count)
  end
  local period = node.op == "mod" and b or node.op == "index" and node[3]
  if not (period and is_uniform(period)) or period.low < count then return false end
  return math.abs(affine(a).step) == 1 and affine(a).low == affine(a).high
end

---Recognises `row * n + j + shift`, where j runs from 1 to n and each individual has its own row.
---@param node ea.Node
---@param shift number
---@return {row: ea.Affine, n: ea.Node, shift: number}?
local function flattened(node, shift)
  if PASSES_ON[node.op] then return flattened(node[1], shift) end
  if node.op == "sub" and node[2].value then return flattened(node[1], shift - node[2].value) end
  for k = 1, node.op == "add" and 2 or 0 do
    local product, j = node[k], node[3 - k]
    local n = j.op == "index" and j[1].value == 1 and j[3].value == 1 and j[2]
    if n and is_uniform(n) and product.op == "mul" and (product[1] == n or product[2] == n) then
      local row = affine(product[product[1] == n and 2 or 1])
      local own = math.abs(row.step) >= 1 and row.low == row.high
      return own and { row = row, n = n, shift = shift } or nil
    end
  end
end

---@param first ea.Node
---@param second ea.Node
---@return boolean # whether both are in the individual's own row of a table that is kept as a list
local function in_own_flat_row(first, second)
  local a, b = flattened(first, 0), flattened(second, 0)
  if not (a and b and a.n == b.n and a.shift == b.shift) then return false end
  return a.row.step == b.row.step and a.row.low == b.row.low and alike(a.row, b.row)
end

---@param first ea.Node
---@param second ea.Node
---@param count integer
---@return boolean # whether one individual's `first` is never another's `second`
local function differ(first, second, count)
  if first == second and rotates(first, count) or in_own_flat_row(first, second) then
    return true
  end
  local a, b = affine(first), affine(second)
  if not alike(a, b) then return false end
  if a.step ~= b.step or a.step == 0 then
    local function least(form) return form.low + math.min(form.step, form.step * count) end
    local function most(form) return form.high + math.max(form.step, form.step * count) end
    return most(a) < least(b) or most(b) < least(a)
  end
  -- They are equal only for individuals whose numbers are this far apart.
  local from, to = (b.low - a.high) / math.abs(a.step), (b.high - a.low) / math.abs(a.step)
  from, to = math.max(math.ceil(from), 1 - count), math.min(math.floor(to), count - 1)
  return from > to or from == 0 and to == 0
end

---@param block ea.Block
---@return ea.Node? # if a test such as `i == 1` lets only one individual get there, its number
local function only_individual(block)
  while block.dominator do
    local above, test = block.dominator, block.dominator.test
    local holds = test and test.op == "eq" and above.exits[1].to == block and not block.entries[2]
    for k = 1, holds and 2 or 0 do
      if test[k].op == "individual" and is_uniform(test[3 - k]) then return test[3 - k] end
    end
    block = above
  end
end

---@param a ea.Node a load or a store
---@param b ea.Node another of the same array, or the same one
---@param count integer of individuals
---@return boolean
function overlap.possible(a, b, count)
  if differ(a[1], b[1], count) or differ(a[2], b[2], count) then return false end
  local alone = only_individual(a.block)
  return not (alone and alone == only_individual(b.block))
end

return overlap
