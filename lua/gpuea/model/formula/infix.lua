-- Writes a tree with the usual precedence, in the words of any language. Parentheses keep the order
-- of every operation, so that the text rounds as the tree does.
local infix = {}

infix.SUM, infix.PRODUCT, infix.SIGN, infix.POWER, infix.ATOM = 1, 2, 3, 4, 5

---Gives the text of a node, in parentheses if it binds less tightly than `least`.
---@alias ea.NodeWriter fun(node: ea.FormulaTerm, least: integer?): string

---@class (private) ea.Notation
---@field number fun(x: number): string, integer? of one that is not negative
---@field cell fun(leaf: ea.FormulaTerm): string
---@field call fun(node: ea.FormulaTerm, write: ea.NodeWriter): string, integer? with its precedence
---@field special? fun(node: ea.FormulaTerm, write: ea.NodeWriter): string?, integer? asked first
---@field power? string its operator, if it is no call
---@field group? string the form of parentheses

local OPERATORS = {
  add = { " + ", infix.SUM },
  sub = { " - ", infix.SUM },
  mul = { " * ", infix.PRODUCT },
  div = { " / ", infix.PRODUCT },
}

---@param n ea.Notation
---@param node ea.FormulaTerm
---@param write ea.NodeWriter
---@return string
---@return integer? precedence
local function plain(n, node, write)
  local op, operator = node.op, OPERATORS[node.op]
  if op == "number" and node.value >= 0 then return n.number(node.value) end
  if op == "number" then return "-" .. n.number(-node.value), infix.SIGN end
  if not node[1] then return n.cell(node) end
  if op == "neg" then return "-" .. write(node[1], infix.POWER), infix.SIGN end
  if op == "pow" and n.power then
    return write(node[1], infix.ATOM) .. n.power .. write(node[2], infix.ATOM), infix.POWER
  end
  if not operator then return n.call(node, write) end
  local sign, level = operator[1], operator[2]
  return write(node[1], level) .. sign .. write(
    node[2],
    level == infix.SUM and infix.PRODUCT or infix.POWER
  ),
    level
end

---@param notation ea.Notation
---@return ea.NodeWriter
function infix.writer(notation)
  local function write(node, least)
    local written, level
    if notation.special then
      written, level = notation.special(node, write)
    end
    if not written then
      written, level = plain(notation, node, write)
    end
    if (level or infix.ATOM) >= (least or infix.SUM) then return written end
    return (notation.group or "(%s)"):format(written)
  end
  return write
end

---Builds a notation's `call`.
---@param forms table<string, string> for `string.format`, by operator
---@param prefix? string of the names of all other functions
---@return fun(node: ea.FormulaTerm, write: ea.NodeWriter): string
function infix.calls(forms, prefix)
  return function(node, write)
    local form = forms[node.op] or (prefix or "") .. node.op .. (node[2] and "(%s, %s)" or "(%s)")
    return form:format(write(node[1]), node[2] and write(node[2]))
  end
end

return infix
