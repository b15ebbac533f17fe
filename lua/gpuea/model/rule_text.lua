-- Reads the original BioHEL's rule text, and the notes that phenotype.lua adds to it.
-- docs/original.md has the format.
local dates = require("gpuea.data.dates")
local errors = require("gpuea.base.errors")
local output = require("gpuea.base.output")
local quoting = require("gpuea.model.quoting")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")
local text_file = require("gpuea.base.text_file")

local rule_text = {}

rule_text.ESCAPE_NOTE = "# In names and values, %XX is a byte in hexadecimal"
rule_text.NO_DEFAULT = "unclassified"

---@class (private) ea.RuleReading
---@field path string
---@field line integer the one at hand
---@field escaped boolean
---@field content ea.ModelContent
---@field attributes table<string, ea.ModelAttribute> by name
---@field clauses table<string, ea.Clause>[] of each rule, by their text
---@field unquoted? string the first word that has lost its quotes
---@field undecoded? string the first that looks escaped, in a text that lacks the note
---@field ended? boolean the default rule has been read

---@param r ea.RuleReading
---@param format string
---@param ... any
local function fail(r, format, ...) errors.fail("%s:%d: %s", r.path, r.line, format:format(...)) end

---@param hex string
---@return string # nothing for 00, which is how an empty text is written
local function byte_of(hex) return hex == "00" and "" or string.char(tonumber(hex, 16)) end

---@param r ea.RuleReading
---@param written string
---@param what string
---@return string
local function word(r, written, what)
  written = text.trim(written)
  if written == "" then fail(r, "%s is missing", what) end
  local unquoted = quoting.unquote(written)
  if unquoted then
    r.unquoted = r.unquoted or written
    return unquoted
  end
  if r.escaped then return (written:gsub("%%(%x%x)", byte_of)) end
  if written:find("%%[%dA-F][%dA-F]") then r.undecoded = r.undecoded or written end
  return written
end

---@param r ea.RuleReading
---@param written string
---@return string[]
local function values_of(r, written)
  return tables.map(quoting.split(written), function(value) return word(r, value, "a value") end)
end

---Whether a condition is meant as bounds, and not as values such as "[0-5],[5-9]".
---@param written string
---@return boolean
function rule_text.is_interval(written)
  return written:find("^%[[<>]") ~= nil or written:find("^%[[^][,]*,[^][]*%]$") ~= nil
end

---@param r ea.RuleReading
---@param written? string
---@param open string how this side is written when it has no bound
---@return number?
local function bound(r, written, open)
  written = written and text.trim(written)
  if not written or written == open then return nil end
  local value = written:find("^[-+%d.eE]+$") and tonumber(written) or dates.parse(written)
  if not value or value - value ~= 0 then
    fail(r, "expected a number, got %s", text.show(written))
  end
  return value --[[@as number]]
end

---@param r ea.RuleReading
---@param name string
---@param written string
---@return ea.Clause
---@return "numeric"|"nominal"|"date" type
local function clause_of(r, name, written)
  if not rule_text.is_interval(written) then
    return { attribute = name, values = values_of(r, written) }, "nominal"
  end
  local min, max = written:match("^%[>(.*)%]$"), written:match("^%[<(.*)%]$")
  if not (min or max) then
    min, max = written:match("^%[([^,]*),(.*)%]$")
  end
  if not (min or max) then fail(r, "expected ] at the end of %s", text.show(written)) end
  local kind = dates.parse(text.trim(min or max)) and "date" or "numeric"
  return { attribute = name, min = bound(r, min, "-inf"), max = bound(r, max, "inf") }, kind
end

---@param r ea.RuleReading
---@param field string
---@return string name
---@return string rest what follows "is"
local function split_condition(r, field)
  local name, rest = (text.trim(field) .. " "):match("^Att (.-) is (.*)$")
  if not name then fail(r, 'expected "Att NAME is ...", got %s', text.show(field)) end
  return word(r, name, "a name"), text.trim(rest)
end

---@param r ea.RuleReading
---@param name string
---@param kind "numeric"|"nominal"|"date"
local function declare(r, name, kind)
  if not r.attributes[name] then
    r.attributes[name] = { name = name, type = kind }
    table.insert(r.content.attributes, r.attributes[name])
  elseif r.attributes[name].type ~= kind then
    fail(r, "%s is %s here, but not in an earlier rule", text.show(name), kind)
  end
end

---@param r ea.RuleReading
---@param line string without its number
local function read_rule(r, line)
  if r.ended then fail(r, "expected nothing after the default rule: a file holds one list") end
  local conditions, tested, by_text = {}, {}, {}
  local default = line:match("^Default rule *%->(.*)")
  local fields = default and {} or text.matches(line .. "|", "([^|]*)|")
  local class = default or table.remove(fields)
  if class:find("^%s*Att .* is") then fail(r, "expected |CLASS after the last condition") end
  for k, field in ipairs(fields) do
    local name, rest = split_condition(r, field)
    if tested[name] then fail(r, "two conditions on %s", text.show(name)) end
    local clause, kind = clause_of(r, name, rest)
    conditions[k] = clause
    tested[name], by_text[text.trim(field)] = true, conditions[k]
    declare(r, name, kind)
  end
  local rule = { conditions = conditions, class = word(r, class, "the class"), rows = {} }
  table.insert(r.content.lists[1], rule)
  r.clauses[#r.clauses + 1], r.ended = by_text, default ~= nil
end

---Turns a list of values that pass back into the list of those that fail.
---@param r ea.RuleReading
---@param clause ea.Clause
---@param except string[]
local function negate(r, clause, except)
  local attribute, failing = r.attributes[clause.attribute], tables.positions(except)
  for _, value in ipairs(clause.values) do
    if failing[value] then
      fail(r, "this note shuts out %s, but its rule does not", text.show(value))
    end
  end
  attribute.values = attribute.values
    or table.move(except, 1, #except, #clause.values + 1, clause.values)
  clause.values, clause.except = nil, except
end

---@param r ea.RuleReading
---@param line string any line, though most are not notes
local function read_note(r, line)
  local number, condition, addition = line:match("^# Rule (%d+): (Att [^|]*)|?(.*)")
  if not number then return end
  local clause = (r.clauses[tonumber(number) + 1] or {})[text.trim(condition)]
  local except = (addition .. " "):match("^or anything but (.*)")
  if clause and addition == "or missing" then
    clause.missing = true
  elseif clause and addition == "only missing" then
    clause.missing = "only"
    clause.min, clause.max, clause.values, clause.except = nil, nil, nil, nil
  elseif clause and clause.values and except then
    negate(r, clause, values_of(r, text.trim(except)))
  else
    local form = "this note fits no condition of rule %s, counting from 0: correct it or remove it"
    fail(r, form, number:sub(1, 20))
  end
end

---@param r ea.RuleReading
---@param lines string[]
---@return integer first
---@return integer last the lines of a saved output's Phenotype block, or else all
local function block_of(r, lines)
  local heading
  for number, line in ipairs(lines) do
    r.line, r.escaped = number, r.escaped or line == rule_text.ESCAPE_NOTE
    if line == "Phenotype:" then
      if heading then fail(r, "a second Phenotype block: a file holds one list") end
      heading = number
    end
  end
  if not heading then return 1, #lines end
  local last = heading
  while (lines[last + 1] or ""):find("^%d+:") do
    last = last + 1
  end
  return heading + 1, last
end

---@param r ea.RuleReading
---@param lines string[]
---@param first integer
---@param last integer
local function read_rules(r, lines, first, last)
  local bare
  for number = first, last do
    r.line = number
    local line = lines[number]
    local numbered = line:match("^%d+:(.*)")
    local is_rule = line ~= "" and not line:find("^#")
    -- A bare class would hide every later rule, so one that comes early is a stray line.
    if is_rule and bare and not (numbered or line):find("^%s*Default rule") then
      r.line = bare
      fail(r, "expected a rule, got %s", text.show(lines[bare]))
    elseif is_rule then
      read_rule(r, text.trim(numbered or line))
      bare = not (numbered or r.ended or line:find("|")) and number or nil
    end
  end
  if not r.clauses[1] then fail(r, "there are no rules") end
end

---The text does not say how its words are written, so say how they were read.
---@param r ea.RuleReading
local function give_notices(r)
  if r.unquoted then
    local form = "%s: quotes are taken as in ARFF, so %s stands for the text inside them"
    output.notice(form:format(r.path, r.unquoted))
  end
  if r.undecoded then
    local form = '%s: %s is read as it stands. If it holds escapes, put back the line "%s"'
    output.notice(form:format(r.path, text.show(r.undecoded), rule_text.ESCAPE_NOTE))
  end
end

---Whether a file is meant as rule text, sound or not.
---@param bytes string
---@return boolean
function rule_text.is_meant(bytes)
  if bytes:gsub("^\239\187\191", ""):find("^%s*{") then return false end
  local narrow = bytes:gsub("%z", "") -- enough of UTF-16 to find these in
  return (narrow:find("Default rule") or narrow:find("Phenotype:") or narrow:find("Att ")) ~= nil
end

---Any fault is raised as "path:line: cause".
---@param bytes string rules, with or without their numbers, or a whole output of the original
---@param path string for messages
---@return ea.ModelContent content with no counts of rows
---@return boolean has_default if not, its `else` gives the class NO_DEFAULT
function rule_text.parse(bytes, path)
  local content = { kind = "list", target = "class", classes = {}, attributes = {}, lists = { {} } }
  local r =
    { path = path, line = 1, escaped = false, content = content, attributes = {}, clauses = {} }
  local lines = tables.map(text_file.lines(text_file.decode(bytes, path)), text.trim)
  read_rules(r, lines, block_of(r, lines))
  for number, line in ipairs(lines) do
    r.line = number
    read_note(r, line)
  end
  if not r.ended then
    table.insert(content.lists[1], { conditions = {}, class = rule_text.NO_DEFAULT, rows = {} })
  end
  content.classes = tables.sorted_keys(tables.positions(tables.pluck(content.lists[1], "class")))
  give_notices(r)
  return content, r.ended == true
end

return rule_text
