-- Finds the data races between the individuals of a kernel. Those that update a cell which others
-- may also write are run in order, as are those that could mix their copies of rows. Reading what
-- one other individual writes only gets a warning.
local overlap = require("gpuea.compute.compiler.overlap")
local tables = require("gpuea.base.tables")

local data_race = {}

local IN_ORDER = "%s: several individuals may update the same cell, so they run one after another. "
  .. "To run them in parallel, use an array's gather, scatter_add or scatter_min, or give the "
  .. "kernel independent = true if their cells are all different"

---@param row ea.Node
---@return boolean # whether it is the individual's own
function data_race.is_own(row)
  local index = row.op == "sub" and row[2].value == 1 and row[1]
  return index and (index.op == "check" and index[1] or index).op == "individual"
end

---@param g ea.Graph
---@param op "load"|"store"
---@return ea.Node[] # in the arrays that are written, with one for each place and cell
local function accesses(g, op)
  local list, seen = {}, {}
  g:each(function(node)
    if node.op ~= op or not node.array.written then return end
    local key = ("%p %p %d %d"):format(node.array, node.block, node[1].id, node[2].id)
    list[#list + 1], seen[key] = not seen[key] and node or nil, true
  end)
  return list
end

---@param g ea.Graph
---@param count integer of individuals
---@return string? update where a cell that others may write is updated, or its row replaced
---@return string? read where a cell is read that another may write
local function find(g, count)
  local loads, stores, read = accesses(g, "load"), accesses(g, "store"), nil
  for _, store in ipairs(stores) do
    local function meets(other)
      if other.array ~= store.array then return false end
      local both_own = data_race.is_own(other[1]) and data_race.is_own(store[1])
      return not both_own and overlap.possible(store, other, count)
    end
    local reader = tables.filter(loads, meets)[1]
    if (reader or store.array.replaced) and tables.any(stores, meets) then return store.place end
    read = read or reader and reader.place
  end
  return nil, read
end

---Gives a compiled kernel its `data_race`, or makes it run `in_order`.
---@param g ea.Graph
---@param count integer of individuals
---@param compiled ea.Compiled
function data_race.handle(g, count, compiled)
  local update, read = find(g, count)
  compiled.data_race = read
  if not update then return end
  compiled.in_order = IN_ORDER:format(update)
  compiled.source = compiled.source:gsub("EA_KERNEL%(ea_kernel_body%)", "EA_KERNEL(ea_in_turn)")
    .. ("\nEA_IN_ORDER(ea_kernel_body, ea_in_turn, %d)\n"):format(count)
end

return data_race
