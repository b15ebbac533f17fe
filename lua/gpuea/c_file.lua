-- A user's serial C, as one text for both devices. kernels/serial_c.h has its surroundings.
local errors = require("gpuea.errors")

local c_file = {}

---@class ea.CFile
---@field path string
---@field text string with local includes in place, and without comments or `main`
---@field state? string where it changes a variable that all its calls share

local MAX_COPIED = 256 -- genes; in fp64, a longer row is used where it lies
local ELEMENTS = { fp32 = "float", fp64 = "double", integer = "int" }
local NUMBER_TYPES = { "double", "float", "int", "long", "unsigned", "short", "char", "size_t" }

---@param text string
---@return string # only its line breaks
local function blank(text) return " " .. text:gsub("[^\n]", "") end

---@param text string
---@return string
local function without_comments(text)
  local pieces, at = {}, 1
  while at <= #text do
    local first, mark = text:match("()([\"'/])", at)
    if not first then break end
    local last = select(2, text:find("^/%*.-%*/", first))
      or select(2, text:find("^//[^\n]*", first))
    pieces[#pieces + 1] = text:sub(at, first - 1) .. (last and blank(text:sub(first, last)) or "")
    if not last then
      last = first
      while mark ~= "/" and last < #text do
        last = last + 1
        local char = text:sub(last, last)
        if char == mark or char == "\n" then break end
        last = last + (char == "\\" and 1 or 0)
      end
      pieces[#pieces + 1] = text:sub(first, last)
    end
    at = last + 1
  end
  return table.concat(pieces) .. text:sub(at)
end

---@param path string
---@return string?
---@return string? problem
local function read(path)
  local file, problem = io.open(path, "rb")
  if not file then return nil, problem end
  local text, unreadable = file:read("*a")
  file:close()
  if not text or text:find("\0", 1, true) then
    return nil, ("%s: %s"):format(path, unreadable or "not a text file")
  end
  text = without_comments((text:gsub("^\239\187\191", ""):gsub("\r\n?", "\n")))
  return (text:gsub("%f[%w_]int%s+main%s*%b()%s*%b{}", blank))
end

---@param path string
---@param number integer
---@return string
local function line_mark(path, number)
  return ('#line %d "%s"'):format(
    number,
    path:gsub('[%c"\\?]', function(char) return ("\\%03o"):format(char:byte()) end)
  )
end

---A card has no system headers.
---@param path string
---@param text string
---@param lines string[]
---@param closed table<string, boolean> files that are being read, or are to be read once
local function gather(path, text, lines, closed)
  local number = 0
  closed[path], lines[#lines + 1] = true, line_mark(path, 1)
  for line in (text .. "\n"):gmatch("(.-)\n") do
    local quote, name = line:match('^%s*#%s*include%s*(["<])(.-)[">]')
    local inner = quote == '"' and (name:match("^/") and "" or path:match(".*/") or "") .. name
    local included = inner and read(inner)
    number = number + 1
    if included and #lines > 1e6 then errors.fail("%s:%d: the includes never end", path, number) end
    if included and not closed[inner] then
      gather(inner --[[@as string]], included, lines, closed)
    elseif name and not included then
      lines[#lines + 1] = ("#ifndef __CUDACC__\n%s\n#include <%s>\n#endif"):format(
        line_mark(path, number),
        name
      )
    end
    lines[#lines + 1] = name and line_mark(path, number + 1)
      or line:match("^%s*#%s*pragma%s+once") and ""
      or line
  end
  closed[path] = text:match("#%s*pragma%s+once") ~= nil
end

---@param text string
---@param at integer
---@return string # the file and line
local function place_of(text, at)
  local number, path, rest = text:sub(1, at):match('.*#line (%d+) "(.-)"\n(.*)')
  return ("%s:%d"):format(path, number + select(2, rest:gsub("\n", "")))
end

---The variables outside functions, and the static ones inside, that are not const.
---@param text string
---@return string[]
local function shared_names(text)
  local names, code = {}, text:gsub("\n%s*#[^\n]*", "\n")
  local outside = code:gsub("%b()%s*%b{}", "();"):gsub("%b{}", "")
  for declaration in code:gmatch("%f[%w_]static%s[^;(]*;") do
    outside = outside .. ";" .. declaration:gsub("%b{}", "")
  end
  for declaration in outside:gsub("%b[]", ""):gsub("=[^,;]*", ""):gmatch("([^;]*);") do
    if
      not (
        declaration:find("(", 1, true)
        or declaration:find("%f[%w_]const%s")
        or declaration:find("typedef%s")
      )
    then
      for name in (declaration .. ","):gmatch("([%a_][%w_]*)%s*,") do
        names[#names + 1] = name
      end
    end
  end
  return names
end

---Looks for an assignment to a shared variable, or for a shared array with no values, which can
---only be there to be written. A variable of the same name inside a function counts too.
---@param text string
---@return string?
local function find_state(text)
  for _, name in ipairs(shared_names(text)) do
    for before, at, after in text:gmatch("()()%f[%w_]" .. name .. "%f[^%w_]()") do
      local earlier, rest =
        text:sub(math.max(before - 40, 1), before - 1), text:sub(after, after + 400)
      local bare, declared =
        rest:gsub("%b[]", ""):gsub("^%.[%w_.]+", ""),
        earlier:match(",%s*$") and not rest:match("^%s*[,)]")
      for _, kind in ipairs(NUMBER_TYPES) do
        declared = declared or earlier:match(kind .. "[%s*]+$")
      end
      local assigned = bare:match("^%s*[-+*/%%&|^<>]*=[^=]") and not bare:match("^%s*[<>]=")
        or bare:match("^%s*[+-][+-]")
        or earlier:match("[+-][+-]$")
      if declared and rest:match("^%s*%[") and bare:match("^%s*;") or assigned and not declared then
        return ("%s: cannot run in parallel a function that changes %s, which all its calls share"):format(
          place_of(text, at),
          name
        )
      end
    end
  end
end

---@param path string
---@param entry string the function that it must define
---@return ea.CFile
function c_file.read(path, entry)
  local text, problem = read(path)
  local lines = {}
  gather(path, text or error("cannot read " .. problem, 0), lines, {})
  text = table.concat(lines, "\n")
  if not text:find("%f[%w_]" .. entry .. "%s*%b()%s*{") then
    errors.fail("%s: there is no function named %s", path, entry)
  end
  return { path = path, text = text, state = find_state(text) }
end

---A guess from its loops, each taken to go over `length` items, and its calls of slow functions.
---@param file ea.CFile
---@param length integer
---@return number
local function cost_of(file, length)
  local nested = file.text:find("%f[%w_]for%s*%b()%s*{?[^}]-%f[%w_]for%s*%(")
    and file.text:find("for%s*%b()%s*{[^}]-for%s*%(")
  local each = 8
  for name in file.text:gmatch("([%w_]+)%s*%(") do
    each = each
      + (
        name:match("^a?[sc][io][ns]h?$") and 25
        or ({ exp = 25, log = 25, pow = 60, tan = 25, sqrt = 8 })[name]
        or 0
      )
  end
  return length * each + (nested and 4 * length ^ 2 or 0)
end

---The user's macros are undone after the user's code, and `real` is theirs within it.
---@param file ea.CFile
---@param length integer
---@param entry string
---@return ea.Compiled
local function wrapped(file, length, entry)
  local lines = {
    '#include "serial_c.h"',
    "#define real users_real",
    "EA_USERS_BEGIN",
    file.text,
    "EA_USERS_END",
    "#undef real",
  }
  for name in file.text:gmatch("#%s*define%s+([%w_]+)") do
    lines[#lines + 1] = "#undef " .. name
  end
  lines[#lines + 1] = line_mark(file.path .. ", as gpuea calls it", 1)
  lines[#lines + 1] = entry:gsub(
    "OPEN_STREAM\n",
    file.text:find("rand") and "ea_open_stream(EA_DRAW(0, 0));\n" or "\n"
  )
  return {
    source = table.concat(lines, "\n"),
    data = "",
    faults = {},
    cost = cost_of(file, length),
    spread = 0,
    branches = true,
    serial = file.state,
  }
end

local OBJECTIVE = [[
EA_OBJECTIVE(EA_NAME(compiled))
{
    double value = 0;
    if (EA_LANE == 0) {
        OPEN_STREAM
#if EA_FP64 && !EA_GROUPED && defined __CUDACC__ && EA_GENES_GIVEN > %d
        const double *copy = (const double *)x->genes;
#else
        double copy[EA_GENES_GIVEN];
        for (int j = 0; j < EA_GENES_GIVEN; j++)
            copy[j] = EA_GENE(j);
#endif
        value = EA_USERS(objective)(copy, EA_GENES_GIVEN);
    }
    return (real)ea_team_sum(value);
}

#define EA_CHOSEN compiled
]]

local MAX_C_GENES = 100000 -- the copy is on a thread's stack

---@param file ea.CFile
---@param dim integer
---@return ea.Compiled
function c_file.objective(file, dim)
  if dim > MAX_C_GENES then
    errors.fail("%s: an objective in C takes at most %d variables", file.path, MAX_C_GENES)
  end
  return wrapped(file, dim, (OBJECTIVE:format(MAX_COPIED):gsub("EA_GENES_GIVEN", dim)))
end

---Adds the statements that lend a kernel a copy of its own row of a table.
---@param array ea.Parameter
---@param before string[]
---@param after string[]
---@return string arguments
local function lend_row(array, before, after)
  local given, row = ("x->arguments[%d]"):format(array.position - 1), "row_" .. array.position
  local element, each = ELEMENTS[array.type], ("for (int j = 0; j < %d; j++)"):format(array.columns)
  local at = array.group == 0 and ("(size_t)i * %d + j"):format(array.pitch)
    or ("ea_grouped(i, j, %d, %s.number)"):format(array.group, given)
  local item, stored = ("((%s *)%s.at)[%s]"):format(element, given, at), row .. "[j]"
  if array.boxed then
    stored = ("ea_clamp(%s, ((%s *)%s.lower)[j], ((%s *)%s.upper)[j])"):format(
      stored,
      element,
      given,
      element,
      given
    )
  end
  before[#before + 1] = ("double %s[%d];\n    %s\n        %s[j] = %s;"):format(
    row,
    array.columns,
    each,
    row,
    item
  )
  if array.written then after[#after + 1] = ("%s\n        %s = %s;"):format(each, item, stored) end
  return ("%s, %d"):format(row, array.columns)
end

---@param file ea.CFile
---@param count integer
---@param parameters ea.Parameter[] each is told whether it is `written` and `read`
---@return ea.Compiled
function c_file.kernel(file, count, parameters)
  local declared, passed, before, after, length = {}, { "i" }, {}, {}, 1
  for declaration in file.text:match("%f[%w_]kernel%s*(%b())%s*{"):gmatch("[^(),]+") do
    declared[#declared + 1] = declaration
  end
  local used = 1
  for position, parameter in ipairs(parameters) do
    local given = ("x->arguments[%d]"):format(position - 1)
    parameter.read = parameter.type and (declared[used + 1] or ""):find("const") ~= nil
    parameter.written, used =
      parameter.type and not parameter.read, used + (parameter.columns and 2 or 1)
    if parameter.position < position and parameter.columns then
      errors.fail("%s: a table can be given only once", file.path)
    end
    if parameter.columns and (parameter.rows < count or parameter.columns > MAX_C_GENES) then
      errors.fail(
        "%s: argument %d needs a row for each of %d individuals, of at most %d items",
        file.path,
        position,
        count,
        MAX_C_GENES
      )
    end
    passed[#passed + 1] = parameter.columns and lend_row(parameter, before, after)
      or parameter.type and ("(%s *)%s.at"):format(ELEMENTS[parameter.type], given)
      or given .. ".number"
    length = math.max(length, parameter.columns or 1)
  end
  if used ~= #declared then
    errors.fail(
      "%s: kernel has %d parameters, but these arguments make %d",
      file.path,
      #declared,
      used
    )
  end
  local form =
    "EA_KERNEL(ea_each)\n{\n    int i = (int)x->individual;\n    OPEN_STREAM\n    %s\n    EA_USERS(kernel)(%s);\n    %s\n}\n"
  return wrapped(
    file,
    length,
    form:format(
      table.concat(before, "\n    "),
      table.concat(passed, ", "),
      table.concat(after, "\n    ")
    )
  )
end

return c_file
