-- Named variables on the command line and in config files: `--variables` and `--start`.
local errors = require("gpuea.base.errors")
local schema = require("gpuea.base.schema")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local variables = {}

local EXPECTED = "--variables: expected NAME=LOWER:UPPER, with :log or :integer after it, "
  .. "or NAME=CHOICE/CHOICE, got %s"
local BOOLEANS = { ["true"] = true, ["false"] = false }

---@param word string
---@return number?
local function number_in(word) return (schema.read({ "", "number" }, word)) end

---@param word string
---@return ea.Choice
local function typed(word)
  if BOOLEANS[word] ~= nil then return BOOLEANS[word] end
  return number_in(word) or word
end

---@param item any
---@return any # a variable as `ea.minimize` takes it, which checks the rest
local function variable_of(item)
  if type(item) == "table" then return item end
  local name, rest = tostring(item):match("^%s*(.-)%s*=%s*(.*)$")
  local function refuse() errors.usage(EXPECTED, text.show(item)) end
  if not name then refuse() end
  if not rest:find(":") then
    return { name = name, choices = tables.map(text.matches(rest, "[^/]+"), typed) }
  end
  local words = tables.map(text.matches(rest, "[^:]+"), text.trim)
  local v = { name = name, lower = number_in(words[1] or ""), upper = number_in(words[2] or "") }
  if not (v.lower and v.upper) then refuse() end
  for _, word in ipairs({ unpack(words, 3) }) do
    if word ~= "integer" and word ~= "log" and word ~= "linear" then refuse() end
    v.integer, v.scale =
      v.integer or word == "integer" or nil, word ~= "integer" and word or v.scale
  end
  return v
end

---@param given table the option
---@return table
function variables.list(given) return given[1] and tables.map(given, variable_of) or given end

---@param given table words such as rate=0.1, or else values by name
---@param list table the variables
---@return table<string, any>
function variables.start(given, list)
  local start, texts = given[1] and {} or given, {}
  for _, v in ipairs(list) do
    if v.name and type(v.choices) == "table" then texts[v.name] = tables.positions(v.choices) end
  end
  for _, item in ipairs(given) do
    local name, word = tostring(item):match("^%s*(.-)%s*=%s*(.*)$")
    if not name then errors.usage("--start: expected NAME=VALUE, got %s", text.show(item)) end
    start[name] = texts[name] and texts[name][word] and word or typed(word)
  end
  return start
end

return variables
