-- The section of a report that says how to repeat the run: a shell command, and every setting.
local cluster = require("gpuea.base.cluster")
local h = require("gpuea.report.html").element
local context = require("gpuea.base.context")
local json = require("gpuea.base.json")
local page = require("gpuea.report.page")
local schema = require("gpuea.base.schema")
local text = require("gpuea.base.text")

local settings = {}

-- These shape no result, and a repeat should neither overwrite files nor resume from one.
local LEFT_OUT =
  text.word_set("config report model log front checkpoint checkpoint_every json quiet")

local MOST_SHOWN = 300 -- bytes of a value in the table; the command has it whole

---@param bytes string that a page cannot hold
---@return string # for the middle of a word in single quotes
local function printed(bytes)
  return ([['"$(printf '%s')"']]):format(
    (bytes:gsub(".", function(c) return ("\\%03o"):format(c:byte()) end))
  )
end

---@param word string
---@return string # for any POSIX shell
local function quoted(word)
  if word:find("^[%w_.,:/+%-]+$") then return word end
  local inside = word:gsub("'", [['\'']]):gsub("[\1-\8\11-\31]", printed)
  return "'" .. text.replace_stray_bytes(inside, printed) .. "'"
end

---@param value any
---@return boolean # whether it is a table with more to it than a list of words
local function is_nested(value)
  return type(value) == "table" and not schema.check({ "", "list" }, value)
end

---@param value any
---@return string
local function written(value)
  if is_nested(value) then return json.encode(value) end
  if type(value) == "table" then return table.concat(text.texts(value), ",") end
  return type(value) == "number" and text.number(value) or tostring(value)
end

---A flag splits its list at commas and trims the items. A config file need not.
---@param value any
---@return boolean
local function fits_a_flag(value)
  if is_nested(value) then return false end
  for _, item in ipairs(type(value) == "table" and text.texts(value) or {}) do
    if item == "" or item:find(",") or item ~= text.trim(item) then return false end
  end
  return true
end

---@param name string
---@param value any
---@return string
local function flag_of(name, value)
  local flag = schema.flag(value == false and "no_" .. name or name)
  if type(value) == "boolean" then return flag end
  local word = written(value)
  return flag .. (word:find("^%-") and "=" or " ") .. quoted(word)
end

---@param pinned table<string, any>
---@param dropped table<string, boolean?>
---@return any[] # the words, of which a line breaks only between flags if it can
local function command_of(pinned, dropped)
  local script = context.command:match("^gpuea run (.*)")
  local launcher = cluster.size > 1 and ("mpirun -n %d "):format(cluster.size) or ""
  local command = script and "gpuea run " .. quoted(script) or context.command
  local words = { launcher .. command } ---@type any[]
  local needs_config = false
  local function add(name, value) words[#words + 1] = { " ", h("span", flag_of(name, value)) } end
  for _, option in ipairs(context.declared) do
    local name = option[1]
    local value = pinned[name] or context.given[name]
    if not fits_a_flag(value) then
      needs_config = true
    elseif value ~= nil and (dropped[name] == false or not (LEFT_OUT[name] or dropped[name])) then
      add(name, value)
    end
  end
  if needs_config then add("config", context.given.config) end
  return words
end

---@param options table<string, any>
---@return ea.Markup
local function table_of(options)
  local rows = {}
  for _, option in ipairs(context.declared) do
    local name = option[1]
    if options[name] ~= nil then
      local shown = written(options[name])
      if #shown > MOST_SHOWN then
        shown = shown:sub(1, MOST_SHOWN):gsub("[\192-\255][\128-\191]*$", "") .. "…"
      end
      local origin = context.given[name] == nil and "default" or "given"
      rows[#rows + 1] = { h("code", schema.flag(name):sub(3)), h("code", shown), origin }
    end
  end
  return page.table("settings", { "Option", "Value", "From" }, rows)
end

---@param result table<string, any>
---@param device string
---@return string
function settings.summary(result, device)
  return ("It took %.2f s on %s, with seed %d."):format(result.seconds, device, result.seed)
end

---@param options table<string, any> the script's
---@param about string
---@param pinned? table<string, any> values that the command always gives; nil for no command
---@param dropped? table<string, boolean?> options that it leaves out, or if false, keeps
---@return ea.Markup
function settings.section(options, about, pinned, dropped)
  return page.section("repeat", "Repeat this run", about, {
    pinned and h("pre", { id = "command", command_of(pinned, dropped or {}) }) or "",
    page.folded("All settings", table_of(options)),
  })
end

return settings
