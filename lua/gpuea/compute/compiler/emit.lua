-- Writes a graph as the body of a C function. Short `for` loops stay loops; the rest is gotos.
local Writer = require("gpuea.compute.compiler.writer")
local expression = require("gpuea.compute.compiler.expression")
local for_loop = require("gpuea.compute.compiler.for_loop")
local growing_list = require("gpuea.compute.compiler.growing_list")
local parts = require("gpuea.compute.compiler.parts")
local separable = require("gpuea.compute.compiler.separable")
local statement = require("gpuea.compute.compiler.statement")

local emit = {}

local as, bare, kind_of = expression.as, expression.bare, expression.kind

local ELEMENTS = { fp32 = "float", fp64 = "double", integer = "int" }
local UNPADDED_COLUMNS = 2 -- Longer rows are padded to a multiple of four items.

---Gives a block's parameters their values, as if all at once.
---@param w ea.Writer
---@param edge ea.Edge
local function pass(w, edge)
  local values = {}
  for k, parameter in ipairs(edge.to.parameters) do
    parameter.code = parameter.code or w:variable(kind_of(parameter), parameter.label)
    values[k] = bare(as(edge[k], kind_of(parameter)))
    for earlier = 1, k - 1 do
      if values[k]:find("%f[%w_]" .. edge.to.parameters[earlier].code .. "%f[^%w_]") then
        local held = w:variable(kind_of(parameter))
        w:line("%s = %s;", held, values[k])
        values[k] = held
      end
    end
  end
  for k, parameter in ipairs(edge.to.parameters) do
    if values[k] ~= parameter.code then w:line("%s = %s;", parameter.code, values[k]) end
  end
end

---@param w ea.Writer
---@param edge ea.Edge
---@param following? ea.Block|ea.Loop what comes next in the text: a block, or the end of a loop
local function follow(w, edge, following)
  local loop = edge.to.loop --[[@as ea.Loop]]
  local heads, back = loop and loop.head == edge.to, edge.to.number <= edge.from.number
  pass(w, edge)
  if heads and loop.has and loop.has.draw and not (loop.index and loop.index.type == "int") then
    loop.iterations = loop.iterations or w:variable("int", "iterations")
    w:line(back and "%s++;" or "%s = 0;", loop.iterations)
  end
  -- After a failed check the values mean nothing, so such a loop might never end.
  if back and w.can_fail and not (loop.index and loop.index.type == "int") then
    w:line("if (failed)")
    w:line("    %s", w:jump(w.escape))
  end
  if back and loop.index then
    if following ~= loop then w:line("%s", w:jump(loop)) end
  elseif edge.to ~= following then
    w:line("%s", w:jump(edge.to))
  end
end

---@param w ea.Writer
---@param block ea.Block
---@param following? ea.Block|ea.Loop
local function write_block(w, block, following)
  local taken, otherwise = block.exits[1], block.exits[2]
  w:allow_cut(block.loop)
  table.insert(w.lines, { place = block })
  for _, node in ipairs(block.nodes) do
    statement.write(w, node)
    w.weight = w.weight + parts.weight(node)
    w:allow_cut(block.loop)
  end
  if otherwise then
    local flipped = taken.to == following
    w:line(
      flipped and "if (!%s) {" or "if (%s) {",
      flipped and block.test.code or bare(block.test.code)
    )
    w.depth = w.depth + 1
    follow(w, flipped and otherwise or taken)
    w.depth = w.depth - 1
    w:line("}")
    follow(w, flipped and taken or otherwise, following)
  elseif taken then
    follow(w, taken, following)
  elseif following then
    w:line("%s", w:jump(w.escape))
  end
end

local write_blocks -- which a loop needs for its body

---@param w ea.Writer
---@param loop ea.Loop
---@param open fun(w: ea.Writer, loop: ea.Loop)
local function write_iterations(w, loop, open)
  local declared, escape, sharing = w.declared, w.escape, w.sharing
  w.weight = w.weight + parts.weight(loop.index)
  open(w, loop)
  follow(w, loop.head.exits[1], loop.blocks[2] or loop)
  write_blocks(w, loop.head.number + 1, loop.blocks[#loop.blocks].number, loop)
  table.insert(w.lines, { place = loop })
  w.declared, w.escape, w.sharing = declared, escape, sharing
  for_loop.close(w, loop)
end

---Forgets the labels and variables of a loop's body, so that it can be written again.
---@param loop ea.Loop
local function forget_names(loop)
  for _, block in ipairs(loop.blocks) do
    block.loop.label, block.loop.iterations = nil, nil
    if block ~= loop.head then block.label = nil end
    for _, parameter in ipairs(block == loop.head and {} or block.parameters) do
      parameter.code = nil
    end
    for _, node in ipairs(block.nodes) do
      if node.op == "new" then node.table.next = nil end
    end
  end
end

---@param w ea.Writer
---@param loop ea.Loop that has been shared out, and is run again in order if it met a NaN
---@param from integer its first line
local function gather_or_repeat(w, loop, from)
  local gather, done = {}, {}
  for _, parameter in ipairs(loop.head.parameters) do
    w:line("EA_NOTE_NAN(%s, %s);", loop.met_nan, parameter.start)
  end
  w:line("if (EA_TEAM == 1 || !ea_team_greatest(%s)) %s", loop.met_nan, w:jump(gather))
  for _, parameter in ipairs(loop.head.parameters) do
    w:line("%s = %s;", parameter.code, parameter.start)
  end
  w:fix_labels(from)
  forget_names(loop)
  write_iterations(w, loop, for_loop.open_serial)
  w:line("%s", w:jump(done))
  table.insert(w.lines, { place = gather })
  for_loop.gather(w, loop)
  table.insert(w.lines, { place = done })
end

---@param w ea.Writer
---@param loop ea.Loop a `for` loop
---@param following? ea.Block|ea.Loop
local function write_loop(w, loop, following)
  table.insert(w.lines, { place = loop.head })
  local from = #w.lines + 1
  local open = loop.shared and for_loop.open_shared or loop.first_sum and separable.open
  write_iterations(w, loop, open or for_loop.open_serial)
  if loop.first_sum then separable.close(w, loop) end
  if loop.shared then for_loop.close_shared(w, loop) end
  if loop.shared and loop.watched then
    gather_or_repeat(w, loop, from)
  elseif loop.shared then
    for_loop.gather(w, loop)
  end
  follow(w, loop.head.exits[2], following)
end

---@param w ea.Writer
---@param first integer
---@param last integer
---@param after? ea.Loop
function write_blocks(w, first, last, after)
  while first <= last do
    local block = w.g.blocks[first]
    local loop = block.test and block.test.op == "index" and block.loop
    first = (loop and loop.blocks[#loop.blocks] or block).number + 1
    local following = first <= last and w.g.blocks[first] or after
    if loop then
      write_loop(w, loop, following)
    else
      write_block(w, block, following)
    end
  end
end

---@param w ea.Writer
---@param made ea.Plan
local function declare_inputs(w, made)
  for k, slot in ipairs(made.slots) do
    slot.code, slot.number = w:name(slot.label), k - 1
    local form = slot.scalar and "const %s %s = EA_SCALAR(%s, %d);"
      or "const %s *%s = EA_LIST(%s, %d);"
    w:declare(form, slot.element, slot.code, slot.element, slot.number)
  end
  for _, array in ipairs(made.arrays) do
    local element, given = ELEMENTS[array.type], ("x->arguments[%d]"):format(array.position - 1)
    array.code = w:name("array")
    local padded = array.group == 0 and (tonumber(array.columns) or 0) > UNPADDED_COLUMNS
    local at = (padded and "EA_PADDED_ROWS(%s.at)" or "%s.at"):format(given)
    w:declare("%s *%s = (%s *)%s;", element, array.code, element, at)
    if array.columns and not array.pitch then
      local form = padded and "EA_PADDED_PITCH(%s.pitch)" or "%s.pitch"
      w:declare("const size_t %s_pitch = %s;", array.code, form:format(given))
    end
    for _, side in ipairs(array.boxed and array.written and { "lower", "upper" } or {}) do
      local form = array.boxed == "alike" and "const %s %s_%s = *(const %s *)%s.%s;"
        or "const %s *%s_%s = (const %s *)%s.%s;"
      w:declare(form, element, array.code, side, element, given, side)
    end
  end
end

---@param w ea.Writer
---@param holder string what precedes a variable's name
---@return string
local function ending(w, holder)
  local guard = w.can_fail and holder .. "failed ? EA_VALUE(EA_NAN) : " or ""
  return w.result and ("\n    return %s%sresult;"):format(guard, holder) or ""
end

---@param g ea.Graph
---@param made ea.Plan
---@param result? "value"|"real" what the function returns, if anything
---@return string definitions that go before the function
---@return string body
function emit.body(g, made, result)
  local w =
    setmetatable({ g = g, lines = {}, depth = 1, names = 0, escape = {}, result = result }, Writer)
  w.weight, w.helpers = 0, {}
  w.can_fail = made.faults[1] ~= nil
  for _, block in ipairs(g.blocks) do
    w.teamed = w.teamed or block.loop and block.loop.shared
  end
  g:each(function(node)
    if node.op == "get" and node.type ~= "real" then node.cell.type = node.type end
  end)
  w:open_scope()
  declare_inputs(w, made)
  if result then w:declare("ea_value result = EA_VALUE(0);") end
  if w.can_fail then w:declare("int failed = 0;") end
  local growing = growing_list.open_all(w)
  write_blocks(w, 1, #g.blocks)
  table.insert(w.lines, { place = w.escape })
  growing_list.close_all(w, growing)
  if not g.long then return "", w:text(1, #w.lines) .. ending(w, "") end
  local definitions, body = parts.split(w, result and "ea_point" or "ea_call")
  return table.concat(w.helpers) .. definitions .. "\n", body .. ending(w, "kept.")
end

return emit
