-- A frame is a host program's columns in memory. It takes the place of a data file, so that its
-- columns mean what they would in one.
local core = require("gpuea.core")
local data = require("gpuea.data")
local errors = require("gpuea.base.errors")
local files = require("gpuea.data.reading.file")
local matching = require("gpuea.data.reading.matching")
local object = require("gpuea.base.object")
local output = require("gpuea.base.output")
local spellings = require("gpuea.data.spellings")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")
local warnings = require("gpuea.data.reading.warnings")

local frame = {}

local OPTION_NAMES = text.word_set("target ignore nominal numeric missing weights task group order")

---@class (private) ea.DataFrame: ea.DataFile
local Frame = object.class("a table", files.File)

---@param handle ea.Handle of a file that has columns in place of text
---@return ea.DataFrame
function frame.new(handle)
  return object.new(Frame, { handle = handle, name = "table", bytes = 0, in_memory = true }, {})
end

---@param value any
---@return boolean
function frame.is(value) return object.is(value, Frame) end

---Gets a frame ready for one reading.
---@param value any
---@param given table<string, any> values of the options of files, of which only `missing` counts
---@param caller string
---@return ea.DataFrame
function frame.open(value, given, caller)
  object.state(value, Frame, caller)
  value.given = { missing = given.missing }
  value:set_missing(given.missing)
  value:read_header(true)
  return value
end

---It stays open, as the host may read it again.
function Frame.close() end

---@return string[]?
function Frame.declared_values() return nil end

---A host has options and no flags.
---@param message string
---@return string
local function unflagged(message)
  local function as_option(name) return OPTION_NAMES[name] and name .. "=" end
  message = message:gsub("%-%-task (%l+)", 'task="%1"')
  message = message:gsub("%-%-ignore it", "name it in --ignore"):gsub("out of the file", "out")
  return (message:gsub("%-%-(%l+)", as_option))
end

---@param format string
---@param ... any
function Frame:fail(format, ...) errors.fail("%s: %s", self.name, unflagged(format:format(...))) end

---@param line integer a row's index plus 1
---@param format string
---@param ... any
function Frame:fail_at(line, format, ...) self:fail("row %d: %s", line - 1, format:format(...)) end

---@param line? integer a row's index plus 1
---@param format string
---@param ... any
function Frame:notice(line, format, ...)
  local place = line and ("%s: row %d"):format(self.name, line - 1) or self.name
  output.notice(("%s: %s"):format(place, unflagged(format:format(...))))
end

---A number in memory has no spelling, so it is the value that training wrote as 38, 038 or 38.0.
---@param handle ea.Handle
---@param a integer
---@param trained string[]
local function respell_numbers(handle, a, trained)
  local values, known, spelt = core.column_values(handle, a) or {}, tables.positions(trained), {}
  for _, value in ipairs(trained) do
    spelt[warnings.meaning(value)] = value
  end
  local function respell(own) return not known[own] and spelt[warnings.meaning(own)] or own end
  spellings.rename(handle, a, values, tables.map(values, respell))
end

---Reads just the columns that a model uses.
---@param attributes {name: string, type: ea.CellKind}[]
---@param trained ea.Trained[]
---@param like? ea.Labelled if the rows have a target
---@return ea.Data
function Frame:columns(attributes, trained, like)
  local wanted = {}
  for a, attribute in ipairs(attributes) do
    -- A file would have quotes around an NA that is a value.
    local literal = tables.any(trained[a].values or {}, files.looks_missing)
    wanted[a] = { name = attribute.name, type = literal and "string" or attribute.type }
  end
  local handle, sources = matching.read(self, wanted, like and like.target, nil, like and like.task)
  if like then matching.check_labelled(self, handle, like) end
  for a, attribute in ipairs(attributes) do
    if attribute.type == "nominal" and self.header[sources[a]].numbers then
      respell_numbers(handle, a, trained[a].values or {})
    end
  end
  local loaded = data.wrap(handle)
  warnings.compare_values(self, handle, loaded.attributes, trained, true)
  return loaded
end

return frame
