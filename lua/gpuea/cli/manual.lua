-- What the library's annotations say of its public names. It is the one source of `help`, of
-- docs/reference.md and of the definitions for editors.
local annotations = require("gpuea.cli.manual.annotations")
local core = require("gpuea.core")
local ea = require("gpuea")
local lazy = require("gpuea.base.lazy")
local object = require("gpuea.base.object")
local options = require("gpuea.cli.manual.options")
local tables = require("gpuea.base.tables")

local manual = {}

local INIT = "lua/gpuea/init.lua"
local TAKES_OPTIONS = { options = true, schedule = true }

---A function, a method, or another member of `ea`.
---@class (private) ea.Entry
---@field name string
---@field value any
---@field note string
---@field type? string unless it is a function
---@field generic? string its type variables
---@field params ea.Item[]
---@field returns ea.Item[]
---@field options_param? ea.Item
---@field declared? ea.Option[]
---@field options? ea.OptionItem[]

---A class, or an alias.
---@class (private) ea.TypeEntry
---@field name string
---@field note string
---@field alias_of? string
---@field parent? string
---@field fields ea.Item[] its own
---@field operators string[]
---@field methods ea.Entry[] its own
---@field class? table if its instances are objects

local declarations ---@type table<string, {block: ea.Annotation, path: string}>?

---@param name string?
---@return {block: ea.Annotation, path: string}?
local function declaration_of(name)
  if not declarations then
    local all = {}
    for _, path in ipairs(core.embedded_paths()) do
      for _, block in pairs(path:find("^lua/") and annotations.of_file(path) or {}) do
        local declared = block.class or block.alias
        if declared then all[declared] = all[declared] or { block = block, path = path } end
      end
    end
    declarations = all
  end
  return declarations[name]
end

---@param name string?
---@return ea.Item[] # of a class, the inherited ones first
function manual.fields(name)
  local declaration = declaration_of(name)
  if not declaration then return {} end
  return tables.joined({ manual.fields(declaration.block.parent), declaration.block.fields })
end

---@param f function
---@param block ea.Annotation
---@return ea.Item[] # all but `self`, annotated or not
local function params_of(f, block)
  local info, annotated, params = debug.getinfo(f, "u"), {}, {}
  for _, param in ipairs(block.params) do
    annotated[param.name] = param
  end
  for i = 1, info.nparams + (info.isvararg and 1 or 0) do
    local name = i > info.nparams and "..." or debug.getlocal(f, i) or "_"
    if name ~= "self" then
      params[#params + 1] = annotated[name] or { name = name, type = "any", note = "" }
    end
  end
  return params
end

---@param f function
---@param name string
---@return ea.Entry
function manual.function_entry(f, name)
  local value = f
  f = lazy.resolve(f)
  local block = annotations.of_function(f)
  ---@type ea.Entry
  local entry = {
    name = name,
    value = value,
    note = block.note,
    generic = block.generic,
    params = params_of(f, block),
    returns = block.returns,
  }
  for _, param in ipairs(entry.params) do
    if TAKES_OPTIONS[param.name] then
      entry.options_param, entry.declared = param, options.declared(f, name)
      entry.options = entry.declared and options.items(entry.declared, manual.fields(param.type))
    end
  end
  return entry
end

---@param t table
---@param place_of fun(key: string): number|string|nil nil leaves it out
---@return string[]
local function keys_in_order(t, place_of)
  local keys = {}
  for key in pairs(t) do
    keys[#keys + 1] = place_of(key) and key or nil
  end
  table.sort(keys, function(a, b)
    if place_of(a) == place_of(b) then return a < b end
    return place_of(a) < place_of(b)
  end)
  return keys
end

---@param t table a class
---@param prefix string
---@return ea.Entry[] # its own, in the order of the source
local function methods_in(t, prefix)
  local entries, inherited = {}, rawget(t, "__parent") or {}
  local function place_of(key)
    local own = type(t[key]) == "function" and t[key] ~= inherited[key]
    local public = key == "__call" or not tostring(key):find("^__")
    local info = own and public and debug.getinfo(t[key], "S")
    return info and ("%s %06d"):format(info.source, info.linedefined) or nil
  end
  for i, key in ipairs(keys_in_order(t, place_of)) do
    entries[i] =
      manual.function_entry(t[key], key == "__call" and prefix:sub(1, -2) or prefix .. key)
  end
  return entries
end

---A member that is no function is described where init.lua lists it.
---@param value any
---@param name string
---@return ea.Entry
local function value_entry(value, name)
  local entry =
    { name = name, value = value, note = "", type = type(value), params = {}, returns = {} }
  for _, block in pairs(annotations.of_file(INIT)) do
    if block.code:match("^ *([%w_]+) =") == name:match("[^.]*$") then
      entry.note, entry.type = block.note, block.type or entry.type
    end
  end
  return entry
end

---@param t table `ea`, or a table in it
---@param prefix string
---@param entries ea.Entry[] gets its members, in the order of init.lua
---@return ea.Entry[] entries
local function add_members(t, prefix, entries)
  local source = core.embedded(INIT) or ""
  local function place_of(key)
    return source:find("\n +" .. key .. " =") or source:find("ea%." .. key .. "%(") or math.huge
  end
  for _, key in ipairs(keys_in_order(t, place_of)) do
    local value, name = t[key], prefix .. key
    entries[#entries + 1] = (type(value) == "function" and manual.function_entry or value_entry)(
      value,
      name
    )
    if type(value) == "table" then add_members(value, name .. ".", entries) end
  end
  return entries
end

---@return ea.Entry[] # the members of `ea`
function manual.library() return add_members(ea, "ea.", {}) end

---@param name string? such as "ea.Rows"
---@return ea.TypeEntry?
function manual.type(name)
  local declaration = declaration_of(name)
  if not (name and declaration) then return nil end
  local block = declaration.block
  local noun = block.code:match('object%.class%("([^"]*)"')
  if noun then require((declaration.path:match("^lua/(.*)%.lua$"):gsub("/", "."))) end
  local class = object.classes[noun]
  return {
    name = name,
    note = block.note == "" and noun and noun:gsub("^%l", string.upper) .. "." or block.note,
    alias_of = block.alias and block.type,
    parent = block.parent,
    fields = block.fields,
    operators = block.operators,
    methods = class and methods_in(class, name:match("[^.]*$") .. ":") or {},
    class = class,
  }
end

---@return ea.TypeEntry[] # all that `ea` leads to, by name
function manual.types()
  local found, seen = {}, {}
  local visit
  local function visit_items(items)
    for _, item in ipairs(items or {}) do
      visit(item.type)
    end
  end
  local function visit_entries(entries)
    for _, entry in ipairs(entries) do
      visit(entry.type)
      visit_items(entry.params)
      visit_items(entry.returns)
    end
  end
  function visit(written)
    for name in (written or ""):gmatch("ea%.%u%w*") do
      local entry = not seen[name] and manual.type(name)
      seen[name] = true
      if entry then
        found[#found + 1] = entry
        visit(entry.parent or entry.alias_of)
        visit_items(entry.fields)
        visit_entries(entry.methods)
      end
    end
  end
  visit_entries(manual.library())
  table.sort(found, function(a, b) return a.name < b.name end)
  return found
end

---@param entry ea.Entry
---@return string # such as `ea.load(path: string, options?: ea.LoadOptions) -> ea.Data`
function manual.signature(entry)
  if entry.type then return entry.name .. ": " .. entry.type end
  local params, results = {}, {}
  for i, param in ipairs(entry.params) do
    params[i] = param.name .. (param.optional and "?" or "")
    local listed = param == entry.options_param and entry.options and param.type:find("^{")
    if param.type ~= "any" then
      params[i] = params[i] .. ": " .. (listed and "table" or param.type)
    end
  end
  for i, result in ipairs(entry.returns) do
    results[i] = result.name == "" and result.type or result.name .. ": " .. result.type
  end
  local arrow = results[1] and " -> " .. table.concat(results, ", ") or ""
  return ("%s(%s)%s"):format(entry.name, table.concat(params, ", "), arrow)
end

---@param entry ea.Entry
---@return {name: string, note: string}[] # on its parameters and results. A result may have no name
function manual.notes(entry)
  local items = tables.joined({ entry.params, entry.returns })
  return tables.filter(items, function(item) return item.note ~= "" end)
end

return manual
