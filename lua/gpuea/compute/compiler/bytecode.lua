-- This is the only module that knows LuaJIT's opcodes. It turns them into a few plainer ones.
local text = require("gpuea.base.text")

local bytecode = {}

---An operand is a register's number, or a constant in a list of its own.
---@alias ea.Operand integer|any[]

---@class ea.Instruction
---@field kind string
---@field to? integer the first register that it sets
---@field count? integer how many it sets, if not 1; -1 for all results of a call
---@field target? integer where it may jump
---@field last? integer for a `for` loop, its last instruction
---@field live? integer and how many registers are in use as it starts
---@field repeats? integer the same two, if any other loop starts here
---@field kept? integer
---@field [string] any

-- The opcodes are listed in the order of dump version 2.
local NAMES = text.matches(
  [[
  ISLT ISGE ISLE ISGT ISEQV ISNEV ISEQS ISNES ISEQN ISNEN ISEQP ISNEP ISTC ISFC IST ISF ISTYPE ISNUM
  MOV NOT UNM LEN ADDVN SUBVN MULVN DIVVN MODVN ADDNV SUBNV MULNV DIVNV MODNV ADDVV SUBVV MULVV
  DIVVV MODVV POW CAT KSTR KCDATA KSHORT KNUM KPRI KNIL UGET USETV USETS USETN USETP UCLO FNEW TNEW
  TDUP GGET GSET TGETV TGETS TGETB TGETR TSETV TSETS TSETB TSETM TSETR CALLM CALL CALLMT CALLT ITERC
  ITERN VARG ISNEXT RETM RET RET0 RET1 FORI JFORI FORL IFORL JFORL ITERL IITERL JITERL LOOP ILOOP
  JLOOP JMP]],
  "%S+"
)

---@class ea.Word
---@field a integer
---@field b integer
---@field c integer
---@field d integer
---@field target integer
---@field proto ea.Prototype

---@type table<string, fun(w: ea.Word, n: integer): ea.Operand>
local OPERANDS = {
  V = function(_, n) return n end,
  B = function(_, n) return { n } end,
  N = function(w, n) return { w.proto.numbers[n + 1] } end,
  S = function(w, n) return { w.proto.objects[n + 1] } end,
  P = function(_, n) return { ({ false, true })[n] } end,
}

---@param construct string
---@return fun(): ea.Instruction
local function refused(construct)
  return function() return { kind = "refuse", construct = construct } end
end

---@param w ea.Word
---@param arguments integer
---@param more boolean whether all results of the last call follow them
---@param count? integer of results; none for a tail call
---@return ea.Instruction
local function call(w, arguments, more, count)
  return {
    kind = "call",
    callee = w.a,
    first = w.a + 2,
    given = arguments,
    more = more,
    to = w.a,
    count = count,
    tail = not count,
  }
end

---@type table<string, fun(w: ea.Word): ea.Instruction>
local DECODE = {
  MOV = function(w) return { kind = "move", to = w.a, w.d } end,
  KSHORT = function(w) -- signed
    return { kind = "move", to = w.a, { (w.d + 2 ^ 15) % 2 ^ 16 - 2 ^ 15 } }
  end,
  KNUM = function(w) return { kind = "move", to = w.a, OPERANDS.N(w, w.d) } end,
  KSTR = function(w) return { kind = "move", to = w.a, OPERANDS.S(w, w.d) } end,
  KPRI = function(w) return { kind = "move", to = w.a, OPERANDS.P(w, w.d) } end,
  KNIL = function(w) return { kind = "nothing", to = w.a, count = w.d - w.a + 1 } end,
  NOT = function(w) return { kind = "not", to = w.a, w.d } end,
  LEN = function(w) return { kind = "length", to = w.a, w.d } end,
  UNM = function(w) return { kind = "arithmetic", op = "neg", to = w.a, w.d } end,
  POW = function(w) return { kind = "arithmetic", op = "pow", to = w.a, w.b, w.c } end,
  IST = function(w) return { kind = "branch", op = "truth", when = true, w.d } end,
  ISF = function(w) return { kind = "branch", op = "truth", when = false, w.d } end,
  ISTC = function(w) return { kind = "branch", op = "truth", when = true, to = w.a, w.d } end,
  ISFC = function(w) return { kind = "branch", op = "truth", when = false, to = w.a, w.d } end,
  ISLT = function(w) return { kind = "branch", op = "lt", when = true, w.a, w.d } end,
  ISGE = function(w) return { kind = "branch", op = "lt", when = false, w.a, w.d } end,
  ISLE = function(w) return { kind = "branch", op = "le", when = true, w.a, w.d } end,
  ISGT = function(w) return { kind = "branch", op = "le", when = false, w.a, w.d } end,
  JMP = function(w) return { kind = "jump", target = w.target } end,
  UCLO = function(w) return { kind = "jump", target = w.target, close = w.a } end,
  UGET = function(w) return { kind = "upvalue", to = w.a, number = w.d + 1 } end,
  GGET = function(w) return { kind = "global", to = w.a, OPERANDS.S(w, w.d) } end,
  FNEW = function(w) return { kind = "closure", to = w.a, proto = w.proto.objects[w.d + 1] } end,
  TNEW = function(w) return { kind = "table", to = w.a, template = {} } end,
  TDUP = function(w) return { kind = "table", to = w.a, template = w.proto.objects[w.d + 1] } end,
  TSETM = function(w) -- the index is in the low bits of a constant
    return { kind = "fill", start = w.proto.numbers[w.d + 1] - 2 ^ 52, w.a - 1 }
  end,
  CALL = function(w) return call(w, w.c - 1, false, w.b - 1) end,
  CALLM = function(w) return call(w, w.c, true, w.b - 1) end,
  CALLT = function(w) return call(w, w.d - 1, false) end,
  CALLMT = function(w) return call(w, w.d, true) end,
  VARG = function(w) return { kind = "varargs", to = w.a, count = w.b - 1 } end,
  RET = function(w) return { kind = "return", first = w.a, given = w.d - 1 } end,
  RETM = function(w) return { kind = "return", first = w.a, given = w.d, more = true } end,
  FORI = function(w)
    return { kind = "for", to = w.a + 3, live = w.a, last = w.target - 1, w.a, w.a + 1, w.a + 2 }
  end,
  FORL = function() return { kind = "nothing" } end,
  ITERC = function(w) return { kind = "nothing", iterator = w.a - 3, variables = w.b - 1 } end,
  ITERL = function(w) return { kind = "nothing", body = w.target } end,
  LOOP = function(w) return { kind = "nothing", in_use = w.a } end,
  CAT = refused("a string, joined with .."),
  KCDATA = refused("an FFI number"),
  ISNEXT = refused("a loop over pairs or next"),
  GSET = function(w) return refused("writing the global " .. w.proto.objects[w.d + 1])() end,
}
DECODE.RET0, DECODE.RET1 = DECODE.RET, DECODE.RET

for _, op in ipairs({ "add", "sub", "mul", "div", "mod" }) do
  for form, operands in pairs({
    VV = function(w) return w.b, w.c end,
    VN = function(w) return w.b, OPERANDS.N(w, w.c) end,
    NV = function(w) return OPERANDS.N(w, w.c), w.b end,
  }) do
    DECODE[op:upper() .. form] = function(w)
      return { kind = "arithmetic", op = op, to = w.a, operands(w) }
    end
  end
end

for letter, operand in pairs(OPERANDS) do
  DECODE["ISEQ" .. letter] = function(w)
    return { kind = "branch", op = "eq", when = true, w.a, operand(w, w.d) }
  end
  DECODE["ISNE" .. letter] = function(w)
    return { kind = "branch", op = "eq", when = false, w.a, operand(w, w.d) }
  end
  DECODE["TGET" .. letter] = function(w)
    local key = operand(w, w.c)
    return { kind = "index", to = w.a, w.b, key }
  end
  DECODE["TSET" .. letter] = function(w) return { kind = "store", w.b, operand(w, w.c), w.a } end
  DECODE["USET" .. letter] = function(w)
    return refused("writing the upvalue " .. (w.proto.upvalues[w.a + 1].name or ""))()
  end
end

---@param opcode integer
---@return string
local function name_of(opcode)
  if NAMES[opcode + 1] then return NAMES[opcode + 1] end
  local found, definitions = pcall(require, "jit.vmdef")
  return found and definitions.bcnames:sub(6 * opcode + 1, 6 * opcode + 6):match("%S+")
    or "number " .. opcode
end

---A test is followed by its jump, and a generic `for` starts with a jump to its end.
---@param code ea.Instruction[]
local function join_pairs(code)
  for pc, instruction in ipairs(code) do
    if instruction.kind == "branch" then
      instruction.target, code[pc + 1] = code[pc + 1].target, { kind = "nothing" }
    elseif instruction.iterator then
      local start, base = code[pc + 1].body - 1, instruction.iterator
      code[start] = {
        kind = "each",
        live = base,
        to = base + 3,
        count = instruction.variables,
        last = pc + 1,
        base,
        base + 1,
        base + 2,
      }
    end
  end
end

---Every other loop is a jump backwards.
---@param code ea.Instruction[]
local function mark_loops(code)
  for pc, instruction in ipairs(code) do
    if instruction.target and instruction.target <= pc then
      code[instruction.target].repeats = pc
    end
  end
  for first = #code, 1, -1 do
    local head, pc = code[first], first
    while head.repeats and pc <= head.repeats do
      head.repeats = math.max(head.repeats, code[pc].repeats or 0, code[pc].last or 0)
      head.kept = math.min(head.kept or math.huge, code[pc].in_use or math.huge)
      pc = pc + 1
    end
  end
end

---@param proto ea.Prototype
---@return ea.Instruction[]
function bytecode.decode(proto)
  if proto.code then return proto.code end
  local code = {}
  for pc, bytes in ipairs(proto.words) do
    local name, d = name_of(bytes[1]), bytes[3] + 256 * bytes[4]
    local word = {
      a = bytes[2],
      b = bytes[4],
      c = bytes[3],
      d = d,
      target = pc + 1 + d - 2 ^ 15,
      proto = proto,
    }
    code[pc] = (DECODE[name] or refused("LuaJIT's opcode " .. name))(word)
  end
  join_pairs(code)
  mark_loops(code)
  proto.code = code
  return code
end

return bytecode
