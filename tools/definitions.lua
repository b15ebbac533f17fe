-- Prints the definitions that tell an editor's lua-language-server about `ea`.
local manual = require("gpuea.cli.manual")

---@param format string
---@param ... string
local function line(format, ...) print((format:format(...):gsub(" +$", ""))) end

---@param tag string
---@param item ea.Item
---@param kind? string in place of its type
local function named(tag, item, kind)
  local note = item.note .. (item.default and " (default: " .. item.default .. ")" or "")
  local name = item.name .. (item.optional and "?" or "")
  line("---@%s %s %s %s", tag, name, kind or item.type, note ~= "" and "# " .. note or "")
end

---Options that are annotated as just a table get a class, so that an editor can offer their names.
---@param entry ea.Entry
---@return string? class
local function define_options(entry)
  if not entry.options or entry.options_param.type ~= "table" then return nil end
  local class = "ea.options_of." .. entry.name:gsub("^ea%.", ""):gsub(":", ".")
  line("---@class %s", class)
  for _, option in ipairs(entry.options) do
    option.optional = true
    named("field", option)
  end
  line("")
  return class
end

---@param entry ea.Entry
local function define(entry)
  local class, names = define_options(entry), {}
  if entry.note ~= "" then line("---%s", entry.note) end
  if entry.type == "table" then return line("%s = {}\n", entry.name) end
  if entry.type then return line("---@type %s\n%s = nil\n", entry.type, entry.name) end
  if entry.generic then line("---@generic %s", entry.generic) end
  for i, param in ipairs(entry.params) do
    names[i] = param.name
    named("param", param, param == entry.options_param and class or nil)
  end
  for _, result in ipairs(entry.returns) do
    line(
      "---@return %s %s %s",
      result.type,
      result.name,
      result.note ~= "" and "# " .. result.note or ""
    )
  end
  line("function %s(%s) end\n", entry.name, table.concat(names, ", "))
end

---@param entry ea.TypeEntry
local function define_type(entry)
  if entry.note ~= "" then line("---%s", entry.note) end
  if entry.alias_of then return line("---@alias %s %s\n", entry.name, entry.alias_of) end
  line("---@class %s%s", entry.name, entry.parent and ": " .. entry.parent or "")
  for _, field in ipairs(entry.fields) do
    named("field", field)
  end
  for _, operator in ipairs(entry.operators) do
    line("---@operator %s", operator)
  end
  line(entry.methods[1] and "local %s = {}\n" or "", entry.name:match("[^.]*$"))
  for _, method in ipairs(entry.methods) do
    if method.name:find(":") then define(method) end -- a call is one of the operators
  end
end

line(
  "---@meta gpuea\n-- The library of gpuea %s, for lua-language-server.\n",
  require("gpuea").version
)
for _, entry in ipairs(manual.types()) do
  define_type(entry)
end
line("---@class ea\nea = {}\n")
for _, entry in ipairs(manual.library()) do
  define(entry)
end
line("return ea")
