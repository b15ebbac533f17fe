-- Numbers as a page shows them.
local figures = {}

---@param count number whole
---@return string # with commas between the thousands
function figures.count(count)
  local grouped = ("%.0f"):format(count):reverse():gsub("%d%d%d", "%0,"):reverse()
  return (grouped:gsub("^,", ""))
end

---"1 rule", "1,500 rows".
---@param count integer
---@param noun string
---@param plural? string
---@return string
function figures.counted(count, noun, plural)
  return figures.count(count) .. " " .. (count == 1 and noun or plural or noun .. "s")
end

---@param share? number
---@param decimals? integer 1 if not given
---@return string
function figures.percent(share, decimals)
  return share and ("%." .. (decimals or 1) .. "f%%"):format(100 * share) or "–"
end

---@param value? number
---@return string # as AUC, log loss and R² are shown
function figures.fixed(value) return value and ("%.3f"):format(value) or "–" end

---@param value number
---@param digits integer significant ones
---@return string
function figures.real(value, digits)
  if math.abs(value) == math.huge then return value > 0 and "∞" or "-∞" end
  return (("%." .. digits .. "g"):format(value + 0):gsub("e%+?(%-?)0*", "e%1"))
end

return figures
