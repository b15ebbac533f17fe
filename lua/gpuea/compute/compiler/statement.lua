-- Writes one node: as a statement, or as an expression for the node that uses it.
local expression = require("gpuea.compute.compiler.expression")
local graph = require("gpuea.compute.compiler.graph")
local growing_list = require("gpuea.compute.compiler.growing_list")
local parts = require("gpuea.compute.compiler.parts")
local simplify = require("gpuea.compute.compiler.simplify")

local statement = {}

local as, bare, kind_of = expression.as, expression.bare, expression.kind

local MAX_INLINE = 80

---@type table<string, fun(w: ea.Writer, node: ea.Node)>
local STATEMENTS = {}

function STATEMENTS.index() end

function STATEMENTS.result(w, node)
  w:line("result = %s;", bare(as(node[1], node.varying and "value" or w.result)))
end

function STATEMENTS.require(w, node)
  w:line("if (!%s)", as(node[1], "int"))
  w:line("    ea_report(x->inputs, &failed, %d, 0);", node.fault)
end

---@param w ea.Writer
---@param made ea.LocalTable
local function declare_table(w, made)
  local many = made.instances > 1 and ("[%d]"):format(made.instances) or ""
  made.next = w:name(made.label) .. "_next"
  if made.instances > 1 and made.held then w:declare("int %s = 0;", made.next) end
  for _, cell in ipairs(made.cells) do
    cell.code, cell.type = w:name(made.label), cell.type or "real"
    if not cell.grows then
      w:declare("%s %s%s[%d];", w.c_type(kind_of(cell)), cell.code, many, cell.capacity + 2)
    end
    if cell.tagged and not cell.grows then
      w:declare("unsigned char %s_tags%s[%d];", cell.code, many, cell.capacity + 2)
    end
    if cell.measured then w:declare("int %s_length%s;", cell.code, many) end
    if cell.counted then w:declare("int %s_count%s;", cell.code, many) end
  end
end

---Instances that tables hold are used in turn: by the time one comes round again, nothing refers to
---it. Otherwise the first that no variable holds will do.
---@param w ea.Writer
---@param node ea.Node
local function pick_instance(w, node)
  local made, taken = node.table, {}
  if made.held then
    return w:line(
      "%s = %s, %s = (%s + 1) %% %d;",
      node.code,
      made.next,
      made.next,
      made.next,
      made.instances
    )
  end
  for k, other in ipairs(node) do
    taken[k] = ("%s == %s"):format(node.code, as(other, "int"))
  end
  w:line(
    "for (%s = 0; %s; %s++) {}",
    node.code,
    taken[1] and table.concat(taken, " || ") or "0",
    node.code
  )
end

function STATEMENTS.new(w, node)
  local made, own = node.table, ""
  if not made.next then declare_table(w, made) end
  node.code = "0"
  if made.instances > 1 then
    node.code = w:variable("int", made.label)
    pick_instance(w, node)
    own = ("[%s]"):format(node.code)
  end
  for _, cell in ipairs(made.cells) do
    if cell.grows then
      growing_list.empty(w, cell, node.code)
    elseif cell.tagged then
      w:line("EA_CLEAR(%s%s), EA_CLEAR(%s_tags%s);", cell.code, own, cell.code, own)
    end
    if cell.measured then w:line("%s_length%s = 0;", cell.code, own) end
    if cell.counted then w:line("%s_count%s = 0;", cell.code, own) end
  end
end

function STATEMENTS.put(w, node)
  local cell = node.cell
  local whole = { cell = cell, op = "length", id = 0, node[1] }
  if cell.grows and not node.moves then growing_list.make_room(w, node) end
  w:line("%s = %s;", expression.item(node, ""), bare(as(node[4], kind_of(cell))))
  if cell.counted then
    w:line(
      "%s += ea_items_gained(%s, %s, %s);",
      expression.item(whole, "_count"),
      bare(as(node[2], "int")),
      expression.item(node, "_tags"),
      bare(as(node[3], "int"))
    )
  end
  if cell.tagged then
    w:line("%s = %s;", expression.item(node, "_tags"), bare(as(node[3], "int")))
  end
  if cell.measured and (node[3].value or 0) == 0 then
    w:line("%s = 0;", expression.item(whole, "_length"))
  end
end

function STATEMENTS.store(w, node)
  local array = node.array
  local stored = bare(as(node[3], array.type == "integer" and "int" or "real"))
  if array.boxed then
    local at = array.boxed == "alike" and "" or ("[%s]"):format(bare(as(node[2], "int")))
    stored = ("ea_clamp(%s, %s_lower%s, %s_upper%s)"):format(stored, array.code, at, array.code, at)
  end
  w:line(
    w.teamed and not w.sharing and "EA_ONCE(%s = %s);" or "%s = %s;",
    expression.element(node),
    stored
  )
end

---@alias ea.Helpers table<integer|string, string> their definitions in order, and names by formula

---Has a helper function compute the node, so that the C compiler expands each formula only once.
---@param w ea.Writer
---@param node ea.Node
---@return string call
local function through_helper(w, node)
  local parameters, given = {}, {}
  local function stand_in(operand)
    if operand.varying and graph.COMPARISONS[operand.op] then
      return { op = operand.op, varying = true, stand_in(operand[1]), stand_in(operand[2]) }
    end
    local name, kind = "a" .. #given + 1, kind_of(operand)
    table.insert(parameters, w.c_type(kind) .. " " .. name)
    table.insert(given, bare(as(operand, kind)))
    return { code = name, type = operand.type, varying = operand.varying }
  end
  local model = { op = node.op, id = node.id, type = node.type, varying = node.varying }
  for k, operand in ipairs(node) do
    model[k] = stand_in(operand)
  end
  local formula = ("EA_NOINLINE %s @(%s)\n{\n    return %s;\n}\n\n"):format(
    w.c_type(kind_of(node)),
    table.concat(parameters, ", "),
    bare(expression.of(model))
  )
  if not w.helpers[formula] then
    w.helpers[formula] = ("EA_NAME(%s)"):format(w:name(node.op))
    table.insert(w.helpers, (formula:gsub("@", w.helpers[formula])))
  end
  return ("%s(%s)"):format(w.helpers[formula], table.concat(given, ", "))
end

---@param w ea.Writer
---@param node ea.Node
---@return string
local function code_of(w, node)
  local cut_here = (node.block.loop or w.g).long
  if cut_here and node.slot and node.slot.scalar then -- there are many, so it is loaded in place
    return ("EA_SCALAR(%s, %d)"):format(node.slot.element, node.slot.number)
  end
  local code = expression.of(node)
  local bulky = parts.HEAVY[node.op] and node.type ~= "int" or code:find("^EA_APPLY")
  return cut_here and bulky and graph.PURE[node.op] and through_helper(w, node) or code
end

---@param w ea.Writer
---@param node ea.Node
function statement.write(w, node)
  if STATEMENTS[node.op] then return STATEMENTS[node.op](w, node) end
  if node.varying and graph.COMPARISONS[node.op] then return end -- each selection makes its own
  local code = code_of(w, node)
  local watched = w.sharing and w.sharing.watched and w.sharing.watched[node]
  local inline = simplify.is_pure(node)
    and not watched
    and node.uses == 1
    and not node.label
    and #code <= MAX_INLINE
  if inline or node.slot and node.slot.scalar then
    node.code = code
  else
    node.code = w:variable(kind_of(node), node.label)
    w:line("%s = %s;", node.code, bare(code))
  end
  if watched then w:line("EA_NOTE_NAN(%s, %s);", w.sharing.met_nan, node.code) end
end

return statement
