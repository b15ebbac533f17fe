-- An open data file: how it is written, and finding its columns.
local cluster = require("gpuea.base.cluster")
local context = require("gpuea.base.context")
local core = require("gpuea.core")
local data = require("gpuea.data")
local errors = require("gpuea.base.errors")
local object = require("gpuea.base.object")
local output = require("gpuea.base.output")
local run_files = require("gpuea.base.run_files")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local file = {}

local DELIMITERS = { comma = ",", semicolon = ";", tab = "\t", bar = "|", blanks = " " }
local DECIMALS = { point = ".", comma = "," }
local MOST_COMMAS = 10 -- in a column's name

-- stylua: ignore
local MISSING = {
  "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "<null>", "\\N",
}
local IS_MISSING = tables.positions(MISSING)
local MISSING_IN_ARFF = { "?", "<null>" } -- any other word may be a declared value
-- stylua: ignore
local MISSING_AMONG_NUMBERS = {
  "na", "n/a", "#n/a", "n.a.", "nan", "-nan", "null", "none", "nil", "missing", "-", "--", ".",
  "?", "<na>", "<null>", "\\n",
}

local IS_NO_NUMBER = tables.positions(MISSING_AMONG_NUMBERS)

---Each of these options overrides a guess about how a file is written.
---@type ea.Option[]
-- stylua: ignore
file.OPTIONS = {
  { "delimiter", "string", help = "comma, semicolon, tab, bar or blanks" },
  { "decimal", { "point", "comma" }, help = "the decimal mark" },
  { "header", "boolean", help = "whether the first row has names" },
  { "skip", "integer", min = 0, max = 1e9, help = "lines above the table" },
  { "encoding", "string", help = "such as Windows-1250, if it is not guessed rightly" },
  { "missing", "list", help = "what means missing; NA, ? and so on then do only among numbers" },
}

---@class ea.DataFile
---@field handle ea.Handle
---@field name string for messages
---@field bytes integer
---@field share? boolean read only this rank's rows
---@field arff boolean
---@field in_memory? boolean it is a frame
---@field encoding? string what it was converted from
---@field given table<string, any> values of `OPTIONS`
---@field likely_decimal? string
---@field header ea.FileHeader
---@field numbers table<string, integer> of the columns, by name
---@field loose? table<string, integer|false> the same by `loose_name`; false if several have one
local File = object.class("a data file")

file.File = File

---@param value any
---@return boolean
function file.is(value) return object.is(value, File) end

---Whether a text needs quotes in CSV, so as not to be read back as a missing value.
---@param value string
---@return boolean
function file.looks_missing(value) return IS_MISSING[value] ~= nil end

---@param word string
---@return boolean # whether it means a missing value in a numeric column
function file.is_no_number(word) return IS_NO_NUMBER[word:lower()] ~= nil end

---@param given? string[] the option `missing`
---@return string[] anywhere the words that mean a missing value in delimited text, beside ""
---@return string[] among_numbers the same in a numeric column, in any letter case
function file.missing_words(given) return given or MISSING, MISSING_AMONG_NUMBERS end

---@param given? string
---@return string?
local function delimiter_of(given)
  if not given then return nil end
  local mark = DELIMITERS[given] or given == "\\t" and "\t" or given:match("^[,;\t |:~^]$")
  if not mark then
    local form = "--delimiter: expected comma, semicolon, tab, bar, blanks or one of : ~ ^, got %s"
    errors.usage(form, text.show(given))
  end
  return mark
end

---The user's words replace the usual ones, as NA may be a category. It is never a number, though.
---@param words? (string|number)[] nil for the usual ones
function File:set_missing(words)
  local missing = { anywhere = MISSING, among_numbers = MISSING_AMONG_NUMBERS }
  if words then
    missing.anywhere, missing.given = text.texts(words), true
  end
  if self.arff then
    missing.anywhere = tables.joined({ words and missing.anywhere or {}, MISSING_IN_ARFF })
  end
  core.set_missing(self.handle, missing)
end

---@param has_header? boolean nil to guess
function File:read_header(has_header)
  self.header = core.read_header(self.handle, {
    delimiter = delimiter_of(self.given.delimiter),
    decimal = DECIMALS[self.given.decimal],
    likely_decimal = self.likely_decimal,
    header = has_header,
    skip = self.given.skip,
  })
  self.numbers, self.loose = {}, nil
  for c, column in ipairs(self.header) do
    self.numbers[column.name] = c
  end
end

---@param path string
---@param given table<string, any> values of `OPTIONS`
---@param likely_decimal? string for when the file allows both marks
---@param together? boolean the ranks will share out its rows, so each looks only at a part
---@return ea.DataFile
function file.open(path, given, likely_decimal, together)
  if path == "-" and cluster.ranks() > 1 then
    errors.fail("only one rank would get standard input, so name a file")
  end
  local handle, about = core.open_file(path, given.encoding, context.threads, together)
  local self = object.new(File, about, {})
  self.handle, self.given, self.likely_decimal = handle, given, likely_decimal
  self:set_missing(given.missing)
  self:read_header(given.header)
  return self
end

---Lets the ranks share out its rows. It can then be read only once, and its header is lost.
---@param choice? boolean the option `share`
function File:allow_sharing(choice)
  self.share = data.wants_sharing(choice, self.bytes)
  if self.share then
    cluster.check_alike({ self.bytes, run_files.digest(self.name, true) }, self.name)
  end
end

function File:close() core.free(self.handle) end

---@param format string
---@param ... any
function File:fail(format, ...)
  self:close()
  errors.fail("%s: %s", self.name, format:format(...))
end

---@param line integer
---@param format string
---@param ... any
function File:fail_at(line, format, ...)
  self:close()
  errors.fail("%s:%d: %s", self.name, line, format:format(...))
end

---@param line? integer
---@param format string
---@param ... any
function File:notice(line, format, ...)
  output.notice(("%s%s: %s"):format(self.name, line and ":" .. line or "", format:format(...)))
end

---Drops the case and the separators of a name, which retyping, R or a database may have changed.
---@param name string
---@return string
local function loose_name(name) return (text.normalize(name, "folded"):gsub("[ _.-]", "")) end

---@param name string
---@return integer? # the column of this name, or the only one that is much like it
function File:find(name)
  if self.numbers[name] then return self.numbers[name] end
  if not self.loose then
    self.loose = {}
    for c, column in ipairs(self.header) do
      local key = loose_name(column.name)
      self.loose[key] = self.loose[key] == nil and c
    end
  end
  return self.loose[loose_name(name)] or nil
end

---A list is split at its commas, also at those inside a name. This joins such names again.
---@param pieces? (string|number)[]
---@return string[]
function File:names(pieces)
  local names, first = {}, 1
  pieces = text.texts(pieces or {})
  while pieces[first] do
    local name, last = pieces[first], first
    for further = first + 1, self:find(name) and 0 or math.min(first + MOST_COMMAS, #pieces) do
      local c = self:find(table.concat(pieces, ",", first, further))
      if c then
        name, last = self.header[c].name, further
      end
    end
    names[#names + 1], first = name, last + 1
  end
  return names
end

---@param name string
---@return string # " (did you mean X?)" or ""
function File:suggest(name)
  return #name <= 100 and text.suggest(name, tables.pluck(self.header, "name")) or ""
end

---@param name string|number as the user gave it: a name, or else a number from 1
---@param role string for messages
---@return integer
function File:choose(name, role)
  name = text.texts({ name })[1]
  local c = self.numbers[name] or tonumber(name:match("^%d+$") or "") or self:find(name)
  c = c or tonumber(name:match("^[Cc]olumn ?(%d+)$") or "")
  if not self.header[c] then
    local form = "%s: none of its %d columns is %s%s"
    self:fail(form, role, #self.header, text.show(name), self:suggest(name))
  end
  return c --[[@as integer]]
end

---@param c integer a column that is declared nominal
---@return string[]? # in the order of the header
function File:declared_values(c) return core.declared_values(self.handle, c) end

---@param plan ea.ReadingPlan
---@return ea.Handle
function File:read(plan)
  plan.target = plan.target or { name = "" }
  plan.share, plan.threads = self.share and not plan.glance, context.threads
  return core.read_rows(self.handle, plan)
end

---Gets ready for a second reading, as a shared one keeps only this rank's text.
function File:rewind()
  if not self.share or self.in_memory then return end
  self:close()
  self.handle = core.open_file(self.name, self.given.encoding, context.threads, true)
  self:set_missing(self.given.missing)
  self:read_header(self.given.header)
end

---@return string? # the delimiter's name, if it is delimited text
function File:delimiter()
  for name, mark in pairs(DELIMITERS) do
    if mark == self.header.delimiter and not self.arff then return name end
  end
  return not self.arff and self.header.delimiter or nil
end

---@return string? # the guesses that the user might not expect, each with its flag
function File:guesses()
  local header, given, said = self.header, self.given, {}
  local function say(when, format, ...) said[#said + 1] = when and format:format(...) or nil end
  say(self.encoding and not given.encoding, "%s text (--encoding)", self.encoding)
  say(
    header.delimiter == " " and not (given.delimiter or self.arff),
    "blanks between values (--delimiter)"
  )
  say(header.decimal == "," and not given.decimal, "decimal commas (--decimal)")
  say(header.point_unsure, "that 1.234 is a fraction, not a thousand (--decimal)")
  say(header.grouped and not given.decimal, "commas that group digits (--decimal)")
  say(
    header.skipped > 0 and not given.skip,
    "a table that starts on line %d (--skip)",
    header.skipped + 1
  )
  say(
    header.headerless and given.header == nil,
    "no header, so the columns are column1, column2... (--header)"
  )
  say(header.header_unsure, "a header, though its names look like the values (--no-header)")
  return said[1] and "assumed " .. table.concat(said, "; ")
end

return file
