-- Parses a formula, such as `a * exp(-b * t)`, into a tree. No part of its text ever becomes code:
-- a tree holds only numbers, names to look up, and operations from a fixed list.
local core = require("gpuea.core")
local errors = require("gpuea.base.errors")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local formula = {}

---@class (private) ea.FormulaTerm
---@field op string "number", "name", "is", "missing", an operator such as "add", or a function
---@field value? any a number, or the text that "is" looks for
---@field name? string
---@field [integer] ea.FormulaTerm its operands

---@class (private) ea.Formula
---@field tree ea.FormulaTerm
---@field names string[] in the order of their first use

local MAX_DEPTH, MAX_TOKENS = 100, 4000

-- stylua: ignore
local ARITIES = {
  abs = 1, sqrt = 1, exp = 1, log = 1, log10 = 1, sin = 1, cos = 1, tan = 1, asin = 1, acos = 1,
  atan = 1, sinh = 1, cosh = 1, tanh = 1, atan2 = 2, pow = 2, min = 2, max = 2,
}
formula.FUNCTIONS = ARITIES
local SYNONYMS = { ln = "log", arcsin = "asin", arccos = "acos", arctan = "atan" }
local SUMS, PRODUCTS = { ["+"] = "add", ["-"] = "sub" }, { ["*"] = "mul", ["/"] = "div" }

local TOKENS = {
  { "number", "^(%d+%.?%d*[eE][-+]?%d+)()" },
  { "number", "^(%.%d+[eE][-+]?%d+)()" },
  { "number", "^(%d+%.?%d*)()" },
  { "number", "^(%.%d+)()" },
  { "word", "^([%a_\128-\255][%w_\128-\255]*)()" },
  { "quoted", "^`([^`]+)`()" },
  { "^", "^(%*%*)()" },
  { false, "^([-+*/^(),])()" },
}
local MODEL_TOKENS = tables.joined({ TOKENS, { { false, "^([][=])()" } } })

---@class (private) ea.FormulaParser
---@field source string
---@field label string what messages start with
---@field token {kind: string, text: string, at: integer, after: integer}
---@field count integer of the tokens so far
---@field depth integer
---@field names string[]
---@field seen table<string, true>
---@field arities table<string, integer> of the functions
---@field of_model boolean it may have indicators, and texts in double quotes
local Parser = {}
Parser.__index = Parser

---@param at integer a byte of the source
---@param format string
---@param ... any
function Parser:fail(at, format, ...)
  local _, before = self.source:sub(1, at - 1):gsub("[^\128-\191]", "")
  errors.fail("%s: at character %d: %s", self.label, before + 1, format:format(...))
end

---@param wanted string
function Parser:expected(wanted)
  local found = self.token.kind == "end" and "the end" or text.show(self.token.text)
  self:fail(self.token.at, "expected %s, got %s", wanted, found)
end

---Reads a text in double quotes, with the escapes of JSON.
---@param at integer
---@return table token
function Parser:quoted(at)
  local last = self.source:find('["\\]', at + 1)
  while last and self.source:sub(last, last) == "\\" do
    last = self.source:find('["\\]', last + 2)
  end
  if not last then self:fail(at, "the quotes are not closed") end
  local ok, list = pcall(core.read_json, "[" .. self.source:sub(at, last) .. "]")
  if not (ok and list) then self:fail(at, "the text in quotes is not as JSON writes it") end
  return { kind = "quoted", text = list[1], at = at, after = last + 1 }
end

---@return table token the one that it leaves behind
function Parser:advance()
  local last, source = self.token, self.source
  local at = source:find("%S", last.after) or #source + 1
  self.token, self.count = { kind = "end", text = "", at = at, after = at }, self.count + 1
  if at > #source then return last end
  if self.count > MAX_TOKENS then self:fail(at, "the formula is too long") end
  if self.of_model and source:sub(at, at) == '"' then
    self.token = self:quoted(at)
    return last
  end
  for _, form in ipairs(self.of_model and MODEL_TOKENS or TOKENS) do
    local written, after = source:match(form[2], at)
    if written then
      self.token = { kind = form[1] or written, text = written, at = at, after = after }
      return last
    end
  end
  self:fail(at, "%s has no meaning in a formula", text.show(source:sub(at, at)))
  return last
end

---@param kind string
---@return table? token
function Parser:take(kind) return self.token.kind == kind and self:advance() or nil end

function Parser:close()
  if not self:take(")") then self:expected('an operator or ")"') end
end

---@param word table the token before the parenthesis
---@return ea.FormulaTerm
function Parser:call(word)
  local call = { op = SYNONYMS[word.text] or word.text }
  local arity = self.arities[call.op]
  if not arity then
    local known = tables.sorted_keys(self.arities)
    local hint = #word.text > 2 and #word.text < 20 and text.suggest(word.text, known) or ""
    hint = hint ~= "" and hint
      or "; a product needs *, and the functions are " .. table.concat(known, ", ")
    self:fail(word.at, "unknown function %s%s", text.show(word.text), hint)
  end
  repeat
    call[#call + 1] = self:sum()
  until not self:take(",")
  self:close()
  if #call ~= arity then
    self:fail(word.at, "%s takes %s, not %d", word.text, text.count(arity, "argument"), #call)
  end
  return call
end

---@param token table
---@return string
function Parser:name(token)
  if not self.seen[token.text] then table.insert(self.names, token.text) end
  self.seen[token.text] = true
  return token.text
end

---@param word string
---@return table? token
function Parser:take_word(word) return self.token.text == word and self:take("word") or nil end

---Reads the rest of `[colour = "red"]` or `[age is missing]`.
---@return ea.FormulaTerm
function Parser:indicator()
  local name = self:take("word") or self:take("quoted") or self:expected("a name")
  local term = {
    op = "missing",
    name = self:name(name --[[@as table]]),
  }
  if self:take("=") then
    local value = self:take("quoted") or self:take("word") or self:take("number")
    term.op, term.value = "is", (value or self:expected("a value")).text
  elseif not (self:take_word("is") and self:take_word("missing")) then
    self:expected('"=" or "is missing"')
  end
  if not self:take("]") then self:expected('"]"') end
  return term
end

---@return ea.FormulaTerm
function Parser:atom()
  if self:take("[") then return self:indicator() end
  if self:take("(") then
    local inner = self:sum()
    self:close()
    return inner
  end
  local token = self:take("number") or self:take("word") or self:take("quoted")
  if not token then
    return self:expected('a number, a name or "("') --[[@as ea.FormulaTerm]]
  end
  if token.kind == "number" then
    local value = tonumber(token.text) or math.huge
    if value == math.huge then self:fail(token.at, "the number is too large") end
    return { op = "number", value = value }
  end
  if token.kind == "word" and self:take("(") then return self:call(token) end
  if token.kind == "word" and token.text == "pi" then return { op = "number", value = math.pi } end
  return { op = "name", name = self:name(token) }
end

---A power binds more tightly than a sign on its left, and groups from the right.
---@return ea.FormulaTerm
function Parser:factor()
  self.depth = self.depth + 1
  if self.depth > MAX_DEPTH then self:fail(self.token.at, "the formula is nested too deeply") end
  local term
  if self:take("-") then
    term = { op = "neg", self:factor() }
  elseif self:take("+") then
    term = self:factor()
  else
    term = self:atom()
    if self:take("^") then term = { op = "pow", term, self:factor() } end
  end
  self.depth = self.depth - 1
  return term
end

---@param operators table<string, string>
---@param operand fun(self: ea.FormulaParser): ea.FormulaTerm
---@return ea.FormulaTerm
function Parser:chain(operators, operand)
  local term = operand(self)
  while operators[self.token.kind] do
    local op = operators[self:advance().kind]
    term = { op = op, term, operand(self) }
  end
  return term
end

---@return ea.FormulaTerm
function Parser:product() return self:chain(PRODUCTS, self.factor) end

---@return ea.FormulaTerm
function Parser:sum() return self:chain(SUMS, self.product) end

---@param source string
---@param label string what messages start with
---@param arities? table<string, integer> the functions of a model's formula, if it is one
---@return ea.Formula
function formula.parse(source, label, arities)
  local fields = { source = source, label = label, count = 0, depth = 0, names = {}, seen = {} }
  fields.arities, fields.of_model = arities or ARITIES, arities ~= nil
  local parser = setmetatable(tables.copy(fields, { token = { after = 1 } }), Parser)
  parser:advance()
  local tree = parser:sum()
  if parser.token.kind ~= "end" then parser:expected("an operator") end
  return { tree = tree, names = parser.names }
end

return formula
