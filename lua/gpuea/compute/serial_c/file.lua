-- Makes an objective or a kernel of a user's serial C, which kernels/compute/serial_c.h surrounds.
local c_text = require("gpuea.compute.serial_c.text")
local errors = require("gpuea.base.errors")
local text = require("gpuea.base.text")

local c_file = {}

local MAX_COPIED = 256 -- genes; in fp64, a longer row is used where it lies
local ELEMENTS = { fp32 = "float", fp64 = "double", integer = "int" }

---Guesses the cost from the calls of slow functions, and from loops taken to have `length` steps.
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
    -- It must declare rand before that becomes a macro.
    file.text:find("<stdlib.h>", 1, true) and "#ifndef __CUDACC__\n#include <stdlib.h>\n#endif"
      or "",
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
  lines[#lines + 1] = c_text.line_mark(file.path .. ", as gpuea calls it", 1)
  lines[#lines + 1] = entry:gsub(
    "OPEN_STREAM\n",
    file.text:find("rand") and "ea_open_stream(EA_DRAW(0, 0));\n" or "\n"
  )
  return {
    source = table.concat(lines, "\n"),
    data = "",
    faults = {},
    cost = cost_of(file, length),
    parallelism = 0,
    branches = true,
    serial = file.state,
    draws = file.text:find("%f[%w_]d?rand[om48]*%s*%(%s*%)") ~= nil,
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
        %s
    }
    return (real)ea_team_sum(value);
}

#define EA_CHOSEN compiled
]]

local ONE_VALUE = "value = EA_USERS(objective)(copy, EA_GENES_GIVEN);"

-- Several values go into a list with room to spare, which starts full of a number that no objective
-- gives, so that they can be counted.
local SEVERAL_VALUES = [[
double values[EA_ROOM_GIVEN];
        for (int m = 0; m < EA_ROOM_GIVEN; m++)
            values[m] = -0x1.23456789abcdep1000;
        EA_USERS(objective)(copy, EA_GENES_GIVEN, values);
        int count = 0;
        for (int m = 0; m < EA_ROOM_GIVEN; m++)
            count += values[m] != -0x1.23456789abcdep1000;]]
local SPARE_VALUES = 32

local THEIR_SUM = [[

        for (int m = 0; m < count; m++)
            value += (m + 1) * values[m];]]

local OBJECTIVES = [[
EA_KERNEL(ea_kernel_body)
{
    const ea_argument *given = x->arguments;
    size_t i = x->individual;
    if (EA_LANE == 0) {
        OPEN_STREAM
        double copy[EA_GENES_GIVEN], *row = (double *)given[0].at + i * given[0].pitch;
        for (int j = 0; j < EA_GENES_GIVEN; j++)
            copy[j] = ((const double *)given[1].at)[i * given[1].pitch + j];
        %s
        for (int m = 0; m < %d; m++)
            row[m] = count == %d ? values[m] : EA_NAN;
        if (count != %d)
            *(int *)given[2].at = count + 2;
    }
}
]]

local KERNEL = [[
EA_KERNEL(ea_kernel_body)
{
    int i = (int)x->individual;
    OPEN_STREAM
    %s
    EA_USERS(kernel)(%s);
    %s
}
]]

local MAX_C_GENES = 100000 -- the copy is on a thread's stack

---@param file ea.CFile
---@param dim integer
---@param entry string
---@param count? integer of objectives
---@return ea.Compiled
local function with_sizes(file, dim, entry, count)
  local sizes = { GENES = dim, ROOM = (count or 0) + SPARE_VALUES }
  return wrapped(file, dim, (entry:gsub("EA_(%u+)_GIVEN", sizes)))
end

---@param file ea.CFile
---@param dim integer
---@param count? integer of its values, if it has several. The objective is then a weighted sum
---@return ea.Compiled
function c_file.objective(file, dim, count)
  if dim > MAX_C_GENES then
    errors.fail("%s: an objective in C takes at most %d variables", file.path, MAX_C_GENES)
  end
  local has_several = file.text:find("void%s+objective%s*%([^,()]*,[^,()]*,[^,()]*%)")
  if has_several and not count and not file.text:find("%w%s+objective%s*%([^,()]*,[^,()]*%)") then
    errors.fail(
      "%s: this objective gives several values, so objectives must say how many",
      file.path
    )
  elseif count and not has_several then
    local form = "%s: for %d objectives, expected %s"
    errors.fail(form, file.path, count, "void objective(const double *x, int n, double *values)")
  end
  local call = count and SEVERAL_VALUES .. THEIR_SUM or ONE_VALUE
  return with_sizes(file, dim, OBJECTIVE:format(MAX_COPIED, call), count)
end

---Makes a kernel of an objective with several values. Its arguments are a table for those, the
---points, and a list whose first item takes a wrong number of values, plus 2.
---@param file ea.CFile
---@param dim integer
---@param count integer
---@return ea.Compiled
function c_file.objectives(file, dim, count)
  return with_sizes(file, dim, OBJECTIVES:format(SEVERAL_VALUES, count, count, count), count)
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
  local declared = text.matches(file.text:match("%f[%w_]kernel%s*(%b())%s*{"), "[^(),]+")
  local passed, before, after, length = { "i" }, {}, {}, 1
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
    length = math.max(length, tonumber(parameter.columns) or 1)
  end
  if used ~= #declared then
    errors.fail(
      "%s: kernel has %d parameters, but these arguments make %d",
      file.path,
      #declared,
      used
    )
  end
  return wrapped(
    file,
    length,
    KERNEL:format(
      table.concat(before, "\n    "),
      table.concat(passed, ", "),
      table.concat(after, "\n    ")
    )
  )
end

return c_file
