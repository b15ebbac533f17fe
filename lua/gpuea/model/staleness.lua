-- Notices when a model's conditions have been edited since its rows were counted.
local bit = require("bit")
local contents = require("gpuea.model.contents")
local errors = require("gpuea.base.errors")
local output = require("gpuea.base.output")

local staleness = {}

local REMEDY = "recount it with `gpuea run show --model FILE --recount DATA --output FILE`"

---One step of 32-bit FNV-1a, with its product split so that a double holds each part exactly.
---@param hash integer
---@param word integer
---@return integer
local function mixed(hash, word)
  hash = bit.bxor(hash, word)
  return bit.tobit(bit.lshift(hash, 24) + hash * 403)
end

local START = bit.tobit(2166136261)

---@param known table<any, integer>
---@param value string|number|boolean
---@return integer
local function hash_value(known, value)
  local written = type(value) == "number" and ("%.17g"):format(value == 0 and 0 or value)
    or tostring(value)
  local hash = START
  for i = 1, #written do
    hash = mixed(hash, written:byte(i))
  end
  known[value] = hash
  return hash
end

---It covers only what decides which rows a rule counts, so a change of layout, or of a rule's class
---or weight, leaves it the same.
---@param content ea.ModelContent
---@return string
function staleness.checksum(content)
  local hashes, hash, none = setmetatable({}, { __index = hash_value }), START, {}
  local function add(value) hash = mixed(bit.rol(hash, 13), hashes[value or false]) end
  for _, word in ipairs(content.missing or none) do
    add(word)
  end
  contents.each_rule(content, function(rule, _, r)
    add(r)
    for _, clause in ipairs(rule.conditions) do
      add(clause.attribute)
      add(clause.min)
      add(clause.max)
      add(clause.missing)
      add(clause.except ~= nil)
      for _, value in ipairs(clause.values or clause.except or none) do
        add(value)
      end
    end
  end)
  return bit.tohex(hash)
end

---A sum's probabilities come from its weights, and those of the other kinds from their counts.
---@param content ea.ModelContent
---@return boolean
function staleness.has_probabilities(content) return not (content.stale and content.lists) end

---@param content ea.ModelContent
---@param place string for messages
function staleness.need_probabilities(content, place)
  if staleness.has_probabilities(content) then return end
  errors.fail("%s: the model was edited, so it has no probabilities: %s", place, REMEDY)
end

local LOST = {
  list = "it shows no counts and gives no probabilities",
  ensemble = "it gives no probabilities, and each rule votes by its old counts",
  sum = "it shows no counts",
}

---@param content ea.ModelContent that is stale
---@param path string
function staleness.notice(content, path)
  if content.terms and not next(content.rows) then return end
  local form = "%s: the rules were edited after their rows were counted, so %s: %s"
  output.notice(form:format(path, LOST[content.kind], REMEDY))
end

return staleness
