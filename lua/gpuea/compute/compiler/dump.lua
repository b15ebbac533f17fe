-- Reads what `string.dump` writes. A dump is a fresh copy of a function, without the changes that
-- the JIT makes to hot loops, and it exists for functions whose source does not.
local ffi = require("ffi")

local dump = {}

---@class ea.Prototype
---@field source string
---@field parameters integer
---@field words integer[][] the four bytes of each instruction, the opcode first
---@field upvalues {index: integer, register: boolean, name: string?}[]
---@field objects any[] strings, templates and prototypes, the last one first
---@field numbers number[]
---@field lines integer[]
---@field variables {name: string?, from: integer, to: integer}[]
---@field names? table<integer, table<integer, string>>
---@field code? ea.Instruction[]

local VERSION, STRIPPED, LAYOUT_FLAGS, LITTLE_ENDIAN_64 = 2, 2, 9, 8
local FIRST_STRING, FIRST_NAME = 5, 7

---@type any
local bits = ffi.new("union { double number; uint32_t words[2]; int32_t whole; }")

---@class ea.DumpReader
---@field text string
---@field at integer
local Reader = {}
Reader.__index = Reader

---@param count integer
---@return integer
function Reader:unsigned(count)
  local value = 0
  for i = count - 1, 0, -1 do
    value = value * 256 + self.text:byte(self.at + i)
  end
  self.at = self.at + count
  return value
end

---@return integer
function Reader:varint()
  local value, scale = 0, 1
  repeat
    local byte = self:unsigned(1)
    value, scale = value + byte % 128 * scale, scale * 128
  until byte < 128
  return value
end

---@param count? integer up to a NUL if not given
---@return string
function Reader:string(count)
  local from = self.at
  local last = count and from + count - 1 or self.text:find("\0", from, true) - 1
  self.at = last + (count and 1 or 2)
  return self.text:sub(from, last)
end

---@param low integer
---@param whole boolean whether the low word is all of it
---@return number
function Reader:number(low, whole)
  bits.words[0] = low
  if whole then return bits.whole end
  bits.words[1] = self:varint()
  return bits.number
end

---@return any
function Reader:item()
  local kind = self:varint()
  if kind >= FIRST_STRING then return self:string(kind - FIRST_STRING) end
  if kind >= 3 then return self:number(self:varint(), kind == 3) end
  return ({ false, true })[kind]
end

---@param children ea.Prototype[]
---@return any # false for an FFI number
function Reader:object(children)
  local kind = self:varint()
  if kind >= FIRST_STRING then return self:string(kind - FIRST_STRING) end
  if kind == 0 then return table.remove(children) end
  if kind > 1 then
    for _ = 1, kind == 4 and 4 or 2 do
      self:varint()
    end
    return false
  end
  local template, listed, keyed = {}, self:varint(), self:varint()
  for i = 0, listed - 1 do
    template[i] = self:item()
  end
  for _ = 1, keyed do
    local key = self:item()
    template[key] = self:item()
  end
  return template
end

---@param proto ea.Prototype
---@param first_line integer
---@param line_count integer
function Reader:debug_info(proto, first_line, line_count)
  for pc = 1, #proto.words do
    proto.lines[pc] = first_line
      + self:unsigned(line_count < 256 and 1 or line_count < 65536 and 2 or 4)
  end
  for _, upvalue in ipairs(proto.upvalues) do
    upvalue.name = self:string()
  end
  local from = 0
  while self.text:byte(self.at) ~= 0 do
    local named = self.text:byte(self.at) >= FIRST_NAME
    local name = self:string(not named and 1 or nil)
    from = from + self:varint()
    table.insert(
      proto.variables,
      { name = named and name or nil, from = from, to = from + self:varint() }
    )
  end
end

---@param source string
---@param stripped boolean
---@param children ea.Prototype[]
---@return ea.Prototype
function Reader:prototype(source, stripped, children)
  local proto = { source = source, words = {}, upvalues = {}, objects = {}, numbers = {} }
  proto.lines, proto.variables = {}, {}
  self:unsigned(1) -- its flags
  proto.parameters = self:unsigned(2) % 256
  local upvalues, objects, numbers, words =
    self:unsigned(1), self:varint(), self:varint(), self:varint()
  local described = not stripped and self:varint() > 0
  local first_line, line_count = described and self:varint() or 0, described and self:varint() or 0
  for pc = 1, words do
    proto.words[pc] = { self:string(4):byte(1, 4) }
  end
  for i = 1, upvalues do
    local word = self:unsigned(2)
    proto.upvalues[i] = { index = word % 0x4000, register = word >= 0x8000 }
  end
  for i = objects, 1, -1 do
    proto.objects[i] = self:object(children)
  end
  for i = 1, numbers do
    local word = self:varint()
    proto.numbers[i] = self:number(math.floor(word / 2), word % 2 == 0)
  end
  if described then self:debug_info(proto, first_line, line_count) end
  return proto
end

---@param f function written in Lua
---@return ea.Prototype? prototype nil if this LuaJIT writes a format that we do not know
function dump.read(f)
  local reader = setmetatable({ text = string.dump(f), at = 4 }, Reader)
  local version, flags = reader:unsigned(1), reader:varint()
  if version ~= VERSION or bit.band(flags, LAYOUT_FLAGS) ~= LITTLE_ENDIAN_64 then return nil end
  local stripped, children, info = bit.band(flags, STRIPPED) ~= 0, {}, debug.getinfo(f, "S")
  if not stripped then reader:string(reader:varint()) end
  for size in reader.varint, reader do
    if size == 0 then break end
    local after = reader.at + size
    local proto =
      reader:prototype(info.source:match("^@(.*)") or info.short_src, stripped, children)
    children[#children + 1], reader.at = proto, after
  end
  return children[1]
end

---@param proto ea.Prototype
---@return table<integer, table<integer, string>> # by register and instruction
local function index_variables(proto)
  local names, active = {}, {}
  for _, variable in ipairs(proto.variables) do
    while active[1] and active[#active].to <= variable.from do
      active[#active] = nil
    end
    names[#active] = names[#active] or {}
    for pc = variable.from, variable.to - 1 do
      names[#active][pc] = variable.name
    end
    active[#active + 1] = variable
  end
  return names
end

---@param proto ea.Prototype
---@param register integer
---@param pc integer
---@return string? name of the local variable that is there
function dump.variable(proto, register, pc)
  proto.names = proto.names or index_variables(proto)
  return proto.names[register] and proto.names[register][pc]
end

return dump
