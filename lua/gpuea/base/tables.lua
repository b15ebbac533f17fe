-- Small helpers for plain Lua tables.
local tables = {}

---@param ... table
---@return table # a new one with the keys and values of them all, where a later one wins
function tables.copy(...)
  local twin = {}
  for _, map in ipairs({ ... }) do
    for key, value in pairs(map) do
      twin[key] = value
    end
  end
  return twin
end

---@generic T
---@param list T[]
---@return T[] # without any keys but those of the list
function tables.copy_list(list) return table.move(list, 1, #list, 1, {}) end

---@generic T
---@param lists T[][]
---@return T[]
function tables.joined(lists)
  local all = {}
  for _, list in ipairs(lists) do
    table.move(list, 1, #list, #all + 1, all)
  end
  return all
end

---The order of `pairs` differs from run to run, so it must never reach a result.
---@param map table
---@param before? fun(a: any, b: any): boolean
---@return any[]
function tables.sorted_keys(map, before)
  local keys = {}
  for key in pairs(map) do
    keys[#keys + 1] = key
  end
  table.sort(keys, before)
  return keys
end

---@param a number[]
---@param b number[]
---@return number
function tables.dot(a, b)
  local sum = 0
  for j = 1, #a do
    sum = sum + a[j] * b[j]
  end
  return sum
end

return tables
