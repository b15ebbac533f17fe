-- Prints docs/reference.md, from the library's annotations.
local manual = require("gpuea.cli.manual")

local OPENING = [[
# The Lua reference

Every function of `ea`, and the objects and tables that they take and return. `help(thing)` shows
the same in the [REPL](repl.md). The pages on [rules](rules-in-lua.md), [models](models.md),
[minimising](minimizing.md), [populations](populations.md), [kernels](algorithms.md) and
[scripts](scripts.md) explain the options, with examples.

A `?` marks what may be left out or `nil`. An unknown option is an error. `make reference` writes
this page from the annotations in `lua/gpuea/`.]]

local paragraphs = { OPENING }
local first_with = {} ---@type table<table, string> by list of options: the function that shows it

---@param paragraph string
local function add(paragraph)
  if paragraph ~= "" then paragraphs[#paragraphs + 1] = paragraph end
end

---@param s string
---@return string
local function code(s) return "`" .. s .. "`" end

---@param name string
---@return string
local function link(name)
  local anchor = name:lower():gsub("[^%w_]", "")
  -- A type's heading has a word in front, as ea.model and ea.Model would share an anchor.
  return ("[`%s`](#%s%s)"):format(name, name:find("^ea%.%u") and "type-" or "", anchor)
end

---A column with nothing in it is left out.
---@param titles string[]
---@param rows string[][]
local function add_table(titles, rows)
  local header, rule, lines = "|", "|", {}
  for column, title in ipairs(titles) do
    local used = false
    for _, row in ipairs(rows) do
      used = used or row[column] ~= ""
    end
    if used then
      header, rule = header .. " " .. title .. " |", rule .. "---|"
      for i, row in ipairs(rows) do
        lines[i] = (lines[i] or "|")
          .. (" " .. row[column]:gsub("|", "\\|") .. " |"):gsub("^  ", " ")
      end
    end
  end
  if lines[1] then add(header .. "\n" .. rule .. "\n" .. table.concat(lines, "\n")) end
end

---@param title string
---@param items (ea.Item|ea.OptionItem)[]
local function add_items(title, items)
  local rows = {}
  for i, item in ipairs(items) do
    rows[i] = {
      code(item.name .. (item.optional and "?" or "")),
      code(item.type) .. (item.range and ", " .. item.range or ""),
      item.default and code(item.default) or "",
      item.note,
    }
  end
  add_table({ title, "Type", "Default", "Meaning" }, rows)
end

---@param entry ea.Entry
local function add_entry(entry)
  local lines =
    { code(manual.signature(entry)) .. (entry.note ~= "" and "\\\n" .. entry.note or "") }
  for _, item in ipairs(manual.notes(entry)) do
    lines[#lines + 1] = ("- %s: %s"):format(
      item.name ~= "" and code(item.name) or "Result",
      item.note
    )
  end
  add(table.concat(lines, "\n"))
  if first_with[entry.declared] then
    add("For the options, see " .. link(first_with[entry.declared]) .. ".")
  elseif entry.options then
    first_with[entry.declared] = entry.name:find("^ea%.") and entry.name or nil
    add_items("Option", entry.options)
  end
end

---@param entry ea.TypeEntry
local function add_type(entry)
  add("### Type " .. code(entry.name))
  local sentences = { entry.note ~= "" and entry.note or nil }
  sentences[#sentences + 1] = entry.parent and "It has all that " .. link(entry.parent) .. " has."
  sentences[#sentences + 1] = entry.alias_of and "One of " .. code(entry.alias_of) .. "."
  add(table.concat(sentences, " "))
  add_items("Field", entry.fields)
  for _, method in ipairs(entry.methods) do
    add_entry(method)
  end
end

local objects, tables = {}, {}
for _, entry in ipairs(manual.types()) do
  table.insert(entry.class and objects or tables, entry)
end

---@param entry ea.Entry
local function add_function(entry)
  add("### " .. code(entry.name))
  add_entry(entry)
end

---@type {title: string, entries: table[], add: function}[]
local parts = {
  { title = "Functions", entries = manual.library(), add = add_function },
  { title = "Objects", entries = objects, add = add_type },
  { title = "Tables", entries = tables, add = add_type },
}

for _, part in ipairs(parts) do
  local links = {}
  for i, entry in ipairs(part.entries) do
    links[i] = link(entry.name)
  end
  add(("**%s:**\n%s"):format(part.title, table.concat(links, ",\n")))
end
for _, part in ipairs(parts) do
  add("## " .. part.title)
  for _, entry in ipairs(part.entries) do
    part.add(entry)
  end
end
print(table.concat(paragraphs, "\n\n"))
