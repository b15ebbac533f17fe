-- Writes a graph as the body of a C function. `for` loops stay loops, and other paths are gotos.
local expression = require("gpuea.compiler.expression")
local graph = require("gpuea.compiler.graph")
local simplify = require("gpuea.compiler.simplify")

local emit = {}

local as, bare, kind_of = expression.as, expression.bare, expression.kind

local MAX_INLINE = 80
local ELEMENTS = { fp32 = "float", fp64 = "double", integer = "int" }
local CLAUSES = { sum = "+", product = "*" }

---@class ea.Writer
---@field g ea.Graph
---@field lines any[] strings, lists of declarations, and labels
---@field depth integer
---@field declared string[] where variables go: those of a shared loop are its own
---@field names integer
---@field can_fail boolean
---@field teamed boolean whether any loop is shared
---@field escape table the label to go to after a failed check
local Writer = {}
Writer.__index = Writer

---@param format string
---@param ... any
function Writer:line(format, ...)
  table.insert(self.lines, ("    "):rep(self.depth) .. format:format(...))
end

---Only letters, digits and underscores of a user's name reach the source.
---@param label? string
---@return string
function Writer:name(label)
  self.names = self.names + 1
  return ((label or ""):gsub("[^%w]+", "_"):match("%l[%w_]*%w") or (label or ""):match("%l") or "t"):sub(
    1,
    24
  ) .. "_" .. self.names
end

---@param kind string
---@return string
local function c_type(kind) return expression.C_TYPES[kind] or "ea_value" end

---@param format string
---@param ... any
function Writer:declare(format, ...) table.insert(self.declared, format:format(...)) end

---@param kind string
---@param label? string
---@return string name
function Writer:variable(kind, label)
  local name = self:name(label)
  self:declare("%s %s;", c_type(kind), name)
  return name
end

function Writer:open_scope()
  self.declared = { depth = self.depth }
  table.insert(self.lines, self.declared)
end

---@param target table a block, or any other place with a label
---@return string
function Writer:jump(target)
  target.label = target.label or self:name("at")
  return ("goto %s;"):format(target.label)
end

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

function STATEMENTS.new(w, node)
  local made = node.table
  local many = made.instances > 1 and ("[%d]"):format(made.instances) or ""
  node.code = "0"
  if made.instances > 1 then
    node.code = w:variable("int", made.label)
    w:declare("int %s_count = 0;", node.code)
    w:line("%s = %s_count++;", node.code, node.code)
  end
  for _, cell in ipairs(made.cells) do
    cell.code, cell.type = w:name(made.label), cell.type or "real"
    local own = made.instances > 1 and ("[%s]"):format(node.code) or ""
    w:declare("%s %s%s[%d];", c_type(kind_of(cell)), cell.code, many, cell.capacity + 2)
    if cell.tagged then
      w:declare("unsigned char %s_tags%s[%d];", cell.code, many, cell.capacity + 2)
      w:line("EA_CLEAR(%s%s), EA_CLEAR(%s_tags%s);", cell.code, own, cell.code, own)
    end
    if cell.measured then
      w:declare("int %s_length%s;", cell.code, many)
      w:line("%s_length%s = 0;", cell.code, own)
    end
  end
end

function STATEMENTS.put(w, node)
  local cell = node.cell
  w:line("%s = %s;", expression.item(node, ""), bare(as(node[4], kind_of(cell))))
  if cell.tagged then
    w:line("%s = %s;", expression.item(node, "_tags"), bare(as(node[3], "int")))
  end
  if cell.measured and (node[3].value or 0) == 0 then
    w:line("%s = 0;", expression.item({ cell = cell, op = "length", id = 0, node[1] }, "_length"))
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

---@param node ea.Node
function Writer:node(node)
  if STATEMENTS[node.op] then return STATEMENTS[node.op](self, node) end
  if node.varying and graph.COMPARISONS[node.op] then return end -- each selection makes its own
  local code = expression.of(node)
  local inline = simplify.is_pure(node)
    and node.uses == 1
    and not node.label
    and #code <= MAX_INLINE
  if inline or node.slot and node.slot.scalar then
    node.code = code
  else
    node.code = self:variable(kind_of(node), node.label)
    self:line("%s = %s;", node.code, bare(code))
  end
end

---Gives a block's parameters their values, as if all at once.
---@param edge ea.Edge
function Writer:pass(edge)
  local values = {}
  for k, parameter in ipairs(edge.to.parameters) do
    parameter.code = parameter.code or self:variable(kind_of(parameter), parameter.label)
    values[k] = bare(as(edge[k], kind_of(parameter)))
    for earlier = 1, k - 1 do
      if values[k]:find("%f[%w_]" .. edge.to.parameters[earlier].code .. "%f[^%w_]") then
        local held = self:variable(kind_of(parameter))
        self:line("%s = %s;", held, values[k])
        values[k] = held
      end
    end
  end
  for k, parameter in ipairs(edge.to.parameters) do
    if values[k] ~= parameter.code then self:line("%s = %s;", parameter.code, values[k]) end
  end
end

---@param edge ea.Edge
---@param following? ea.Block|ea.Loop what comes next in the text: a block, or the end of a loop
function Writer:follow(edge, following)
  local loop = edge.to.loop --[[@as ea.Loop]]
  local heads, back = loop and loop.head == edge.to, edge.to.number <= edge.from.number
  self:pass(edge)
  if heads and loop.has and loop.has.draw and not (loop.index and loop.index.type == "int") then
    loop.laps = loop.laps or self:variable("int", "laps")
    self:line(back and "%s++;" or "%s = 0;", loop.laps)
  end
  -- After a failed check the values mean nothing, so such a loop might never end.
  if back and self.can_fail and not (loop.index and loop.index.type == "int") then
    self:line("if (failed)")
    self:line("    %s", self:jump(self.escape))
  end
  if back and loop.index then
    if following ~= loop then self:line("%s", self:jump(loop)) end
  elseif edge.to ~= following then
    self:line("%s", self:jump(edge.to))
  end
end

---@param block ea.Block
---@param following? ea.Block|ea.Loop
function Writer:block(block, following)
  local taken, otherwise = block.exits[1], block.exits[2]
  table.insert(self.lines, { place = block })
  for _, node in ipairs(block.nodes) do
    self:node(node)
  end
  if otherwise then
    local flipped = taken.to == following
    self:line(
      flipped and "if (!%s) {" or "if (%s) {",
      flipped and block.test.code or bare(block.test.code)
    )
    self.depth = self.depth + 1
    self:follow(flipped and otherwise or taken)
    self.depth = self.depth - 1
    self:line("}")
    self:follow(flipped and taken or otherwise, following)
  elseif taken then
    self:follow(taken, following)
  elseif following then
    self:line("%s", self:jump(self.escape))
  end
end

---@param index ea.Node
---@return string # its limit, as an integer
local function limit_of(index)
  if index[2].type == "int" then return as(index[2], "int") end
  return ("(int)%s(%s)"):format(index[3].low > 0 and "floor" or "ceil", as(index[2], "exact"))
end

---@param loop ea.Loop
function Writer:open_serial(loop)
  local index = loop.index --[[@as ea.Node]]
  local name, kind = self:variable(index.type, index.label), index.type
  local test = kind == "int"
      and ("%s %s %s"):format(name, index[3].low > 0 and "<=" or ">=", limit_of(index))
    or ("ea_goes_on(%s, %s, %s)"):format(name, as(index[2], kind), as(index[3], kind))
  self:line(
    "for (%s = %s; %s; %s += %s) {",
    name,
    as(index[1], kind),
    test,
    name,
    as(index[3], kind)
  )
  index.code, self.depth = name, self.depth + 1
end

---@param macro string
---@param quad ea.Quad
---@param loop ea.Loop
function Writer:move_quad(macro, quad, loop)
  local form = "%s(%s, %s + (size_t)%s * %d, %s_quad);"
  self:line(
    form,
    macro,
    quad.code,
    quad.array.code,
    as(quad.row, "int"),
    quad.array.pitch,
    loop.index.code
  )
end

---@param loop ea.Loop
function Writer:open_quads(loop)
  self:line("EA_EACH_QUAD(%s_quad, %s) {", loop.index.code, limit_of(loop.index))
  self.depth = self.depth + 1
  for _, quad in ipairs(loop.quads) do
    quad.code = self:name("items")
    self:move_quad(quad.taken and "EA_TAKE" or "EA_MAKE", quad, loop)
  end
end

---@param loop ea.Loop
function Writer:close_quads(loop)
  for _, quad in ipairs(loop.quads) do
    if quad.given then self:move_quad("EA_GIVE", quad, loop) end
  end
  self.depth = self.depth - 1
  self:line("}")
end

---Each thread starts its sums at 0 and its products at 1.
---@param loop ea.Loop
function Writer:open_shared(loop)
  local index, clauses = loop.index, {}
  local in_vectors = not (loop.has.check or loop.inner[1] or loop.has.new)
  for _, parameter in ipairs(loop.head.parameters) do
    local operator, kind = CLAUSES[parameter.gathering], kind_of(parameter)
    if operator then
      parameter.start = self:variable(kind, parameter.label)
      self:line(
        "%s = %s, %s = %s;",
        parameter.start,
        parameter.code,
        parameter.code,
        as(self.g:constant(operator == "+" and 0 or 1), kind)
      )
      clauses[#clauses + 1] = ("reduction(%s : %s)"):format(operator, parameter.code)
    end
    in_vectors = in_vectors and operator ~= nil
  end
  if loop.has.store then self:line("ea_team_wait();") end
  index.code = self:name(index.label)
  local from, step, plain = as(index[1], "int"), as(index[3], "int"), index[3].value == 1
  local range = plain and ("%s, %s, %s + 1"):format(index.code, from, limit_of(index))
    or ("%s_lap, 0, ea_laps(%s, %s, %s)"):format(index.code, from, limit_of(index), step)
  if loop.quads then
    self:open_quads(loop)
    range = ("%s, %s_quad, %s"):format(index.code, index.code, limit_of(index))
  end
  local form = loop.quads and "EA_IN_QUAD(%s, %s) {"
    or in_vectors and "EA_SPREAD(%s, %s) {"
    or "EA_SHARE(%s) {"
  self:line(form, range, table.concat(clauses, " "))
  self.depth = self.depth + 1
  self:open_scope()
  if not plain then
    self:declare("const int %s = %s + %s_lap * %s;", index.code, from, index.code, step)
  end
  self.sharing, self.escape = true, loop
end

---@param loop ea.Loop
function Writer:gather(loop)
  if loop.quads then self:close_quads(loop) end
  if loop.has.store then self:line("ea_team_wait();") end
  if loop.has.check then self:line("failed = ea_team_greatest(failed);") end
  for _, parameter in ipairs(loop.head.parameters) do
    local start = parameter.start
        and ("%s %s "):format(parameter.start, CLAUSES[parameter.gathering])
      or ""
    self:line("%s = %sea_team_%s(%s);", parameter.code, start, parameter.gathering, parameter.code)
  end
end

---@param loop ea.Loop a `for` loop
---@param following? ea.Block|ea.Loop
function Writer:loop(loop, following)
  local declared, escape, sharing = self.declared, self.escape, self.sharing
  table.insert(self.lines, { place = loop.head })
  self[loop.shared and "open_shared" or "open_serial"](self, loop)
  self:follow(loop.head.exits[1], loop.blocks[2] or loop)
  self:blocks(loop.head.number + 1, loop.blocks[#loop.blocks].number, loop)
  table.insert(self.lines, { place = loop })
  self.depth, self.declared, self.escape, self.sharing = self.depth - 1, declared, escape, sharing
  self:line("}")
  if loop.shared then self:gather(loop) end
  self:follow(loop.head.exits[2], following)
end

---@param first integer
---@param last integer
---@param after? ea.Loop
function Writer:blocks(first, last, after)
  while first <= last do
    local block = self.g.blocks[first]
    local loop = block.test and block.test.op == "index" and block.loop
    first = (loop and loop.blocks[#loop.blocks] or block).number + 1
    local following = first <= last and self.g.blocks[first] or after
    if loop then
      self:loop(loop, following)
    else
      self:block(block, following)
    end
  end
end

---@param made ea.Plan
function Writer:declare_inputs(made)
  for k, slot in ipairs(made.slots) do
    slot.code = self:name(slot.label)
    local form = slot.scalar and "const %s %s = EA_SCALAR(%s, %d);"
      or "const %s *%s = EA_LIST(%s, %d);"
    self:declare(form, c_type(slot.type), slot.code, c_type(slot.type), k - 1)
  end
  for _, array in ipairs(made.arrays) do
    local element, given = ELEMENTS[array.type], ("x->arguments[%d]"):format(array.position - 1)
    array.code = self:name("array")
    self:declare("%s *%s = (%s *)%s.at;", element, array.code, element, given)
    for _, side in ipairs(array.boxed and array.written and { "lower", "upper" } or {}) do
      local form = array.boxed == "alike" and "const %s %s_%s = *(const %s *)%s.%s;"
        or "const %s *%s_%s = (const %s *)%s.%s;"
      self:declare(form, element, array.code, side, element, given, side)
    end
  end
end

---@return string
function Writer:text()
  local lines = {}
  for _, line in ipairs(self.lines) do
    if type(line) == "string" then lines[#lines + 1] = line end
    if line.place and line.place.label then lines[#lines + 1] = line.place.label .. ":;" end
    for _, declaration in ipairs(line.depth and line or {}) do
      lines[#lines + 1] = ("    "):rep(line.depth) .. declaration
    end
  end
  return table.concat(lines, "\n")
end

---@param g ea.Graph
---@param made ea.Plan
---@param result? "value"|"real" what the function returns, if anything
---@return string
function emit.body(g, made, result)
  local w =
    setmetatable({ g = g, lines = {}, depth = 1, names = 0, escape = {}, result = result }, Writer)
  w.can_fail = made.faults[1] ~= nil
  for _, block in ipairs(g.blocks) do
    w.teamed = w.teamed or block.loop and block.loop.shared
  end
  g:each(function(node)
    if node.op == "get" then node.cell.type = node.type end
  end)
  w:open_scope()
  w:declare_inputs(made)
  if result then w:declare("ea_value result = EA_VALUE(0);") end
  if w.can_fail then w:declare("int failed = 0;") end
  w:blocks(1, #g.blocks)
  table.insert(w.lines, { place = w.escape })
  if result then
    w:line(w.can_fail and "return failed ? EA_VALUE(EA_NAN) : result;" or "return result;")
  end
  return w:text()
end

return emit
