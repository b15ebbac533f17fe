-- Follows a function's control flow through its branches, joins and loops.
local dump = require("gpuea.compute.compiler.dump")
local tables = require("gpuea.base.tables")
local value = require("gpuea.compute.compiler.value")

local control = {}

---@alias ea.Registers table<integer|table, ea.Value> of all active calls, and closed upvalues

---@class ea.Path
---@field edge ea.Edge
---@field registers ea.Registers
---@field last_results? ea.Value[] of a call: LuaJIT may jump to the return that uses them

---A frame is one inlined call.
---@class ea.Frame
---@field proto ea.Prototype
---@field code ea.Instruction[]
---@field base integer
---@field pc integer
---@field hidden boolean it is in the compiler's own Lua, whose lines and names no message gives
---@field waiting table<integer, ea.Path[]> paths that have jumped ahead
---@field looping table<integer, ea.Loop> open loops, by their first instruction
---@field [string] any

---@class ea.Reading
---@field g ea.Graph
---@field captures ea.Captures
---@field registers ea.Registers
---@field frame ea.Frame

---@param r ea.Reading
---@param edge ea.Edge
---@return ea.Path
function control.path(r, edge)
  return { edge = edge, registers = tables.copy(r.registers), last_results = r.frame.results }
end

---@param g ea.Graph
---@param values ea.Value[]
---@param part "tag"|"number"
---@return ea.Node
local function merged_part(g, values, part)
  local nodes, same = {}, true
  for i, v in ipairs(values) do
    nodes[i], same = v[part], same and v[part] == values[1][part]
  end
  return same and nodes[1] or g:parameter(nodes)
end

---@param g ea.Graph
---@param values ea.Value[] one for each entry of the present block
---@return ea.Value
function control.merge(g, values)
  local tag, number = merged_part(g, values, "tag"), merged_part(g, values, "number")
  return { tag = tag, number = number, object = value.common_object(values) }
end

---Merges one of the results of a call, which some of its paths may not give.
---@param g ea.Graph
---@param paths {results: ea.Value[]}[]
---@param position integer
---@return ea.Value
function control.merge_result(g, paths, position)
  local values, flags, always = {}, {}, true
  for i, path in ipairs(paths) do
    local v = path.results[position]
    values[i], flags[i] = v or value.of_plain(g, nil), v and v.present or g:constant(v and 1 or 0)
    always = always and flags[i].value == 1
  end
  local merged = control.merge(g, values)
  merged.present = not always and g:parameter(flags) or nil
  return merged
end

---Lists the registers in a fixed order, so that equal functions give equal source.
---@param registers ea.Registers
---@return any[]
local function keys_of(registers)
  local function order(key) return type(key) == "number" and key or -key.id end
  return tables.sorted_keys(registers, function(a, b) return order(a) < order(b) end)
end

---@param r ea.Reading
---@return ea.Value[] # all that the active calls hold
function control.live(r)
  local live = tables.map(keys_of(r.registers), function(key) return r.registers[key] end)
  local frame = r.frame
  while frame do
    table.move(frame.varargs, 1, #frame.varargs, #live + 1, live)
    frame = frame.caller
  end
  return live
end

---Goes on from where these paths meet.
---@param r ea.Reading
---@param paths ea.Path[]
function control.join(r, paths)
  r.g:open(tables.pluck(paths, "edge"))
  r.registers, r.frame.results = paths[1].registers, paths[1].last_results
  for _, key in ipairs(paths[2] and keys_of(r.registers) or {}) do
    local values, same, everywhere = {}, true, true
    for i, path in ipairs(paths) do
      values[i] = path.registers[key]
      same, everywhere = same and values[i] == values[1], everywhere and values[i] ~= nil
    end
    if not same then r.registers[key] = everywhere and control.merge(r.g, values) or nil end
  end
end

---Carries a variable round a loop. The body is already read, so a table must keep its kind.
---@param r ea.Reading
---@param loop ea.Loop
---@param carried table
---@param v ea.Value what it is as the loop goes round
local function carry(r, loop, carried, v)
  local object, blank = value.common_object({ carried, v }), carried.number.blank
  local number_now = not v.object and v.number.value ~= 0 and not v.number.blank
  if blank and number_now and not blank.met_object then carried.number.blank = nil end
  if
    object == value.MIXED
    or blank and blank.met_unlike
    or object and object.made and not (carried.object and carried.object.made)
    or blank and blank.met_object and number_now
    or blank and blank.taken_for_plain and object
    or not blank and object and not carried.object
  then
    r.g:refuse(
      "a loop in which %s changes to another kind of value: for a table, copy its items",
      carried.name or "a variable"
    )
  end
  carried.object = object
  if object and object.keep_for then object:keep_for(loop.parent) end
end

---@param r ea.Reading
---@param loop ea.Loop
---@param path ea.Path
local function go_round(r, loop, path)
  for k, carried in ipairs(loop.carried) do
    local v = path.registers[carried.key]
    carry(r, loop, carried, v)
    path.edge[2 * k - 1], path.edge[2 * k] = v.tag, v.number
  end
  path.edge.to = loop.head
  table.insert(loop.head.entries, path.edge)
end

---@param r ea.Reading
---@param path ea.Path
---@param target integer
function control.send(r, path, target)
  local frame = r.frame
  if target > frame.pc then
    frame.waiting[target] = frame.waiting[target] or {}
    return table.insert(frame.waiting[target], path)
  end
  go_round(r, frame.looping[target] or r.g:refuse("a goto into a loop"), path)
end

---Starts a loop. Each register below `live` that its instructions may set becomes a parameter.
---@param r ea.Reading
---@param last integer
---@param live integer
---@return ea.Loop
function control.open_loop(r, last, live)
  local g, frame, set = r.g, r.frame, {}
  for pc = frame.pc, last do
    local instruction = frame.code[pc]
    for k = 0, instruction.to and (instruction.count or 1) - 1 or -1 do
      set[instruction.to + k] = true
    end
    if pc > frame.pc and frame.waiting[pc] then g:refuse("a goto into a loop") end
  end
  local loop = { parent = g.loop, carried = {} }
  g.loop = loop
  loop.head = g:open({ (g:leave()) })
  for register = 0, math.min(live, 256) - 1 do
    local key = frame.base + register
    local v = set[register] and r.registers[key]
    if v then
      local carried =
        { tag = g:parameter({ v.tag }), number = g:parameter({ v.number }), object = v.object }
      local unset = (v.tag.value or value.NUMBER) <= value.FALSE
      carried.number.blank = not v.object and (v.number.blank or unset and {}) or nil
      carried.key, carried.name = key, dump.variable(frame.proto, register, frame.pc)
      carried.number.label, r.registers[key] = carried.name, carried
      table.insert(loop.carried, carried)
    end
  end
  return loop
end

---Starts the body of a `for` loop.
---@param r ea.Reading
---@param loop ea.Loop
---@param bounds ea.Node[] the start, the limit and the step
---@param last integer
function control.count(r, loop, bounds, last)
  loop.index = r.g:append({ op = "index", unpack(bounds) })
  local more, done = r.g:leave(loop.index)
  control.send(r, control.path(r, done), last + 1)
  r.g:open({ more })
end

---@param r ea.Reading
---@param loop ea.Loop
function control.close_loop(r, loop)
  if loop.index and r.g.block then go_round(r, loop, control.path(r, (r.g:leave()))) end
  r.g.loop = loop.parent
end

return control
