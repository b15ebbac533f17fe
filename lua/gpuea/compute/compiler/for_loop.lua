-- Writes what comes before and after the body of a `for` loop.
local expression = require("gpuea.compute.compiler.expression")

local for_loop = {}

local as, kind_of = expression.as, expression.kind

local CLAUSES = { sum = "+", product = "*" }

---@param index ea.Node
---@return string # its limit, as an integer
local function limit_of(index)
  if index[2].type == "int" then return as(index[2], "int") end
  return ("(int)%s(%s)"):format(index[3].low > 0 and "floor" or "ceil", as(index[2], "exact"))
end

---@param index ea.Node
---@return string
local function trip_count(index)
  local from, step = as(index[1], "int"), as(index[3], "int")
  return ("ea_trip_count(%s, %s, %s)"):format(from, limit_of(index), step)
end

---A long loop is made of jumps, so that it can be cut anywhere.
---@param w ea.Writer
---@param loop ea.Loop
---@param start string
---@param test string
---@param advance string
local function open(w, loop, start, test, advance)
  if loop.long then
    loop.again, loop.done, loop.advance = {}, {}, advance
    w:line("%s;", start)
    table.insert(w.lines, { place = loop.again })
    w:line("if (!(%s)) %s", test, w:jump(loop.done))
  else
    w:line("for (%s; %s; %s) {", start, test, advance)
  end
  w.depth = w.depth + 1
end

---@param w ea.Writer
---@param loop ea.Loop
function for_loop.close(w, loop)
  w.depth = w.depth - 1
  if not loop.long then return w:line("}") end
  w:line("%s; %s", loop.advance, w:jump(loop.again))
  table.insert(w.lines, { place = loop.done })
end

---@param w ea.Writer
---@param loop ea.Loop
function for_loop.open_serial(w, loop)
  local index = loop.index --[[@as ea.Node]]
  local name, kind = w:variable(index.type, index.label), index.type
  local test = kind == "int"
      and ("%s %s %s"):format(name, index[3].low > 0 and "<=" or ">=", limit_of(index))
    or ("ea_goes_on(%s, %s, %s)"):format(name, as(index[2], kind), as(index[3], kind))
  open(w, loop, name .. " = " .. as(index[1], kind), test, name .. " += " .. as(index[3], kind))
  index.code = name
end

---@param w ea.Writer
---@param macro string
---@param vec4 ea.Vec4
---@param loop ea.Loop
local function move_vec4(w, macro, vec4, loop)
  local base, offset = expression.row(vec4.access)
  w:line("%s(%s, %s + %s, %s_vec4);", macro, vec4.code, base, offset, loop.index.code)
end

---@param w ea.Writer
---@param loop ea.Loop
local function open_vec4s(w, loop)
  w:line("EA_FOR_VEC4(%s_vec4, %s) {", loop.index.code, limit_of(loop.index))
  w.depth = w.depth + 1
  for _, vec4 in ipairs(loop.vec4s) do
    vec4.code = w:name("items")
    move_vec4(w, vec4.loaded and "EA_LOAD_VEC4" or "EA_NEW_VEC4", vec4, loop)
  end
end

---@param w ea.Writer
---@param loop ea.Loop
local function close_vec4s(w, loop)
  for _, vec4 in ipairs(loop.vec4s) do
    if vec4.stored then move_vec4(w, "EA_STORE_VEC4", vec4, loop) end
  end
  w.depth = w.depth - 1
  w:line("}")
end

---@param w ea.Writer
---@param loop ea.Loop
local function open_strips(w, loop)
  local j = loop.index.code
  w:line("EA_FOR_STRIPS(%s, %s) {", j, limit_of(loop.index))
  w.depth = w.depth + 1
  for _, draw in ipairs(loop.strips) do
    local kind, position =
      draw.paired and "normal" or "uniform", expression.strip_position(draw, loop)
    draw.code = w:name("drawn")
    local form = "EA_DRAW_STRIP(%s, %s, %s, %d, %s, %d);"
    w:line(form, draw.code, j, kind, draw.each, position, draw.number)
  end
end

---@param w ea.Writer
---@param loop ea.Loop
local function share_long(w, loop)
  local index = loop.index --[[@as ea.Node]]
  local iteration = w:variable("int", "iteration")
  local test = iteration .. " < " .. trip_count(index)
  index.code = w:variable("int", index.label)
  open(w, loop, iteration .. " = EA_LANE", test, iteration .. " += EA_TEAM")
  w:line("%s = %s + %s * %s;", index.code, as(index[1], "int"), iteration, as(index[3], "int"))
end

---Each thread starts its sums at 0 and its products at 1.
---@param w ea.Writer
---@param loop ea.Loop
function for_loop.open_shared(w, loop)
  local index = loop.index --[[@as ea.Node]]
  local clauses = {}
  if loop.watched then
    loop.met_nan = w:variable("int", "met_nan")
    w:line("%s = 0;", loop.met_nan)
  end
  local in_vectors = not (loop.has.check or loop.inner[1] or loop.has.new)
  for _, parameter in ipairs(loop.head.parameters) do
    local operator, kind = CLAUSES[parameter.gathering], kind_of(parameter)
    if loop.watched and not operator then
      parameter.start = w:variable(kind, parameter.label)
      w:line("%s = %s;", parameter.start, parameter.code)
    elseif operator then
      parameter.start = w:variable(kind, parameter.label)
      w:line(
        "%s = %s, %s = %s;",
        parameter.start,
        parameter.code,
        parameter.code,
        as(w.g:constant(operator == "+" and 0 or 1), kind)
      )
      clauses[#clauses + 1] = ("reduction(%s : %s)"):format(operator, parameter.code)
    end
    in_vectors = in_vectors and operator ~= nil
  end
  if loop.has.store then w:line("ea_team_wait();") end
  w.sharing, w.escape = loop, loop
  if loop.long then return share_long(w, loop) end
  index.code = w:name(index.label)
  local from, step, plain = as(index[1], "int"), as(index[3], "int"), index[3].value == 1
  local range = plain and ("%s, %s, %s + 1"):format(index.code, from, limit_of(index))
    or ("%s_iteration, 0, %s"):format(index.code, trip_count(index))
  if loop.strips then
    open_strips(w, loop)
    -- Beside integers, a compiler takes 16 doubles at a time, and leaves up to 15 to scalar calls.
    if loop.transforms then table.insert(clauses, "simdlen(8)") end
    range = ("%s, %s_from, %s_to"):format(index.code, index.code, index.code)
  end
  if loop.vec4s then
    open_vec4s(w, loop)
    range = ("%s, %s_vec4, %s"):format(range, index.code, limit_of(index))
  end
  local form = loop.vec4s and "EA_IN_VEC4(%s, %s) {"
    or in_vectors and "EA_SIMD_FOR(%s, %s) {"
    or "EA_TEAM_FOR(%s) {"
  w:line(form, range, table.concat(clauses, " "))
  w.depth = w.depth + 1
  w:open_scope()
  if not plain then
    w:declare("const int %s = %s + %s_iteration * %s;", index.code, from, index.code, step)
  end
end

---@param w ea.Writer
---@param loop ea.Loop
function for_loop.close_shared(w, loop)
  if loop.vec4s then close_vec4s(w, loop) end
  if loop.strips then for_loop.close(w, loop) end
  if loop.has.store then w:line("ea_team_wait();") end
  if loop.has.check then w:line("failed = ea_team_greatest(failed);") end
end

---@param w ea.Writer
---@param loop ea.Loop
function for_loop.gather(w, loop)
  for _, parameter in ipairs(loop.head.parameters) do
    local start = CLAUSES[parameter.gathering]
        and ("%s %s "):format(parameter.start, CLAUSES[parameter.gathering])
      or ""
    w:line("%s = %sea_team_%s(%s);", parameter.code, start, parameter.gathering, parameter.code)
  end
end

return for_loop
