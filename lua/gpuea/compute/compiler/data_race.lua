-- Finds the plainest data races between the individuals of a kernel, for a warning.
local graph = require("gpuea.compute.compiler.graph")

local data_race = {}

---@param row ea.Node
---@return boolean
local function is_own(row)
  local index = row.op == "sub" and row[2].value == 1 and row[1]
  return index and (index.op == "check" and index[1] or index).op == "individual"
end

---@param g ea.Graph
---@return table<ea.Node, true> # worked out from the individual's number, not looked up by it
local function find_personal(g)
  local personal = {}
  g:each(function(node)
    personal[node] = node.op == "individual" or nil
    for _, input in ipairs(node.op == "load" and {} or graph.inputs(node)) do
      personal[node] = personal[node] or personal[input]
    end
  end)
  return personal
end

---Looks for individuals that write their own row and read another's, or that all change one row.
---@param g ea.Graph
---@return string? place
function data_race.find(g)
  local personal, stores, place = find_personal(g), {}, nil
  g:each(function(node) stores[#stores + 1] = node.op == "store" and node or nil end)
  g:each(function(node)
    for _, store in ipairs(node.op == "load" and stores or {}) do
      local row = node[1]
      local clash = is_own(store[1]) and not is_own(row) or store[1] == row and not personal[row]
      if store.array == node.array and clash then place = place or node.place end
    end
  end)
  return place
end

return data_race
