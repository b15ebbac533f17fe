-- What `help` says in the REPL.
local ea = require("gpuea")
local layout = require("gpuea.cli.repl.layout")
local manual = require("gpuea.cli.manual")
local object = require("gpuea.base.object")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local help = {}

help.OVERVIEW = [[
Type Lua: an expression prints its values, and locals last. The library is `ea`:
  local data = ea.load("bundled:examples/loans-train.csv")
  ea.minimize{ objective = "rosenbrock", dim = 5, evaluations = 1e4 }

  help(ea)          lists the library
  help(ea.load)     a function, with its options
  help(data)        an object's fields and methods, and help(data.free) one of these
  help("ea.Rule")   a type, or anything else by its name

Tab completes a name. Up and Ctrl-R find earlier entries. Ctrl-C stops what runs.
`exit` or Ctrl-D leaves.]]

local STANDARD = { "_G", "bit", "coroutine", "debug", "io", "jit", "math", "os", "string", "table" }

---@param item ea.Item|ea.OptionItem
---@return string[] row
local function item_row(item)
  local facts = { item.type .. (item.optional and "?" or "") }
  facts[#facts + 1] = item.range
  facts[#facts + 1] = item.default and "default " .. item.default
  return { item.name, table.concat(facts, ", ") .. (item.note ~= "" and ": " .. item.note or "") }
end

---@param note ea.Item
---@return string[] row
local function note_row(note) return { note.name ~= "" and note.name or "result", note.note } end

---@param entry ea.Entry
---@return string[] row with its first sentence
local function summary_row(entry)
  return { entry.name:match("[^:]*$"), entry.note:match("^(.-%.) %u") or entry.note }
end

---@param title string
---@param list table[]?
---@param row_of fun(item: any): string[]
---@param width integer
---@return string
local function section(title, list, row_of, width)
  local rows = tables.map(list or {}, row_of)
  return rows[1] and title .. layout.pairs(rows, width) or ""
end

---@param heading string
---@param note string
---@param width integer
---@return string
local function opening(heading, note, width)
  local top = layout.wrap(heading, width, "    ")
  return note == "" and top or top .. "\n" .. layout.wrap(note, width)
end

---@param entry ea.Entry
---@param width integer
---@return string
local function describe_entry(entry, width)
  return opening(manual.signature(entry), entry.note, width)
    .. section("\n", manual.notes(entry), note_row, width)
    .. section("\n\nOptions:\n", entry.options, item_row, width)
end

---@param entry ea.TypeEntry?
---@return ea.Entry[] # its own, and those that it inherits
local function methods_of(entry)
  local methods, seen = {}, {}
  while entry do
    for _, method in ipairs(entry.methods) do
      local name = method.name:match("[^:]*$")
      methods[#methods + 1], seen[name] = not seen[name] and method or nil, true
    end
    entry = manual.type(entry.parent)
  end
  return methods
end

---@param entry ea.TypeEntry
---@param width integer
---@return string
local function describe_type(entry, width)
  local heading = entry.alias_of and entry.name .. ": " .. entry.alias_of or entry.name
  return opening(heading, entry.note, width)
    .. section("\n\nFields:\n", manual.fields(entry.name), item_row, width)
    .. section("\n\nMethods:\n", methods_of(entry), summary_row, width)
end

---@return ea.Entry[] # every public function and method
local function all_entries()
  return tables.joined({ manual.library(), unpack(tables.pluck(manual.types(), "methods")) })
end

---@param f function
---@param width integer
---@return string
local function about_function(f, width)
  for _, entry in ipairs(all_entries()) do
    if entry.value == f then return describe_entry(entry, width) end
  end
  if f == rawget(_G, "help") then return help.OVERVIEW end
  for _, library in ipairs(STANDARD) do
    for name, value in pairs(package.loaded[library]) do
      local full = (library .. "." .. tostring(name)):gsub("^_G%.", "")
      if value == f then return full .. " is described in the manuals of Lua 5.1 and LuaJIT" end
    end
  end
  local entry = manual.function_entry(f, "function")
  entry.options = nil -- a user's upvalues only look like a list of them
  return describe_entry(entry, width)
end

---@param name string such as "load", "ea.Rule", "Rule", "rows:count" or "count"
---@param width integer
---@return string
local function about_name(name, width)
  local function key(s) return (s:lower():gsub("^ea%.", ""):gsub(":", "."):gsub("_", "")) end
  local types, exact, loose, names = manual.types(), {}, {}, {}
  for _, entry in ipairs(types) do
    if entry.name == name or entry.name == "ea." .. name then return describe_type(entry, width) end
    names[#names + 1] = entry.name
    for _, method in ipairs(methods_of(entry)) do
      local full = entry.name .. "." .. method.name:match("[^:]*$")
      if key(full) == key(name) and method.name:find(":") then exact[1] = method end
    end
  end
  for _, entry in ipairs(all_entries()) do
    if entry.name == name or entry.name == "ea." .. name then exact[1] = entry end
    if entry.name:match(":(.*)") == name then loose[#loose + 1] = describe_entry(entry, width) end
    table.move({ entry.name, entry.name:match("[^.:]*$") }, 1, 2, #names + 1, names)
  end
  if exact[1] then return describe_entry(exact[1], width) end
  if loose[1] then return table.concat(loose, "\n\n") end
  return ("nothing in the library is named %s%s"):format(text.show(name), text.suggest(name, names))
end

---@param t table
---@param entry ea.TypeEntry
---@return integer # how many named fields of this class it has, or 0 if it lacks a needed one
local function likeness(t, entry)
  local count = 0
  for _, field in ipairs(manual.fields(entry.name)) do
    local present = rawget(t, field.name) ~= nil
    if not (present or field.optional or field.name:find("^%[")) then return 0 end
    count = count + (present and 1 or 0)
  end
  return count
end

---@param t table
---@return ea.TypeEntry? # its class, or for a plain table the one that it is most like
local function type_of(t)
  local types, class = manual.types(), object.class_of(t)
  while class do
    for _, entry in ipairs(types) do
      if entry.class == class then return entry end
    end
    class = class.__parent
  end
  local best, most = nil, 0
  for _, entry in ipairs(types) do
    local count = entry.class and 0 or likeness(t, entry)
    if count > most then
      best, most = entry, count
    end
  end
  return best
end

---@param t any
---@return ea.Entry[] # none unless it is `ea`, or a table in it
local function members_of(t)
  local prefix, members = rawequal(t, ea) and "ea." or nil, {}
  for _, entry in ipairs(manual.library()) do
    if entry.type == "table" and rawequal(entry.value, t) then prefix = entry.name .. "." end
    members[#members + 1] = prefix and entry.name:sub(1, #prefix) == prefix and entry or nil
  end
  return members
end

---@param thing any
---@param width integer
---@return string
function help.about(thing, width)
  local members = members_of(thing == "ea" and ea or thing)
  if members[1] then return section("", members, summary_row, width) end
  if type(thing) == "function" then return about_function(thing, width) end
  if type(thing) == "string" then return about_name(thing, width) end
  local entry = type(thing) == "table" and type_of(thing)
  if entry then return describe_type(entry, width) end
  return ("there is no help for %s; try help(ea)"):format(text.show(thing))
end

return help
