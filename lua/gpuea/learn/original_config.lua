-- Reads the original BioHEL's config files. Each line has a phrase and usually a value.
local errors = require("gpuea.base.errors")
local schema = require("gpuea.base.schema")
local text = require("gpuea.base.text")
local text_file = require("gpuea.base.text_file")

local original_config = {}

---@class (private) ea.Phrase: ea.Option
---@field sets? string the setting that takes its value as it is
---@field inert? boolean

---@class (private) ea.OriginalConfig
---@field settings table<string, any> by the names of biohel's options and ea.rule_population's
---@field remarks string[] on what is ignored, or is not done exactly as it says
---@field fixed? {index: integer, place: string} the default class, from 0
---@field card? integer

local MAX_EXPRESSED, MAX_STRATA, USUAL_MAX_CONDITIONS = 128, 1000, 32

-- A phrase of the type "boolean" takes no value.
---@type ea.Phrase[]
-- stylua: ignore
local PHRASES = {
  { "pop size", "integer", min = 1, max = 1e6, sets = "population" },
  { "iterations", "integer", min = 1, max = 1e9, sets = "generations" },
  { "repetitions of rule learning", "integer", min = 1, max = 1e5, sets = "repetitions" },
  { "tournament size", "integer", min = 1, max = 1000, sets = "tournament" },
  { "prob crossover", "number", min = 0, max = 1, sets = "crossover" },
  { "prob individual mutation", "number", min = 0, max = 1, sets = "mutation" },
  { "prob generalize list", "number", min = 0, max = 1, sets = "generalize" },
  { "prob specialize list", "number", min = 0, max = 1, sets = "specialize" },
  { "prob one", "number", min = 0, max = 1, sets = "value_probability" },
  { "coverage breakpoint", "number", min = 1e-12, max = 1, sets = "coverage_breakpoint" },
  { "coverage ratio", "number", min = 0, max = 1, sets = "coverage_ratio" },
  { "mdl initial tl ratio", "number", min = 0, max = 0.99, sets = "length_ratio" },
  { "mdl weight relax factor", "number", min = 0, max = 1, sets = "weight_relax" },
  { "mdl fixed weight", "number", min = 0, max = 1e9, sets = "fixed_weight" },
  { "random seed", "integer", min = 0, sets = "seed" },
  { "mdl iteration", "integer", min = 0, max = 1e9 - 1 },
  { "num expressed attributes init", "integer", min = 1 },
  { "windowing ilas", "integer", min = 1 },
  { "windowing gws", "integer", min = 1 },
  { "default class", { "major", "minor", "fixed", "disabled", "auto", "auto2" } },
  { "fixed default class", "integer", min = 0 },
  { "device selected", "integer", min = 0, max = 999 },
  { "selection algorithm", { "tournamentwor", "tournament", "pareto" } },
  { "crossover operator", { "1px", "2px", "informed" } },
  { "fitness function", { "mdl", "accuracy" } },
  { "smart init", "boolean" },
  { "class wise init", "boolean" },
  { "kr hyperrect", "boolean" },
  { "hyperrectangle uses list of attributes", "boolean" },
  { "rotate hyperrectangles", "boolean" },
  { "ignore missing values", "boolean" },
}

-- These phrases have no effect. Whatever follows one on its line is ignored too.
-- stylua: ignore
local INERT = {
  "alpha of blx", "buffered output", "check windowing", "class wise acc", "coverage init",
  "cuda enabled", "d of fr", "device memory used", "dump activation", "dump evolution stats",
  "dump genotype", "expected number of attributes", "hierarchical selection", "informed crossover",
  "initialization max classifiers", "initialization min classifiers",
  "iterations of cov break adjustement", "kr adi", "kr instance set", "kr lcs", "max intervals",
  "maximal interval at initialization", "minimal interval at initialization", "n of sbx",
  "num attributes", "pareto selection iteration", "penalize individuals",
  "populations of cov break adjustement", "prob merge", "prob reinitialize", "prob sharp",
  "prob split", "prob zero angle", "pruning", "repetitions of rule ordering",
  "restricted rotated attributes", "rule cleaning prob", "rule generalizing prob", "show fronts",
  "total time", "use coverage break heuristic",
}
for _, name in ipairs(INERT) do
  PHRASES[#PHRASES + 1] = { name, "any", inert = true }
end

-- Several ignored phrases end in these words, where all others are known by how they begin.
---@type ea.Phrase
local SMART_CROSSOVER = { "smart crossover", "any", inert = true }
PHRASES[#PHRASES + 1] = SMART_CROSSOVER

-- Each is a phrase, a value of it that gpuea has no match for, and what happens instead.
local INEXACT = {
  { "selection algorithm", "tournament", "entrants are drawn without replacement" },
  { "selection algorithm", "pareto", "tournamentwor is used" },
  { "crossover operator", "2px", "1px is used, as in the original" },
  { "crossover operator", "informed", "1px is used, as in the original" },
  { "fitness function", "accuracy", "mdl is used" },
  { "default class", "auto", "major is used" },
  { "default class", "auto2", "major is used" },
  { "rotate hyperrectangles", true, "rules are not rotated" },
  { "ignore missing values", true, "a missing value is matched like the mean or the mode" },
}

---@param line string
---@return ea.Phrase? # the longest that the line starts with
local function phrase_of(line)
  if line:find(" smart crossover", 1, true) then return SMART_CROSSOVER end
  local found
  for _, phrase in ipairs(PHRASES) do
    local name = phrase[1]
    local fits = line == name or line:sub(1, #name + 1) == name .. " "
    if fits and not (found and #found[1] > #name) then found = phrase end
  end
  return found
end

---@param line string
---@return string
local function hint_for(line)
  if line:find("^@") or line:find("^%%") then
    return ": the config file comes before the data files"
  end
  local names = schema.names(PHRASES)
  local hint = text.suggest(line:match("^(.*) ") or line, names)
  return hint ~= "" and hint or text.suggest(line, names)
end

---@param line string in lower case, with single spaces
---@param place string
---@return string name
---@return any value
local function read_line(line, place)
  local phrase = phrase_of(line)
  if not phrase then
    errors.fail("%s: unknown phrase %s%s", place, text.show(line), hint_for(line))
  end
  ---@cast phrase -nil
  local name, written = phrase[1], line:sub(#phrase[1] + 2)
  if phrase.inert then return name, true end
  if phrase[2] == "boolean" then
    if written == "" then return name, true end
    errors.fail("%s: %s: expected no value, got %s", place, name, text.show(written))
  end
  if written == "" then errors.fail("%s: %s needs a value", place, name) end
  local value, problem = schema.read(phrase, written)
  if problem then
    local choices = phrase[2]
    local hint = type(choices) == "table" and text.suggest(written, choices) or ""
    errors.fail("%s: %s: %s%s", place, name, problem, hint)
  end
  return name, value
end

---@param values table<string, any> by phrase
---@return string[]
local function remarks_on(values)
  local remarks, ignored = {}, {}
  local function remark(holds, form, ...)
    if holds then remarks[#remarks + 1] = form:format(...) end
  end
  for _, case in ipairs(INEXACT) do
    local said = case[2] == true and case[1] or case[1] .. " " .. case[2]
    remark(values[case[1]] == case[2], "%s: %s", said, case[3])
  end
  local lists = values["kr hyperrect"] and values["hyperrectangle uses list of attributes"]
  remark(not lists, "rules are always hyperrectangles that use a list of attributes")
  remark(values["windowing gws"], "windowing gws: ilas is used")
  local strata = values["windowing ilas"] or values["windowing gws"] or 1
  remark(strata > MAX_STRATA, "windowing: %d strata are used", MAX_STRATA)
  local expressed = values["num expressed attributes init"] or 1
  remark(expressed > MAX_EXPRESSED, "num expressed attributes init: %d is used", MAX_EXPRESSED)
  for _, phrase in ipairs(PHRASES) do
    if phrase.inert and values[phrase[1]] then ignored[#ignored + 1] = phrase[1] end
  end
  if values["fixed default class"] and values["default class"] ~= "fixed" then
    ignored[#ignored + 1] = "fixed default class"
  end
  remark(ignored[1], "these have no effect: %s", table.concat(ignored, ", "))
  return remarks
end

---@param values table<string, any> by phrase
---@return table<string, any>
local function settings_of(values)
  local settings, default = {}, values["default class"]
  for _, phrase in ipairs(PHRASES) do
    if phrase.sets then settings[phrase.sets] = values[phrase[1]] end
  end
  settings.strata = math.min(values["windowing ilas"] or values["windowing gws"] or 1, MAX_STRATA)
  settings.expressed = math.min(values["num expressed attributes init"] or 15, MAX_EXPRESSED)
  settings.max_conditions = math.max(USUAL_MAX_CONDITIONS, 2 * settings.expressed)
  -- The original counts generations from 0, and its 0 acts as 1.
  settings.weight_from = math.max(values["mdl iteration"] or 10, 1) + 1
  settings.seeding = not values["smart init"] and "none"
    or values["class wise init"] and "class"
    or "frequency"
  settings.default_class = (default == "minor" or default == "disabled") and default or nil
  return settings
end

---Any fault is raised as "path:line: cause".
---@param bytes string
---@param path string for messages
---@return ea.OriginalConfig
function original_config.parse(bytes, path)
  local values, places = {}, {}
  for number, written in ipairs(text_file.lines(text_file.decode(bytes, path))) do
    local line = text.trim(written:match("^[^#]*"):gsub("\194\160", " "):gsub("%s+", " "):lower())
    if line ~= "" then
      local place = ("%s:%d"):format(path, number)
      local name, value = read_line(line, place)
      values[name], places[name] = value, place
    end
  end
  if not next(values) then errors.fail("%s:1: there are no settings", path) end
  local fixed
  if values["default class"] == "fixed" then
    fixed = { index = values["fixed default class"], place = places["fixed default class"] }
    if not fixed.index then
      errors.fail('%s: this needs a line "fixed default class N"', places["default class"])
    end
  end
  return {
    settings = settings_of(values),
    remarks = remarks_on(values),
    fixed = fixed,
    card = values["device selected"],
  }
end

return original_config
