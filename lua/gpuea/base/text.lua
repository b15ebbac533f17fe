-- Small helpers for words and numbers in messages and results.
local core = require("gpuea.core")
local tables = require("gpuea.base.tables")

local text = {}

---The shortest decimal that reads back as the same number.
---@param x number
---@return string
function text.number(x)
  if x == math.floor(x) and math.abs(x) <= 2 ^ 53 then return ("%.0f"):format(x) end
  -- %g drops trailing zeros, so only a subnormal number can gain by fewer than 15 digits.
  for digits = math.abs(x) < 2 ^ -1022 and 1 or 15, 16 do
    local written = ("%." .. digits .. "g"):format(x)
    if tonumber(written) == x then return written end
  end
  return ("%.17g"):format(x)
end

---@param list (string|number)[]
---@return string[] # a copy
function text.texts(list)
  return tables.map(list, function(x) return type(x) == "number" and text.number(x) or x end)
end

local ESCAPES = { ['"'] = '\\"', ["\\"] = "\\\\", ["\n"] = "\\n", ["\r"] = "\\r", ["\t"] = "\\t" }

---In double quotes, with the escapes of JSON.
---@param s string
---@return string
function text.quote(s)
  local escaped = s:gsub(
    '[%c"\\]',
    function(c) return ESCAPES[c] or ("\\u%04x"):format(c:byte()) end
  )
  return '"' .. escaped .. '"'
end

---@param s string
---@param spell fun(bytes: string): string gets each run of bytes that is no character in UTF-8
---@return string
function text.replace_stray_bytes(s, spell)
  return (
    s:gsub("[\128-\255][\128-\191]*", function(run) return not core.is_utf8(run) and spell(run) end)
  )
end

---Composed is Unicode's NFC, in which the two ways to write an accent are one. Folded is that
---without letter case.
---@param s string comes back as it is if it is not UTF-8
---@param form "composed"|"decomposed"|"folded"
---@return string
function text.normalize(s, form)
  if s:find("[\128-\255]") then return core.normalize(s, form) end
  return form == "folded" and s:lower() or s
end

---Any value, as a message shows it.
---@param value any
---@return string
function text.show(value)
  local kind = type(value)
  if kind == "string" then return text.quote(#value > 60 and value:sub(1, 60) .. "..." or value) end
  if kind == "number" then return text.number(value) end
  if kind == "nil" or kind == "boolean" then return tostring(value) end
  return "a " .. kind
end

---Without the white space at its ends. The usual single pattern takes quadratic time.
---@param s string
---@return string
function text.trim(s)
  local first = s:find("%S")
  return first and s:match("^.*%S", first) or ""
end

---@param s string
---@param pattern string
---@return string[] # every match, as `gmatch` finds them
function text.matches(s, pattern)
  local found = {}
  for match in s:gmatch(pattern) do
    found[#found + 1] = match
  end
  return found
end

---@param words string with white space between them
---@return table<string, any> set
function text.word_set(words) return tables.positions(text.matches(words, "%S+")) end

---"1 rule", "2 rules".
---@param count integer
---@param noun string
---@param plural? string
---@return string
function text.count(count, noun, plural)
  return ("%d %s"):format(count, count == 1 and noun or plural or noun .. "s")
end

---@param a string
---@param b string
---@return integer edits insertions, deletions and replacements
local function distance(a, b)
  local above = {}
  for j = 0, #b do
    above[j] = j
  end
  for i = 1, #a do
    local row = { [0] = i }
    for j = 1, #b do
      local change = a:byte(i) == b:byte(j) and 0 or 1
      row[j] = math.min(above[j] + 1, row[j - 1] + 1, above[j - 1] + change)
    end
    above = row
  end
  return above[#b]
end

---" (did you mean X?)" if one of the words is close, or "".
---@param typed string
---@param words string[]
---@return string
function text.suggest(typed, words)
  local best, least = nil, math.min(3, #typed / 2 + 0.5)
  for _, word in ipairs(words) do
    local edits = math.abs(#typed - #word) < least and distance(typed, word) or least
    if edits < least then
      best, least = word, edits
    end
  end
  return best and (" (did you mean %s?)"):format(best) or ""
end

---@param s string in UTF-8
---@return integer characters
function text.length(s) return #s:gsub("[\128-\191]", "") end

---@param grid string[][]
---@param left number how many columns are aligned to the left; the rest are aligned to the right
---@return string[] lines
function text.aligned(grid, left)
  local widths = {}
  for _, cells in ipairs(grid) do
    for k, cell in ipairs(cells) do
      widths[k] = math.max(widths[k] or 0, text.length(cell))
    end
  end
  return tables.map(grid, function(cells)
    local padded = {}
    for k, cell in ipairs(cells) do
      local padding = (" "):rep(widths[k] - text.length(cell))
      padded[k] = k > left and padding .. cell or k < #cells and cell .. padding or cell
    end
    return table.concat(padded, "  ")
  end)
end

return text
