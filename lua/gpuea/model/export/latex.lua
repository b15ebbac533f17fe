-- A formula as an equation for LaTeX's math mode, with amsmath.
local infix = require("gpuea.model.formula.infix")
local text = require("gpuea.base.text")

-- In math mode, these also work in MathJax and KaTeX, whose \text has few escapes.
local SYMBOLS = {
  ["\\"] = "\\backslash ",
  ["^"] = "\\hat{}",
  ["~"] = "{\\sim}",
  ["<"] = "{<}",
  [">"] = "{>}",
  ["|"] = "{|}",
  ['"'] = "{''}",
}
local SPECIAL = '\\^~<>|"#$%%&_{}'

local FORMS = {
  abs = "\\left|%s\\right|",
  sqrt = "\\sqrt{%s}",
  div = "\\frac{%s}{%s}",
}
local NAMES = {
  log = "ln",
  log10 = "log_{10}",
  asin = "arcsin",
  acos = "arccos",
  atan = "arctan",
  atan2 = "operatorname{atan2}",
}

---@param words string
---@return string # in which no character is markup
local function literal(words)
  local pattern = ("([^%s]*)([%s]?)"):format(SPECIAL, SPECIAL)
  local written = words:gsub("%c", " "):gsub(pattern, function(plain, special)
    local symbol = SYMBOLS[special] or special ~= "" and "\\" .. special or ""
    return (plain ~= "" and "\\text{" .. plain .. "}" or "") .. symbol
  end)
  return "{" .. written .. "}"
end

---@param name string
---@return string
local function symbol(name)
  local letter, index = name:match("^([A-Za-z])_?(%d+)$")
  if letter then return ("%s_{%s}"):format(letter, index) end
  return name:find("^[A-Za-z]$") and name or literal(name)
end

---@param leaf ea.FormulaTerm
---@return string
local function cell(leaf)
  local name = symbol(leaf.name)
  if leaf.op == "name" then return name end
  return ("[%s%s]"):format(
    name,
    leaf.op == "is" and " = " .. literal(leaf.value) or "\\text{ is missing}"
  )
end

---@param x number
---@return string
---@return integer? precedence
local function number(x)
  local digits, exponent = text.number(x):match("^(.*)e(.*)$")
  if not digits then return text.number(x) end
  return ("%s \\cdot 10^{%d}"):format(digits, tonumber(exponent)), infix.PRODUCT
end

---@param node ea.FormulaTerm
---@param write ea.NodeWriter
---@return string?
---@return integer? precedence
local function special(node, write)
  local op, a, b = node.op, node[1], node[2]
  if op == "mul" then
    return write(a, infix.PRODUCT) .. " \\cdot " .. write(b, infix.POWER), infix.PRODUCT
  elseif op == "pow" then
    return ("%s^{%s}"):format(write(a, infix.ATOM), write(b)), infix.POWER
  elseif FORMS[op] then
    return FORMS[op]:format(write(a), b and write(b)), op == "div" and infix.POWER or nil
  end
end

---@param node ea.FormulaTerm
---@param write ea.NodeWriter
---@return string
---@return integer precedence
local function call(node, write)
  local operands = write(node[1]) .. (node[2] and ", " .. write(node[2]) or "")
  return ("\\%s\\left(%s\\right)"):format(NAMES[node.op] or node.op, operands), infix.POWER
end

local write = infix.writer({
  number = number,
  cell = cell,
  call = call,
  special = special,
  group = "\\left(%s\\right)",
})

---@param content ea.ModelContent
---@return string
return function(content) return symbol(content.target) .. " = " .. write(content.tree) .. "\n" end
