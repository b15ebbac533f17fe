-- Freezes the values that a function captures. Their numbers become columns of data to upload.
--
-- A table that is reached by indexing belongs to a *family*, which is all that the same path could
-- reach. A number says at run time which member it is, so each field of the family is a column.
local tables = require("gpuea.base.tables")
local value = require("gpuea.compute.compiler.value")

local captured = {}

---@class ea.Column
---@field values number[]
---@field low number
---@field high number
---@field whole boolean
---@field counts? boolean integers in any precision
---@field [string] any

---@class ea.Family: ea.Object
---@field members any[]
---@field known table what has been worked out, by key
---@field pool ea.Captures
local Family = {}
Family.__index = Family

---@class ea.Captures
---@field objects table<any, ea.Family>
---@field codes table<string, integer> of the strings that have been compared with others
---@field strings integer how many those are
local Captures = {}
Captures.__index = Captures

local MAX_UNROLLED = 64
local MAX_INHERITED = 100 -- tables in a chain of __index, as in LuaJIT
local ITEMS, LENGTHS, OWN, INHERITED, CODES = {}, {}, {}, {}, {} -- keys that no user has
local HEEDS_LEN = #setmetatable({}, { __len = function() return 1 end }) == 1 -- built like Lua 5.2

---@return ea.Captures
function captured.new() return setmetatable({ objects = {}, codes = {}, strings = 0 }, Captures) end

---@param values number[]
---@return ea.Column
local function column_of(values)
  local column = { values = values, low = math.huge, high = -math.huge, whole = true }
  for _, x in ipairs(values) do
    column.low, column.high = math.min(column.low, x), math.max(column.high, x)
    column.minus_zero = column.minus_zero or 1 / x == -math.huge
    column.whole = column.whole and x % 1 == 0 and not column.minus_zero
    column.unbounded = column.unbounded or x - x ~= 0
  end
  return column
end

---@param g ea.Graph
---@param column ea.Column
---@param at ea.Node
---@param name? string
---@return ea.Node
local function read(g, column, at, name)
  return g:append({ op = "data", column = column, label = name, at })
end

---@param g ea.Graph
---@param column ea.Column
---@param at ea.Node
---@return ea.Node
local function read_unless_same(g, column, at)
  column.counts = true
  return column.low == column.high and g:constant(column.low) or read(g, column, at)
end

---@param members any[] all of one type
---@return ea.Family
function Captures:family(members)
  local first, same = members[1], true
  for _, member in ipairs(members) do
    same = same and rawequal(member, first)
  end
  local family = setmetatable(
    { kind = type(first), members = same and { first } or members, known = {}, pool = self },
    Family
  )
  if not same then return family end
  self.objects[first] = self.objects[first] or family
  return self.objects[first]
end

---Sorts values into tags, and either numbers or a family.
---@param g ea.Graph
---@param list any[]
---@param count integer
---@param name? string
---@return table # with `tags`, and `numbers` or `family`
function Captures:sort(g, list, count, name)
  local tags, numbers, sample = {}, {}, nil
  for i = 1, count do
    local item = list[i]
    local plain = not item or item == true or type(item) == "number"
    tags[i], numbers[i] =
      plain and value.tag_of(item) or value.OBJECT, type(item) == "number" and item or 0
    if item and item ~= true then
      sample = sample or item
      if type(item) ~= type(sample) then
        g:refuse("%s, whose items are of different types", name or "a table")
      end
    end
  end
  if type(sample) == "cdata" or type(sample) == "userdata" then
    g:refuse("%s, which is an FFI value or userdata", name or "a value")
  end
  if not sample or type(sample) == "number" then
    return { tags = column_of(tags), numbers = sample and column_of(numbers) }
  end
  local members = {}
  for i = 1, count do
    members[i] = list[i] ~= true and list[i] or sample
  end
  return { tags = column_of(tags), family = self:family(members) }
end

---@param g ea.Graph
---@param sorted table
---@param at ea.Node
---@param name? string
---@return ea.Value
local function item_of(g, sorted, at, name)
  -- The library's own kernels capture only constants, which can go into the source.
  local fixed = g.trusted and sorted.numbers and #sorted.numbers.values == 1
  local number = fixed and g:constant(sorted.numbers.values[1])
    or sorted.numbers and read(g, sorted.numbers, at, name)
    or sorted.family and sorted.family.members[2] and at
  return {
    tag = read_unless_same(g, sorted.tags, at),
    number = number or g:constant(0),
    object = sorted.family,
    name = name,
  }
end

---Wraps a constant of the function's own text, whose numbers go into the source.
---@param g ea.Graph
---@param x any
---@return ea.Value
function Captures:literal(g, x)
  return type(x) == "string" and value.of_object(g, self:family({ x })) or value.of_plain(g, x)
end

---@param g ea.Graph
---@param f function
---@param number integer
---@return ea.Value
function Captures:upvalue(g, f, number)
  local known, name, x = self:family({ f }).known, debug.getupvalue(f, number)
  known[number] = known[number] or self:sort(g, { x }, 1, name)
  return item_of(g, known[number], g:constant(0), name)
end

---@param t table
---@param name string
---@return any
local function metamethod(t, name)
  local meta = debug.getmetatable(t)
  return meta and rawget(meta, name)
end

---@param g ea.Graph
---@param t any
---@param key any
---@param name? string
---@return any
local function look_up(g, t, key, name)
  for _ = 1, MAX_INHERITED do
    local found = rawget(t, key)
    t = metamethod(t, "__index")
    if found ~= nil or t == nil then return found end
    if type(t) ~= "table" then break end
  end
  g:refuse("%s, which an __index function provides", name or "an item")
end

---@param from table
---@param into table which keeps what it has
---@return table into
local function add_numbered(from, into)
  for key, item in next, from do
    if type(key) == "number" and into[key] == nil then into[key] = item end
  end
  return into
end

---@param t table
---@return table|false # the numbered items that __index gives; false if it is a function
local function defaults_of(t)
  local defaults = {}
  for _ = 1, MAX_INHERITED do
    t = metamethod(t, "__index")
    if t == nil then return defaults end
    if type(t) ~= "table" then break end
    add_numbered(t, defaults)
  end
  return false
end

---Returns the same tables as `ipairs` and `unpack` see them, without what __index provides.
---@param g ea.Graph
---@return ea.Family
function Family:own(g)
  if self.kind ~= "table" or self.known[OWN] then return self.known[OWN] or self end
  local inherits, copies = false, {}
  for _, member in ipairs(self.members) do
    if HEEDS_LEN and (metamethod(member, "__len") or metamethod(member, "__ipairs")) then
      g:refuse("a table with __len or __ipairs")
    end
    if not inherits and debug.getmetatable(member) then
      local defaults = defaults_of(member)
      inherits = not defaults or next(defaults) ~= nil
    end
  end
  for i, member in ipairs(inherits and self.members or {}) do
    copies[i] = add_numbered(member, {})
  end
  self.known[OWN] = inherits and self.pool:family(copies) or self
  return self.known[OWN]
end

---Returns the same tables as indexing with a number sees them, with what __index provides.
---@param g ea.Graph
---@param name? string
---@return ea.Family
function Family:with_defaults(g, name)
  if self:own(g) == self then return self end
  if not self.known[INHERITED] then
    local copies = {}
    for i, member in ipairs(self.members) do
      local defaults = defaults_of(member)
        or g:refuse("indexing %s, whose __index is a function", name or "a table")
      copies[i] = add_numbered(defaults --[[@as table]], add_numbered(member, {}))
    end
    self.known[INHERITED] = self.pool:family(copies)
  end
  return self.known[INHERITED]
end

---@param g ea.Graph
---@param of ea.Value
---@param key string|number
---@return ea.Value
function Family:field(g, of, key)
  local name = type(key) == "string" and (of.name and of.name .. "." or "") .. key
    or of.name and ("%s[%s]"):format(of.name, key)
  if not self.known[key] then
    local list = tables.map(self.members, function(member) return look_up(g, member, key, name) end)
    self.known[key] = self.pool:sort(g, list, #self.members, name)
  end
  local x = self.members[1] == math and rawget(math, key)
  return type(x) == "number" and value.of_plain(g, x)
    or item_of(g, self.known[key], of.number, name)
end

---@param g ea.Graph
---@param of ea.Value
---@return ea.Node
function Family:length(g, of)
  if self.kind ~= "table" then g:refuse("the length of %s", value.describe(of)) end
  if not self.known[LENGTHS] then
    self:own(g) -- which refuses __len
    local column = column_of(tables.map(self.members, function(member) return #member end))
    self.known[LENGTHS] = column.low == column.high and column_of({ column.low }) or column
    self.known[LENGTHS].counts = true
  end
  local column = self.known[LENGTHS]
  return read(g, column, column.values[2] and of.number or g:constant(0), "length")
end

---@return number? # the length of every member, for `unpack`
function Family:fixed_length()
  for _, member in ipairs(self.members) do
    if #member ~= #self.members[1] then return nil end
  end
  return #self.members[1]
end

---@return integer? length if it is one short list of functions, or of records with different ones
function Family:holds_functions()
  local list = self.members[1]
  if self.members[2] or self.kind ~= "table" or #list > MAX_UNROLLED then return nil end
  local length, found = 0, false
  for _, item in ipairs(list) do
    length, found = length + 1, found or type(item) == "function"
    for key, field in next, type(item) == "table" and type(list[1]) == "table" and item or {} do
      found = found or type(field) == "function" and field ~= rawget(list[1], key)
    end
  end
  return found and length or nil
end

---Lists the items of all members, end to end. They start at 0 if every member has that index.
---@param g ea.Graph
---@param name? string
---@return table
function Family:items(g, name)
  if self.known[ITEMS] then return self.known[ITEMS] end
  local first, list, count, starts = 0, {}, 0, {}
  for _, member in ipairs(self.members) do
    first = rawget(member, 0) == nil and 1 or first
  end
  for i, member in ipairs(self.members) do
    local keys = 0
    for key in next, member do
      keys = keys + (type(key) == "number" and 1 or 0)
    end
    starts[i] = count
    for k = first, #member do
      count, keys = count + 1, keys - (rawget(member, k) == nil and math.huge or 1)
      list[count] = rawget(member, k)
    end
    if keys ~= 0 then
      g:refuse("indexing %s, which has gaps or keys outside its list", name or "a table")
    end
  end
  local items = self.pool:sort(g, list, count, name)
  items.first, items.count, items.starts = first, count, column_of(starts)
  items.starts.counts, self.known[ITEMS] = true, items
  return items
end

---Reads a field whose name is one of a family of strings.
---@param g ea.Graph
---@param of ea.Value
---@param key ea.Value
---@return ea.Value
function Family:chosen_field(g, of, key)
  local names, list = value.object(g, key, "members", "indexing with"), {}
  if not names.members[2] then return self:field(g, of, names.members[1]) end
  if self.members[2] then g:refuse("a string that is chosen at run time") end
  for i, name in ipairs(names.members) do
    list[i] = look_up(g, self.members[1], name, of.name)
  end
  return item_of(
    g,
    self.pool:sort(g, list, #names.members, of.name),
    key.number,
    of.name and of.name .. "[...]"
  )
end

---@param g ea.Graph
---@param of ea.Value
---@param key ea.Value
---@param tested boolean
---@return ea.Value?
function Family:index(g, of, key, tested)
  if self.kind ~= "table" then g:refuse("indexing %s", value.describe(of)) end
  if key.object and key.object.kind == "string" then return self:chosen_field(g, of, key) end
  local fixed = key.tag.value == value.NUMBER and key.number.value
  if fixed and fixed == fixed then
    local item = self:field(g, of, fixed)
    if tested or item.tag.value ~= value.NIL then return item end
  end
  return self:with_defaults(g, of.name):listed(g, of, key, tested)
end

---@param g ea.Graph
---@param of ea.Value
---@param key ea.Value a number
---@param tested boolean
---@return ea.Value?
function Family:listed(g, of, key, tested)
  local items, length = self:items(g, of.name), self:length(g, of)
  if items.count == 0 and tested then return value.of_plain(g, nil) end
  if items.count == 0 then
    return value.fail(g, ("indexing %s, which is empty"):format(of.name or "a table"))
  end
  local offset, found = value.index(g, of, key, items.first, length, tested)
  local at
  if not self.members[2] then
    at = offset
  elseif self.known[LENGTHS].values[2] then
    at = g:apply("add", read(g, items.starts, of.number, "starts"), offset)
    -- A bad index into an empty last member must not lead past the end.
    if self.known[LENGTHS].low == 0 then at = g:apply("min", at, items.count - 1) end
  else
    at = g:apply("add", g:apply("mul", of.number, g:apply("add", length, 1 - items.first)), offset)
  end
  return value.if_found(g, item_of(g, items, at, of.name and of.name .. "[...]"), found)
end

---@param g ea.Graph
---@param of ea.Value
function Family:store(g, of)
  g:refuse("writing to %s, a %s from outside the function", of.name or "a value", self.kind)
end

---Tests whether a member of this family is the only member of another.
---@param g ea.Graph
---@param of ea.Value
---@param other any
---@return ea.Node
function Family:is(g, of, other)
  local function flag_of(member) return rawequal(member, other) and 1 or 0 end
  local flags = tables.map(self.members, flag_of)
  return g:apply("eq", read_unless_same(g, column_of(flags), of.number), 1)
end

---@param g ea.Graph
---@param of ea.Value a string
---@return ea.Node # a number that is the same for equal strings, of whatever family
function Family:code(g, of)
  local pool = self.pool
  local function code_of(member)
    if not pool.codes[member] then
      pool.codes[member], pool.strings = pool.strings, pool.strings + 1
    end
    return pool.codes[member]
  end
  self.known[CODES] = self.known[CODES] or column_of(tables.map(self.members, code_of))
  return read_unless_same(g, self.known[CODES], of.number)
end

return captured
