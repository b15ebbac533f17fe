-- Reads a function's instructions into a graph, with every call inlined. Tables, strings and
-- functions are resolved here, so that only numbers are left.
local bytecode = require("gpuea.compute.compiler.bytecode")
local captured = require("gpuea.compute.compiler.captured")
local choice = require("gpuea.compute.compiler.choice")
local control = require("gpuea.compute.compiler.control")
local dump = require("gpuea.compute.compiler.dump")
local library = require("gpuea.compute.compiler.library")
local local_table = require("gpuea.compute.compiler.local_table")
local row_copy = require("gpuea.compute.compiler.row_copy")
local tables = require("gpuea.base.tables")
local value = require("gpuea.compute.compiler.value")

local translate = {}

local FRAME_SIZE = 256

---@type table<string, fun(r: ea.Reading, instruction: ea.Instruction): ea.Value[]?>
local READ = {}

---@param r ea.Reading
---@param operand ea.Operand
---@return ea.Value
local function get(r, operand)
  if type(operand) == "table" then return r.captures:literal(r.g, operand[1]) end
  local v = r.registers[r.frame.base + operand] or value.of_plain(r.g, nil)
  local name = not r.frame.hidden and dump.variable(r.frame.proto, operand, r.frame.pc)
  if not name then return v end
  if not v.number.value then v.number.label = v.number.label or name end
  return { tag = v.tag, number = v.number, object = v.object, name = name }
end

---@param r ea.Reading
---@param instruction ea.Instruction
---@param results ea.Value[]
local function set(r, instruction, results)
  if instruction.count == -1 then r.frame.results = results end
  for k = 1, instruction.count or 1 do
    local v = results[k] or value.of_plain(r.g, nil)
    r.registers[r.frame.base + instruction.to + k - 1] = v.present
        and { tag = v.tag, number = v.number, object = v.object, name = v.name }
      or v
  end
end

---@param r ea.Reading
---@param instruction ea.Instruction
---@return ea.Value[]
local function listed(r, instruction)
  local values = {}
  for k = 1, instruction.given do
    values[k] = get(r, instruction.first + k - 1)
  end
  return instruction.more and tables.joined({ values, r.frame.results or {} }) or values
end

---Reads instructions from the present one to `last`.
---@param r ea.Reading
---@param last integer
local function walk(r, last)
  local g, frame = r.g, r.frame
  while frame.pc <= last do
    local pc, instruction = frame.pc, frame.code[frame.pc]
    local paths = frame.waiting[pc]
    if paths then
      if g.block then table.insert(paths, control.path(r, (g:leave()))) end
      frame.waiting[pc] = nil
      control.join(r, paths)
    end
    local line = not frame.hidden and frame.proto.lines[pc]
    if line then g.place = frame.proto.source .. ":" .. line end
    g.sorting = frame.hidden
    if g.block and instruction.repeats and not frame.looping[pc] then
      local loop = control.open_loop(r, instruction.repeats, instruction.kept)
      frame.looping[pc] = loop
      walk(r, instruction.repeats)
      control.close_loop(r, loop)
      frame.looping[pc], frame.pc = nil, frame.pc - 1
    elseif g.block then
      local results = READ[instruction.kind](r, instruction)
      if results and instruction.to and g.block then set(r, instruction, results) end
    end
    frame.pc = frame.pc + 1
  end
end

---@param r ea.Reading
---@param callee ea.Value
---@return {proto: ea.Prototype, globals: table, f: function?, cells: table[]?}
local function closure_of(r, callee)
  local object = callee.object --[[@as table]]
  if object.proto then return object end
  local f = library.IN_LUA[object.members[1]] or object.members[1]
  local part = library.beyond(f)
  local info = debug.getinfo(f, "S")
  if part or info.what == "C" or info.short_src:find("^%[builtin") then
    r.g:refuse(
      "a call of %s%s",
      callee.name or "a function that is written in C",
      part and (" (%s)"):format(part) or ""
    )
  end
  object.proto = dump.read(f) or r.g:refuse("the bytecode of this LuaJIT (%s)", jit.version)
  object.f, object.globals = f, getfenv(f)
  return object
end

---@param r ea.Reading
---@param frame ea.Frame
---@return ea.Value[] results
local function finish(r, frame)
  if not frame.returns[1] then return {} end
  local results, count = {}, 0
  control.join(r, frame.returns)
  for _, path in ipairs(frame.returns) do
    count = math.max(count, #path.results)
  end
  for k = 1, count do
    results[k] = control.merge_result(r.g, frame.returns, k)
  end
  return results
end

---@param r ea.Reading
---@param callee ea.Value
---@param given ea.Value[]
---@return ea.Value[]?
local function call(r, callee, given)
  local g, caller = r.g, r.frame
  if callee.object ~= value.MIXED and not (callee.object and callee.object.kind == "function") then
    g:refuse("a call of %s", value.describe(callee))
  end
  local object = value.object(g, callee, callee.object.proto and "proto" or "members", "a call of")
  if object.members and object.members[2] then
    g:refuse("a call of a function that is chosen at run time")
  end
  local builtin = object.members and library.builtins[object.members[1]]
  local site = caller and caller.code[caller.pc]
  if builtin then return builtin(g, given, r.captures, site and site.count ~= -1 and site.count) end
  local closure, outer = closure_of(r, callee), caller
  while outer do
    if outer.site == site and outer.proto == closure.proto then g:refuse("recursion") end
    outer = outer.caller
  end
  local proto, place = closure.proto, g.place
  r.frame = {
    proto = proto,
    code = bytecode.decode(proto),
    closure = closure,
    hidden = library.is_hidden(proto),
    pc = 1,
    caller = caller,
    site = site,
    base = caller and caller.base + FRAME_SIZE or 0,
    varargs = { unpack(given, proto.parameters + 1) },
    waiting = {},
    looping = {},
    returns = {},
    cells = {},
  }
  set(r, { kind = "call", to = 0, count = proto.parameters }, given)
  walk(r, #r.frame.code)
  local results = finish(r, r.frame)
  r.frame, g.place = caller, caller and place or g.place
  return results
end

---Closures keep the registers from `first` on, which are about to be reused.
---@param r ea.Reading
---@param first integer
local function close(r, first)
  for _, cell in ipairs(r.frame.cells) do
    if cell.key >= r.frame.base + first then
      r.registers[cell] = r.registers[cell] or r.registers[cell.key]
    end
  end
end

---@param r ea.Reading
---@param results ea.Value[]
local function leave(r, results)
  local path = control.path(r, (r.g:leave())) --[[@as table]]
  for key in pairs(path.registers) do
    if type(key) == "number" and key >= r.frame.base then path.registers[key] = nil end
  end
  path.results = results
  table.insert(r.frame.returns, path)
end

function READ.nothing() return {} end

function READ.refuse(r, instruction) r.g:refuse("%s", instruction.construct) end

function READ.move(r, instruction) return { get(r, instruction[1]) } end

function READ.varargs(r) return r.frame.varargs end

READ["not"] = function(r, instruction)
  return { value.of_test(r.g, value.truth(r.g, get(r, instruction[1])), false) }
end

READ["return"] = function(r, instruction) leave(r, listed(r, instruction)) end

function READ.call(r, instruction)
  local results = call(r, get(r, instruction.callee), listed(r, instruction))
  if not instruction.tail then return results end
  if results and r.g.block then leave(r, results) end
end

function READ.arithmetic(r, instruction)
  local function number(operand) return value.number(r.g, get(r, operand), "arithmetic on") end
  local numbers = tables.map(instruction, number)
  return { value.of_number(r.g, r.g:apply(instruction.op, unpack(numbers))) }
end

function READ.length(r, instruction)
  local of = get(r, instruction[1])
  return { value.of_number(r.g, value.object(r.g, of, "length", "the length of"):length(r.g, of)) }
end

function READ.index(r, instruction)
  local of, after = get(r, instruction[1]), r.frame.code[r.frame.pc + 1]
  local tested = after.kind == "branch"
    and after[1] == instruction.to
    and (after.op == "truth" or after.op == "eq" and type(after[2]) == "table" and not after[2][1])
  return {
    value.object(r.g, of, "index", "indexing"):index(r.g, of, get(r, instruction[2]), tested),
  }
end

---@param r ea.Reading
---@param instruction ea.Instruction
local function store_item(r, instruction)
  local of = get(r, instruction[1])
  value
    .object(r.g, of, "store", "indexing")
    :store(r.g, of, get(r, instruction[2]), get(r, instruction[3]))
end

---Stores of rows that follow each other, as those of a swap do, are made together. So are stores to
---lists on the device between them, unless such a list is itself stored as a row.
---@param r ea.Reading
local function store_rows(r)
  local g, frame, copies, items = r.g, r.frame, {}, {}
  local pc, instruction = frame.pc, frame.code[frame.pc]
  if g.sorting then g:refuse("table.sort of an array's rows") end
  repeat
    local of, from = get(r, instruction[1]), get(r, instruction[3])
    if of.object and of.object.holds_rows and not (items[1] and choice.may_be_list(g, from)) then
      local to = value.object(g, of, "index", "indexing"):index(g, of, get(r, instruction[2]))
      table.insert(copies, { to = to, from = from })
    elseif of.tag.value and choice.may_be_list(g, of) then
      table.insert(items, instruction)
    else
      break
    end
    frame.pc, pc, instruction = pc, pc + 1, frame.code[pc + 1]
  until instruction.kind ~= "store" or instruction.repeats or frame.waiting[pc]
  row_copy.make(g, copies)
  for _, item in ipairs(items) do
    store_item(r, item)
  end
end

function READ.store(r, instruction)
  local object = get(r, instruction[1]).object
  if object and object.holds_rows then return store_rows(r) end
  store_item(r, instruction)
end

function READ.fill(r, instruction)
  local of = get(r, instruction[1])
  for k, item in ipairs(r.frame.results) do
    of.object:store(r.g, of, value.of_plain(r.g, instruction.start + k - 1), item)
  end
end

function READ.table(r, instruction)
  local made, keys = local_table.new(r.g, control.live(r)), {}
  for key in pairs(instruction.template) do
    keys[#keys + 1] = key
  end
  table.sort(keys, function(a, b) return tostring(a) < tostring(b) end)
  for _, key in ipairs(keys) do
    made.object:store(r.g, made, get(r, { key }), get(r, { instruction.template[key] }))
  end
  return { made }
end

function READ.global(r, instruction)
  local globals = r.captures:family({ r.frame.closure.globals })
  return { globals:field(r.g, value.of_object(r.g, globals), instruction[1][1]) }
end

---@param r ea.Reading
---@param number integer
---@return table # a register of an enclosing call, or an upvalue of a real function
local function cell_of(r, number)
  local closure = r.frame.closure
  return closure.cells and closure.cells[number] or { f = closure.f, number = number }
end

function READ.upvalue(r, instruction)
  local cell = cell_of(r, instruction.number)
  if cell.f then return { r.captures:upvalue(r.g, cell.f, cell.number) } end
  return { r.registers[cell] or r.registers[cell.key] or r.g:refuse("a closure outside its scope") }
end

function READ.closure(r, instruction)
  local closure =
    { kind = "function", proto = instruction.proto, globals = r.frame.closure.globals, cells = {} }
  closure.made_in_loop = r.g.loop ~= nil
  for k, upvalue in ipairs(instruction.proto.upvalues) do
    closure.cells[k] = upvalue.register and r.g:node({ key = r.frame.base + upvalue.index })
      or cell_of(r, upvalue.index + 1)
    if upvalue.register then table.insert(r.frame.cells, closure.cells[k]) end
  end
  return { value.of_object(r.g, closure) }
end

function READ.jump(r, instruction)
  if instruction.close then close(r, instruction.close) end
  control.send(r, control.path(r, (r.g:leave())), instruction.target)
end

---@param g ea.Graph
---@param a ea.Value
---@param b ea.Value
---@return ea.Node
local function equal(g, a, b)
  local same = g:apply("eq", a.number, b.number)
  local both_set = math.min(a.tag.value or value.NUMBER, b.tag.value or value.NUMBER)
    >= value.NUMBER
  if
    both_set
    and (
      a.object and not b.object and not b.tag.value
      or b.object and not a.object and not a.tag.value
    )
  then
    value.refuse_unset(g, a.object and b or a, "comparing")
    g:refuse("comparing %s with %s", value.describe(a), value.describe(b))
  end
  if a.object and b.object then
    if b.object.members and b.object.members[2] then
      a, b = b, a
    end
    local is_text = a.object.members and b.object.members and a.object.kind == "string"
    if is_text and not b.object.members[2] then
      same = a.object:is(g, a, b.object.members[1])
    elseif is_text and b.object.kind == "string" then
      same = g:apply("eq", a.object:code(g, a), b.object:code(g, b))
    elseif a.object.kind == b.object.kind or a.object == value.MIXED or b.object == value.MIXED then
      g:refuse("comparing %s with %s", value.describe(a), value.describe(b))
    else
      same = g:constant(0)
    end
  end
  if not both_set then
    same = g:constant(1)
  elseif not a.tag.value and not b.tag.value then -- nil and the booleans have no number
    if a.number.blank and b.number.blank then a.number.blank.taken_for_plain = true end
    same = g:apply("select", g:apply("lt", a.tag, value.NUMBER), 1, same)
  end
  return g:apply("select", g:apply("eq", a.tag, b.tag), same, 0)
end

function READ.branch(r, instruction)
  local g, a, b = r.g, get(r, instruction[1]), instruction[2] and get(r, instruction[2])
  local test = instruction.op == "truth" and value.truth(g, a)
    or instruction.op == "eq" and equal(g, a, b)
    or g:apply(instruction.op, value.number(g, a, "comparing"), value.number(g, b, "comparing"))
  if test.value and (test.value == 1) ~= instruction.when then return end
  local jumps, stays = g:leave(not test.value and test or nil)
  if stays and not instruction.when then
    jumps, stays = stays, jumps
  end
  local path = control.path(r, jumps)
  if instruction.op == "truth" and instruction.when and value.when_found(a) then
    a = value.when_found(a) --[[@as ea.Value]]
    path.registers[r.frame.base + instruction[1]] = a
  end
  if instruction.to then path.registers[r.frame.base + instruction.to] = a end
  control.send(r, path, instruction.target)
  if stays then g:open({ stays }) end
end

---@param r ea.Reading
---@param instruction ea.Instruction
---@param bounds ea.Node[]
---@param variables fun(index: ea.Value): ea.Value[]
local function count(r, instruction, bounds, variables)
  local loop = control.open_loop(r, instruction.last, instruction.live)
  control.count(r, loop, bounds, instruction.last)
  set(r, instruction, variables(value.of_number(r.g, loop.index)))
  r.frame.pc = r.frame.pc + 1
  walk(r, instruction.last)
  control.close_loop(r, loop)
  r.frame.pc = instruction.last
end

READ["for"] = function(r, instruction)
  local function number(operand) return value.number(r.g, get(r, operand), "a for loop with") end
  local bounds = tables.map(instruction, number)
  count(r, instruction, bounds, function(index) return { index } end)
end

---Each function of a list is inlined in a copy of the loop's body.
---@param r ea.Reading
---@param instruction ea.Instruction
---@param list ea.Value
---@param length integer
local function unroll(r, instruction, list, length)
  local first = r.frame.pc + 1
  for k = 1, length do
    if not r.g.block then break end
    set(r, instruction, { value.of_plain(r.g, k), list.object:field(r.g, list, k) })
    r.frame.pc = first
    walk(r, instruction.last)
  end
  r.frame.pc = instruction.last
end

function READ.each(r, instruction)
  local g, list, start = r.g, get(r, instruction[2]), get(r, instruction[3])
  local from_start = start.tag.value == value.NUMBER and start.number.value == 0
  if get(r, instruction[1]).object ~= library.IPAIRS or not from_start then
    g:refuse("a for loop over anything but numbers or ipairs")
  end
  local object = value.object(g, list, "index", "ipairs of")
  object = object.own and object:own(g) or object
  local length = object.holds_functions and object:holds_functions()
  if length then return unroll(r, instruction, list, length) end
  object = object.root and object:root() or object
  local kind = object.made and object.made:root() or object
  local walked = kind.walked
  local last = (object.run_length or object.length)(object, g, list)
  count(r, instruction, { g:constant(1), last, g:constant(1) }, function(index)
    kind.walked = index.number
    return { index, object:index(g, list, index, false) }
  end)
  kind.walked = walked
  if kind.root then kind:root().walked = walked end
end

---@param g ea.Graph
---@param f function
---@param given ea.Value[]
---@param captures? ea.Captures what an earlier reading has frozen
---@return ea.Value[] results
function translate.call(g, f, given, captures)
  local r = { g = g, captures = captures or captured.new(), registers = {} }
  local results, place = call(r, value.of_object(g, r.captures:family({ f })), given) or {}, g.place
  local_table.finish(g)
  row_copy.refuse_stale(g)
  choice.finish(g)
  g.place = place
  return results
end

return translate
