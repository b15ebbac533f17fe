-- What a model of any kind says of each row, as arrays in host memory.
local contents = require("gpuea.model.contents")
local context = require("gpuea.base.context")
local core = require("gpuea.core")
local data = require("gpuea.data")
local errors = require("gpuea.base.errors")
local ffi = require("ffi")
local kinds = require("gpuea.model.kinds")
local output = require("gpuea.base.output")
local staleness = require("gpuea.model.staleness")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local outputs = {}

---What the core needs, beside the rules, to apply a model. Each kind adds keys of its own.
---@class (private) ea.Plan
---@field kind string
---@field classes integer 0 for a numeric target
---@field threads integer
---@field values? boolean whether to give them
---@field rules? boolean likewise

---The arrays are FFI pointers, which are valid while this table lives. Rows, classes and rules
---count from 0. Classes are in the order of `content.classes`, which may not be the data set's.
---@class (private) ea.Outputs
---@field rows integer those that this rank holds
---@field width integer the number of classes, or 1 for a numeric target
---@field values? ffi.cdata* doubles: at `row * width + class` a probability, or at `row` the number
---@field decisions? ffi.cdata* uint32_t: the predicted class, after class weights and threshold
---@field confidences? ffi.cdata* doubles: the probability of that class
---@field rules? ffi.cdata* uint32_t: the rule that does most for the prediction, through all lists
---@field blocks table<string, userdata> the memory of each array, for C to read

local POINTERS = {
  values = ffi.typeof("const double *"),
  decisions = ffi.typeof("const uint32_t *"),
  confidences = ffi.typeof("const double *"),
  rules = ffi.typeof("const uint32_t *"),
}

---@param content ea.ModelContent
---@param source ea.Data
---@param wanted {values: boolean?, rules: boolean?}
---@param caller string
---@return ea.Handle
---@return ea.RuleList[]
---@return ea.Plan
local function request(content, source, wanted, caller)
  local handle = data.handle(source, caller)
  local lists = contents.rule_lists(content, source.attributes, caller, true)
  local plan = { kind = content.kind, classes = #content.classes, threads = context.threads }
  tables.update(plan, wanted, kinds.of(content).plan(content, source.attributes, wanted.values))
  return handle, lists, plan
end

---As `outputs.of`, for a table whose cells change between calls. A large model is slow to prepare.
---@param content ea.ModelContent
---@param source ea.Data
---@param wanted? {values: boolean?, rules: boolean?}
---@param caller? string
---@return fun(): ea.Outputs
function outputs.prepare(content, source, wanted, caller)
  local known = staleness.has_probabilities(content)
  wanted = tables.copy(wanted or { values = true }, known and {} or { values = false })
  local handle, lists, plan = request(content, source, wanted, caller or "predict")
  return function()
    local blocks, rows = core.apply_model(handle, lists, plan)
    if not content.classes[1] then blocks.decisions = nil end
    if not (content.classes[1] and known) then blocks.confidences = nil end
    local result = { rows = rows, width = math.max(#content.classes, 1), blocks = blocks }
    for name, block in pairs(blocks) do
      result[name] = ffi.cast(POINTERS[name], block)
    end
    return result
  end
end

---@param content ea.ModelContent of a formula
---@param said ea.Outputs
local function notice_undefined(content, said)
  local count, rules = 0, said.rules --[[@as any]]
  for row = 0, said.rows - 1 do
    count = count + rules[row]
  end
  if count == 0 then return end
  local form = "the formula is undefined or infinite in %d of %s, where it predicts %s instead"
  output.notice(form:format(count, text.count(said.rows, "row"), text.number(content.otherwise)))
end

---A numeric target has no `decisions` or `confidences`. A list or an ensemble that was edited by
---hand has no probabilities, so it has no `values` or `confidences`.
---@param content ea.ModelContent
---@param source ea.Data its target is not read; if it is shared, only this rank's rows are
---@param wanted? {values: boolean?, rules: boolean?} by default only `values`, which for very many
---classes may be too large
---@param caller? string for messages
---@return ea.Outputs
function outputs.of(content, source, wanted, caller)
  if not content.tree then return outputs.prepare(content, source, wanted, caller)() end
  local said = outputs.prepare(content, source, { values = true, rules = true }, caller)()
  notice_undefined(content, said)
  return said
end

---Gives what `ea_predict_into` in src/bind/model.c takes, for a model of any kind. For a numeric
---target, both "prediction" and "scores" are the number.
---@param content ea.ModelContent
---@param source ea.Data
---@param which "prediction"|"confidence"|"rule"|"scores"
---@return ea.Handle rows
---@return ea.RuleList[] lists
---@return ea.Plan plan
function outputs.for_host(content, source, which)
  if which == "confidence" and not content.classes[1] then
    errors.fail("predict: a predicted number has no confidence")
  elseif which == "confidence" or which == "scores" then
    staleness.need_probabilities(content, "predict")
  end
  return request(content, source, { output = which, values = which == "scores" }, "predict")
end

return outputs
