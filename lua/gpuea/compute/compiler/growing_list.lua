-- Writes the statements that keep a local list of unknown length, with growing_list.h.
local expression = require("gpuea.compute.compiler.expression")

local growing_list = {}

local as, kind_of = expression.as, expression.kind

---The lists belong to the whole function, so that it can free them as it ends.
---@param w ea.Writer
---@return ea.Cell[] cells
function growing_list.open_all(w)
  local cells = {}
  for _, made in ipairs(w.g.tables) do
    for _, cell in ipairs(made.instances and made.cells or {}) do
      cells[#cells + 1] = cell.grows and cell or nil
    end
  end
  for _, cell in ipairs(cells) do
    local name, count = w:name(cell.table.label), cell.table.instances
    cell.lists, cell.type = name, cell.type or "real"
    w:declare("ea_growing_list %s[%d];", name, count)
    w:declare("%s %s_room[%d][%d];", w.c_type(kind_of(cell)), name, count, cell.capacity + 2)
    w:declare("unsigned char %s_room_tags[%d][%d];", name, count, cell.capacity + 2)
    w:line("EA_OPEN_LISTS(%s, %s_room, %s_room_tags);", name, name, name)
  end
  return cells
end

---@param w ea.Writer
---@param cells ea.Cell[]
function growing_list.close_all(w, cells)
  for _, cell in ipairs(cells) do
    w:line("EA_CLOSE_LISTS(%s);", cell.lists)
  end
end

---@param w ea.Writer
---@param cell ea.Cell
---@param instance string
function growing_list.empty(w, cell, instance)
  local list = ("%s[%s]"):format(cell.lists, instance)
  w:line("%s.last = 0;", list)
  for index = 0, 1 do
    w:line("EA_CLEAR_ITEM(%s, %s, %d);", list, w.c_type(kind_of(cell)), index)
  end
end

---@param w ea.Writer
---@param loop? ea.Loop
---@return boolean # whether all threads of a team are there together
local function in_step(w, loop)
  while loop and not loop.shared do
    loop = loop.parent
  end
  return w.teamed and not loop
end

---If memory runs out for one thread of a team, all go on without it, so that they stay together.
---@param w ea.Writer
---@param put ea.Node
function growing_list.make_room(w, put)
  local list, c_type = expression.growing_list(put), w.c_type(kind_of(put.cell))
  local index, last = as(put[2], "int"), w:variable("int", "last")
  local short = ("%s > %s.last"):format(index, list)
  w:line("%s = %s.last;", last, list)
  w:line("if (%s == %s + 1 && %s < %s.capacity) {", index, last, last, list)
  w:line("    EA_CLEAR_ITEM(%s, %s, %s + 2);", list, c_type, last)
  w:line("    %s.last++;", list)
  w:line("} else if (%s) {", short)
  w:line("    ea_extend(&%s, sizeof(%s), %s);", list, c_type, index)
  w:line(
    in_step(w, put.block.loop) and "    if (ea_team_greatest((int)(%s))) {" or "    if (%s) {",
    short
  )
  w:line("        %s.last = %s.capacity = %s;", list, list, last)
  if put.fault then w:line("        ea_report(x->inputs, &failed, %d, %s);", put.fault, index) end
  w:line("    }")
  w:line("}")
end

return growing_list
