-- What a function captures, frozen as it is now. Numbers become columns of data to upload.
--
-- A table that is reached by indexing is one of a *family*: all those that the same path could
-- reach. Which one is a number at run time, so each field of the family is a column.
local value = require("gpuea.compiler.value")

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
local Captures = {}
Captures.__index = Captures

local MAX_UNROLLED = 64
local ITEMS, LENGTHS = {}, {} -- keys that no user has

---@return ea.Captures
function captured.new() return setmetatable({ objects = {} }, Captures) end

---@param values number[]
---@return ea.Column
local function column_of(values)
  local column = { values = values, low = math.huge, high = -math.huge, whole = true }
  for _, x in ipairs(values) do
    column.low, column.high = math.min(column.low, x), math.max(column.high, x)
    column.whole = column.whole and x % 1 == 0 and 1 / x ~= -math.huge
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
  local number = sorted.numbers and read(g, sorted.numbers, at, name)
    or sorted.family and sorted.family.members[2] and at
  return {
    tag = read_unless_same(g, sorted.tags, at),
    number = number or g:constant(0),
    object = sorted.family,
    name = name,
  }
end

---A value of the function's own text, whose numbers go into the source.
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

---@param g ea.Graph
---@param t any
---@param key any
---@param name? string
---@return any
local function look_up(g, t, key, name)
  for _ = 1, 100 do
    local found, meta = rawget(t, key), debug.getmetatable(t)
    t = meta and rawget(meta, "__index")
    if found ~= nil or t == nil then return found end
    if type(t) ~= "table" then break end
  end
  g:refuse("%s, which an __index function provides", name or "an item")
end

---@param g ea.Graph
---@param of ea.Value
---@param key string|number
---@return ea.Value
function Family:field(g, of, key)
  local name = type(key) == "string" and (of.name and of.name .. "." or "") .. key
    or of.name and ("%s[%s]"):format(of.name, key)
  if not self.known[key] then
    local list = {}
    for i, member in ipairs(self.members) do
      list[i] = look_up(g, member, key, name)
    end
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
    local lengths = {}
    for i, member in ipairs(self.members) do
      lengths[i] = #member
    end
    local column = column_of(lengths)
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
  for _, item in ipairs(list) do
    if type(item) == "function" then return #list end
    for key, field in next, type(item) == "table" and type(list[1]) == "table" and item or {} do
      if type(field) == "function" and field ~= rawget(list[1], key) then return #list end
    end
  end
end

---The items of all members, end to end. They start at 0 if every member has that index.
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
    local meta = debug.getmetatable(member)
    if keys ~= 0 or meta and type(rawget(meta, "__index")) == "function" then
      g:refuse("indexing %s, which has gaps or keys outside its list", name or "a table")
    end
  end
  local items = self.pool:sort(g, list, count, name)
  items.first, items.count, items.starts = first, count, column_of(starts)
  items.starts.counts, self.known[ITEMS] = true, items
  return items
end

---A field that is named by one of a family of strings.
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

---Whether one of this family is the only member of another.
---@param g ea.Graph
---@param of ea.Value
---@param other any
---@return ea.Node
function Family:is(g, of, other)
  local flags = {}
  for i, member in ipairs(self.members) do
    flags[i] = rawequal(member, other) and 1 or 0
  end
  return g:apply("eq", read_unless_same(g, column_of(flags), of.number), 1)
end

return captured
