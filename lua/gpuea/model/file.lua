-- Models as JSON files. docs/models.md has the format.
local check = require("gpuea.model.check")
local cluster = require("gpuea.base.cluster")
local contents = require("gpuea.model.contents")
local core = require("gpuea.core")
local dates = require("gpuea.data.dates")
local errors = require("gpuea.base.errors")
local formula_text = require("gpuea.model.formula.text")
local json = require("gpuea.base.json")
local output = require("gpuea.base.output")
local rule_text = require("gpuea.model.rule_text")
local staleness = require("gpuea.model.staleness")
local sums = require("gpuea.model.sums")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local file = {}

-- Only one rank writes a model. The others keep its text, as they may load it before it is there.
local unwritten = {} ---@type table<string, string?>

local FORMAT, NEWEST_VERSION = "gpuea model", 3

---JSON holds only Unicode, so other text would come back as different bytes.
---@param value any a text, or a table with texts at any depth
function file.check_texts(value)
  for _, item in pairs(type(value) == "table" and value or {}) do
    file.check_texts(item)
  end
  if type(value) == "string" and not core.is_utf8(value) then
    errors.fail(
      "a model holds only UTF-8, but the data has %s: save it as UTF-8",
      json.encode(value)
    )
  end
end

---Fails unless a model could be saved there, without the loss of a file of another kind.
---@param path string
function file.check_path(path)
  output.write_file(path)
  local old = io.open(path, "rb")
  local start = old and old:read(4096)
  if old then old:close() end
  if start and not start:find('^%W*{.*"format"%s*:%s*' .. text.quote(FORMAT)) then
    errors.fail("%s exists and is not a model, so it is left as it is", path)
  end
end

---@class (private) ea.Writing
---@field flat boolean counts are arrays, as in version 1
---@field classes string[]
---@field numbers table<string, integer> of the classes
---@field dated table<string, boolean> whether an attribute is a date
---@field encoded table<string|number, string> gives the JSON of any text or number
---@field pieces string[] of the rule at hand, as a text for each of its clauses would be slow
---@field count integer of those pieces

---An ensemble repeats a few names, values and bounds very often, so each is encoded just once.
---@return table<string|number, string>
local function new_encodings()
  local function encode(known, value)
    file.check_texts(value)
    known[value] = json.encode(value)
    return known[value]
  end
  return setmetatable({}, { __index = encode })
end

---@param list any[]
---@param encode fun(item: any): string
---@param indent string of the closing bracket
---@return string # an array with a line for each item
local function lines(list, encode, indent)
  local start, items = "\n  " .. indent, tables.map(list, encode)
  return ("[%s%s\n%s]"):format(items[1] and start or "", table.concat(items, "," .. start), indent)
end

---@param w ea.Writing
---@param piece string
---@param value? string|number|boolean to follow it, as JSON
local function put(w, piece, value)
  w.pieces[w.count + 1], w.pieces[w.count + 2] = piece, value and w.encoded[value] or ""
  w.count = w.count + 2
end

---@param w ea.Writing
---@param start string
---@param list (string|number)[]
local function put_array(w, start, list)
  put(w, start, list[1])
  for i = 2, #list do
    put(w, ", ", list[i])
  end
  put(w, "]")
end

---@param w ea.Writing
---@param clause ea.Clause
local function put_clause(w, clause)
  put(w, '{"attribute": ', clause.attribute)
  if clause.except then put_array(w, ', "except": [', clause.except) end
  local dated = w.dated[clause.attribute]
  if clause.max then put(w, ', "max": ', dated and dates.iso(clause.max) or clause.max) end
  if clause.min then put(w, ', "min": ', dated and dates.iso(clause.min) or clause.min) end
  if clause.missing then put(w, ', "missing": ', clause.missing) end
  if clause.values then put_array(w, ', "values": [', clause.values) end
  put(w, "}")
end

---@param w ea.Writing
---@param amounts table<string, number> by class
local function put_amounts(w, amounts)
  if w.flat then
    for c, class in ipairs(w.classes) do
      put(w, c == 1 and "[" or ", ", amounts[class] or 0)
    end
    return put(w, "]")
  end
  put(w, "{")
  for k, c in ipairs(contents.classes_in(amounts, w.numbers)) do
    put(w, k == 1 and "" or ", ", w.classes[c])
    put(w, ": ", amounts[w.classes[c]])
  end
  put(w, "}")
end

---@param w ea.Writing
---@param clauses ea.Clause[]
local function put_conditions(w, clauses)
  put(w, ', "conditions": [')
  for k, clause in ipairs(clauses) do
    put(w, k == 1 and "" or ", ")
    put_clause(w, clause)
  end
  put(w, "]")
end

---@param content ea.ModelContent
---@param weights number[]
---@return string
local function weights_json(content, weights)
  return json.encode(sums.named_weights(weights, content.classes))
end

---@param content ea.ModelContent of a sum
---@param rows table<string, integer>
---@return string
local function rows_json(content, rows)
  return json.encode(content.classes[1] and rows or tables.total(rows))
end

---@param w ea.Writing
---@param content ea.ModelContent
---@param term ea.ModelTerm
---@return string
local function term_json(w, content, term)
  w.count = 0
  put(w, '{"weight": ' .. weights_json(content, term.weights))
  if term.linear then put(w, ', "linear": ' .. json.encode(term.linear)) end
  put_conditions(w, term.conditions)
  put(w, ', "rows": ' .. rows_json(content, term.rows) .. "}")
  return table.concat(w.pieces, "", 1, w.count)
end

---@param w ea.Writing
---@param rule ea.ModelRule
---@return string
local function rule_json(w, rule)
  w.count = 0
  put(w, '{"class": ', rule.class)
  put_conditions(w, rule.conditions)
  put(w, ', "rows": ')
  put_amounts(w, rule.rows)
  if rule.weights then
    put(w, ', "weights": ')
    put_amounts(w, rule.weights)
  end
  if rule.totals then
    put(w, ', "totals": ')
    put_amounts(w, rule.totals)
  end
  put(w, "}")
  return table.concat(w.pieces, "", 1, w.count)
end

---@param content ea.ModelContent
---@return table<string, boolean> # the names of its date attributes
local function dated(content)
  local names = {}
  for _, attribute in ipairs(content.attributes) do
    names[attribute.name] = attribute.type == "date" or nil
  end
  return names
end

---Programs that read the `rules` of version 1 find them in a later file of such a model too.
---@param content ea.ModelContent
---@return boolean
local function is_flat(content)
  return content.kind == "list" and not (content.lists[1][1].weights or content.missing)
end

---@param content ea.ModelContent
---@return integer
local function oldest_version(content)
  local recent = content.calibration or content.threshold or content.stale or content.terms
  contents.each_rule(content, function(rule)
    recent = recent or tables.any(rule.conditions, function(each) return each.missing == "only" end)
  end)
  if recent or content.tree or next(dated(content)) then return 3 end
  return is_flat(content) and 1 or 2
end

---@param content ea.ModelContent
---@return string # the last member of the file
local function rules_text(content)
  if content.tree then return '"formula": ' .. json.encode(formula_text.of(content.tree)) end
  local numbers = tables.positions(content.classes)
  local w = {
    flat = is_flat(content),
    classes = content.classes,
    numbers = numbers,
    dated = dated(content),
    encoded = new_encodings(),
    pieces = {},
    count = 0,
  }
  local function list_text(list)
    return lines(list, function(rule) return rule_json(w, rule) end, w.flat and "  " or "    ")
  end
  if content.terms then
    return '"terms": '
      .. lines(content.terms, function(term) return term_json(w, content, term) end, "  ")
  end
  if w.flat then return '"rules": ' .. list_text(content.lists[1]) end
  return '"lists": ' .. lines(content.lists, list_text, "  ")
end

---Has each rule on a line, so that people can read and compare the files. The version is
---the oldest that holds the model, so a model from an old file is saved as it was.
---@param content ea.ModelContent
---@return string
function file.text(content)
  local version = oldest_version(content)
  local members, threshold = {}, content.threshold
  local function add(key, written) members[#members + 1] = ('"%s": %s'):format(key, written) end
  local function add_value(key, value)
    if value then add(key, json.encode(value)) end
  end
  file.check_texts({ content.target, content.classes, content.attributes, content.missing })
  file.check_texts(content.tree)
  add_value("format", FORMAT)
  add_value("version", version)
  add_value("kind", version >= 3 and content.kind)
  add_value("target", content.target)
  add_value("classes", content.classes[1] and content.classes)
  add_value("positive", content.positive)
  add_value("class_weights", content.class_weights)
  add_value("threshold", threshold and { [threshold.class] = threshold.least })
  add_value("calibration", content.calibration)
  add_value("missing", content.missing)
  local counted = version >= 3 and not (content.stale or content.tree)
  add_value("checksum", counted and staleness.checksum(content))
  add("attributes", lines(content.attributes, json.encode, "  "))
  add_value("fills", content.fills and next(content.fills) and content.fills)
  add_value("otherwise", content.otherwise)
  if content.terms then
    add("rows", rows_json(content, content.rows))
    add_value("unit", content.unit)
    add("base", weights_json(content, content.base))
  end
  return ("{\n  %s,\n  %s\n}\n"):format(table.concat(members, ",\n  "), rules_text(content))
end

---@param path string
---@param content ea.ModelContent
function file.write(path, content)
  local written = file.text(content)
  file.check_path(path)
  output.write_file(path, written)
  unwritten[path] = not cluster.writes() and written or nil
end

---@param path string
---@return string
local function bytes_of(path)
  if unwritten[path] then return unwritten[path] end
  local handle, problem = io.open(path, "rb")
  if not handle then error("cannot read " .. problem, 0) end
  local written, unreadable = handle:read("*a")
  handle:close()
  if not written then errors.fail("cannot read %s: %s", path, unreadable) end
  return written
end

---@param written string
---@param path string
---@param recounting? boolean
---@return ea.ModelContent
local function from_rule_text(written, path, recounting)
  local content, has_default = rule_text.parse(written, path)
  local notice = path .. ": rule text has no counts of rows, so confidences and scores say nothing"
  if not has_default then
    local form = "%s; there is no default rule, so a row that no rule matches gets the class %s"
    notice = form:format(notice, text.show(rule_text.NO_DEFAULT))
  end
  if not (recounting and has_default) then output.notice(notice) end
  return content
end

---@param written string
---@param path string
---@return table document
local function parse(written, path)
  local parsed, document, line, cause = pcall(core.read_json, (written:gsub("^\239\187\191", "")))
  if not parsed then errors.fail("%s: not a model: %s", path, document) end
  if not document then
    errors.fail("%s:%s: not a model, or a damaged one: %s", path, line, cause)
  end
  return document
end

---Such a rule does no harm, but nobody writes one on purpose.
---@param content ea.ModelContent
---@param path string
local function notice_empty_ranges(content, path)
  local places = {}
  contents.each_rule(content, function(rule, l, r)
    for _, clause in ipairs(rule.conditions) do
      if clause.min and clause.max and clause.min > clause.max then
        local list = content.kind == "ensemble" and ("list %d: "):format(l) or ""
        places[#places + 1] = ("%srule %d: %s"):format(list, r, clause.attribute)
      end
    end
  end)
  if not places[1] then return end
  local others = places[2] and (" (likewise %d more)"):format(#places - 1) or ""
  output.notice(("%s: %s: min is above max, so no value passes%s"):format(path, places[1], others))
end

---@param written string
---@param path string for messages
---@param recounting? boolean its counts are about to be replaced
---@return ea.ModelContent
function file.parse(written, path, recounting)
  if rule_text.is_meant(written) then return from_rule_text(written, path, recounting) end
  local document = parse(written, path)
  local version = document.version
  if document.format ~= FORMAT or type(version) ~= "number" then
    errors.fail("%s: not a gpuea model", path)
  elseif version < 1 or version > NEWEST_VERSION or version % 1 ~= 0 then
    local form = "%s: this gpuea reads models up to version %d, but that is of version %s: "
      .. "upgrade gpuea"
    errors.fail(form, path, NEWEST_VERSION, text.show(version))
  end
  local sound, content = pcall(check.content, document)
  if not sound then errors.fail("%s: the model is damaged: %s", path, content) end
  notice_empty_ranges(content, path)
  if content.stale and not recounting then staleness.notice(content, path) end
  return content
end

---@param path string
---@param recounting? boolean
---@return ea.ModelContent
function file.read(path, recounting) return file.parse(bytes_of(path), path, recounting) end

return file
