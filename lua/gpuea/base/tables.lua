-- Small helpers for plain Lua tables.
local tables = {}

---Sets the keys of `target` to the values that the others have for them. A later one wins.
---@param target table
---@param ... table
---@return table target
function tables.update(target, ...)
  for _, map in ipairs({ ... }) do
    for key, value in pairs(map) do
      target[key] = value
    end
  end
  return target
end

---@param ... table
---@return table # a new one with the keys and values of them all, where a later one wins
function tables.copy(...) return tables.update({}, ...) end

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

---@param list any[]
---@param convert fun(item: any): any
---@return any[]
function tables.map(list, convert)
  local converted = {}
  for i, item in ipairs(list) do
    converted[i] = convert(item)
  end
  return converted
end

---@param list table[]
---@param key any
---@return any[] # what each item has under that key
function tables.pluck(list, key)
  return tables.map(list, function(item) return item[key] end)
end

---@param list any[]
---@param wanted fun(item: any): any
---@return any[]
function tables.filter(list, wanted)
  local kept = {}
  for _, item in ipairs(list) do
    if wanted(item) then kept[#kept + 1] = item end
  end
  return kept
end

---@param list any[]
---@param test fun(item: any): any
---@return boolean
function tables.any(list, test)
  for _, item in ipairs(list) do
    if test(item) then return true end
  end
  return false
end

---@param list any[]
---@return table<any, integer> # the last position of each item, which also serves as a set
function tables.positions(list)
  local positions = {}
  for i, item in ipairs(list) do
    positions[item] = i
  end
  return positions
end

---@param counts table<any, integer> whole numbers, so that the order of the sum cannot matter
---@return integer
function tables.total(counts)
  local total = 0
  for _, count in pairs(counts) do
    total = total + count
  end
  return total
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
