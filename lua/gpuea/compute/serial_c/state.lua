-- Looks through a user's C for variables that all its calls share, and that some call changes. It
-- goes by the text, without running the preprocessor.
local c_state = {}

---@class (private) ea.Shared
---@field name string
---@field at integer where it is declared
---@field valued boolean whether it starts as anything but zero

local NOT_TYPES = { ["return"] = true, ["else"] = true, ["do"] = true, sizeof = true }

---@param text string
---@return string
local function spaces(text) return (text:gsub("[^\n]", " ")) end

---@param text string
---@return string # with only spaces between its first and last character
local function hollow(text) return text:sub(1, 1) .. spaces(text:sub(2, -2)) .. text:sub(-1) end

---@param text string without comments
---@return string # of the same length, without its directives and literals
function c_state.code_of(text)
  local code = ("\n" .. text):gsub("\\.", "  "):gsub("\n[ \t]*#[^\n]*", spaces)
  return (code:gsub("'[^'\n]'", hollow):gsub('"[^"\n]*"', hollow):sub(2))
end

---@param list ea.Shared[]
---@param code string
---@param first integer
---@param declaration string with its brackets hollow
local function add_variables(list, code, first, declaration)
  if declaration:find("%f[%w_]typedef%s") or declaration:find("%f[%w_]extern%s") then return end
  local constant = declaration:match("^[^*=,]*"):find("%f[%w_]const%s")
  for from, declarator, to in declaration:gmatch("()([^,]+)()") do
    local head = declarator:match("^[^=]*"):gsub("%b[]", spaces)
    local before, at, name = head:match("^(.-)()([%a_][%w_]*)%s*$")
    local fixed = name
      and (
        before:find("*", 1, true) and before:find("const%s*$")
        or not before:find("*", 1, true) and constant
      )
    if name and not fixed and not before:find("struct%s*$") then
      local start = code:sub(first + from + #head, first + to - 2)
      list[#list + 1] = {
        name = name,
        at = first + from + at - 2,
        valued = not start:gsub("NULL", ""):find("^[%s{}0.,f]*$"),
      }
    end
  end
end

---@param code string
---@return ea.Shared[] variables outside functions, and static ones inside
---@return {first: integer, text: string}[] functions
local function survey(code)
  local shared, functions = {}, {}
  local outside = code:gsub("()([%w_]+%s*%b()%s*%b{})", function(first, text)
    functions[#functions + 1] = { first = first, text = text }
    return "();" .. spaces(text:sub(4))
  end)
  local function flat(text)
    return (text:gsub("%b{}", hollow):gsub("%b[]", hollow):gsub("%b()", hollow))
  end
  for first, declaration in flat(outside):gmatch("()([^;]*);") do
    add_variables(shared, code, first, declaration)
  end
  for _, each in ipairs(functions) do
    for at in each.text:gmatch("()%f[%w_]static%s") do
      add_variables(shared, code, each.first + at - 1, flat(each.text:sub(at)):match("^[^;]*"))
    end
  end
  return shared, functions
end

---@param variable ea.Shared
---@param each {first: integer, text: string} a function
---@return integer? assigned where it assigns to the variable
---@return boolean? mentioned
local function look_in(variable, each)
  local assigned, mentioned
  for at, after in each.text:gmatch("()%f[%w_]" .. variable.name .. "%f[^%w_]()") do
    local before, rest =
      each.text:sub(math.max(at - 60, 1), at - 1), each.text:sub(after, after + 400)
    local word, bare =
      before:match("([%a_][%w_]*)%s+$") or before:match("[(,;{]%s*[%a%s]-(double)%s*%*%s*$"),
      rest:gsub("%b[]", ""):gsub("^%.[%w_.]+", "")
    if
      each.first + at - 1 ~= variable.at
      and not before:find("%.$")
      and not before:find("%->$")
    then
      if word and not NOT_TYPES[word] then return assigned, mentioned end -- a local hides it
      local assigns = bare:match("^%s*[-+*/%%&|^<>]*=[^=]") and not bare:match("^%s*[<>]=")
      if
        assigns
        or bare:match("^%s*%+%+")
        or bare:match("^%s*%-%-")
        or before:match("%+%+$")
        or before:match("%-%-$")
      then
        assigned = assigned or each.first + at - 1
      end
      mentioned = true
    end
  end
  return assigned, mentioned
end

---A variable that starts as zero and is used can only be there to be written, if through a pointer.
---@param code string from `code_of`
---@param main integer where `main` starts, or 0
---@return string? name
---@return integer? at
---@return boolean? only_main whether `main` alone gives it its value
function c_state.find(code, main)
  local shared, functions = survey(code)
  for _, variable in ipairs(shared) do
    local assigned, used, set_by_main
    for _, each in ipairs(functions) do
      local at, mentioned = look_in(variable, each)
      if main > 0 and each.text:find("^main%s*%(") then
        set_by_main = at
      else
        assigned, used = assigned or at, used or mentioned
      end
    end
    if assigned then return variable.name, assigned end
    if used and (set_by_main or not variable.valued) then
      return variable.name, variable.at, set_by_main ~= nil
    end
  end
end

return c_state
