-- Finding the columns of training in another file: one to test on, or to predict.
local core = require("gpuea.core")
local labels = require("gpuea.data.reading.labels")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local matching = {}

-- A database without booleans writes them as 1 and 0, so a numeric column may have been one.
local KINDS = { numeric = "numeric or boolean", empty = "numeric or missing" }

---@param file ea.DataFile
---@param names string[]
---@param find fun(name: string): integer?
---@return integer[]? sources
---@return string? name the first that is not there
local function locate(file, names, find)
  local sources, taken = {}, {}
  for i, name in ipairs(names) do
    local c = find(name)
    if not (c and file.header[c]) or taken[c] then return nil, name end
    sources[i], taken[c] = c, true
  end
  return sources
end

---@param name string
---@return integer? # its position, if it is one of a file with no header
local function position_in(name) return tonumber(name:match("^column(%d+)$") or "") end

---Where only one of the two files has a header, columns can still go by position.
---@param file ea.DataFile
---@param names string[]
---@param trained? {numbers: table<string, integer>, width: integer}
---@return integer[]?
local function by_position(file, names, trained)
  if file.header.header_unsure and locate(file, names, position_in) then
    file:read_header(false)
    return (locate(file, names, position_in))
  end
  if trained and trained.width ~= #file.header then return nil end
  local sources = locate(file, names, position_in)
    or trained
      and file.header.headerless
      and locate(file, names, function(name) return trained.numbers[name] end)
  if sources then
    file:notice(
      nil,
      "only one of this and the training file has a header, so columns go by position"
    )
  end
  return sources or nil
end

---@param file ea.DataFile
---@param names string[]
---@param trained? {numbers: table<string, integer>, width: integer} the columns of its file
---@return integer[] sources the column for each name
function matching.columns(file, names, trained)
  local function by_name(name) return file:find(name) end
  local sources, absent = locate(file, names, by_name)
  if not sources and file.header.headerless and file.given.header == nil then
    -- A header of numbers looks like data, so try it as names. That fails if two are equal.
    sources = pcall(file.read_header, file, true) and locate(file, names, by_name) or nil
    if not sources then file:read_header(nil) end
  end
  if sources then file.header.header_unsure = false end
  sources = sources or by_position(file, names, trained)
  if sources then return sources end
  local hint = file.header.headerless and " (the file seems to have no header)"
    or position_in(absent or "") and " (the training file had no header)"
    or file:suggest(absent or "")
  return file:fail("the column %s is missing%s", text.show(absent), hint) --[[@as integer[] ]]
end

---@param file ea.DataFile
---@param columns {name: string, type: ea.CellKind}[]
---@param target? string
---@param trained? {numbers: table<string, integer>, width: integer}
---@param task? "classify"|"regress"
---@return ea.Handle
---@return integer[] sources
function matching.read(file, columns, target, trained, task)
  local names, plan = tables.pluck(columns, "name"), { numeric_target = task == "regress" }
  names[#names + 1] = target
  local sources = matching.columns(file, names, trained)
  for a, column in ipairs(columns) do
    plan[a] = { name = column.name, source = sources[a], kind = KINDS[column.type] or column.type }
    if target and column.type == "date" then plan[a].kind = "date or missing" end
  end
  plan.target = target and { name = target, source = sources[#names] }
  return file:read(plan), sources
end

---What a data set or a model knows of the rows that it is to be measured on.
---@class (private) ea.Labelled
---@field target string
---@field task "classify"|"regress"
---@field classes string[]
---@field attributes {name: string}[]

---Checks rows that were read with their target, and gives their classes the known spellings.
---@param file ea.DataFile
---@param handle ea.Handle
---@param like ea.Labelled|ea.Data
---@return ea.Survey
function matching.check_labelled(file, handle, like)
  local survey = core.survey(handle)
  labels.check_rows(file, survey, like.target, "", like.task)
  if like.task == "classify" then labels.match(file, handle, survey, like.classes) end
  for a, attribute in ipairs(like.attributes) do
    if (survey[a].unread or 0) > 0 then
      local form = "%s has %s that ISO 8601 does not cover, taken for missing: see also --ignore"
      file:notice(nil, form, text.show(attribute.name), text.count(survey[a].unread, "date"))
    end
  end
  return survey
end

return matching
