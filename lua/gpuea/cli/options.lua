-- A script's command line: its declared options become flags, config keys and `--help`.
local cluster = require("gpuea.base.cluster")
local config = require("gpuea.cli.config")
local context = require("gpuea.base.context")
local device = require("gpuea.compute.device")
local errors = require("gpuea.base.errors")
local run_files = require("gpuea.base.run_files")
local schema = require("gpuea.base.schema")
local text = require("gpuea.base.text")
local text_file = require("gpuea.base.text_file")

local options = {}

---Raised, in place of an error, once the help has been printed.
options.HELP_SHOWN = {}

---@class ea.Declaration
---@field [integer] ea.Option
---@field about? string
---@field words? string[] options that may be given without their flags: all of them, in this order
---@field defaults? fun(values: table<string, any>): table<string, any>? in the light of those given

---@type ea.Option[]
local COMMON = {
  { "config", "path", help = "a YAML or Lua file of these options; flags win" },
  { "device", "string", default = "auto", help = "auto, cpu, cuda or cuda:N" },
  { "device_memory", "string", help = "use no more of a card than this, such as 512M or 4G" },
  { "threads", "integer", min = 1, max = 1024, help = "CPU threads (default: one a core)" },
  { "seed", "integer", default = 1, min = 0, help = "of all random numbers" },
  { "quiet", "boolean", default = false, help = "no progress and no notices" },
  { "json", "boolean", default = false, help = "print the result as one JSON object" },
}

-- These say where a rank works and what it writes, and may differ between the ranks of a job.
local OWN_TO_A_RANK = text.word_set([[config device device_memory threads quiet json
  command workers timeout model log front report checkpoint checkpoint_every]])

local PLACEHOLDERS = { integer = "N", number = "X", path = "FILE", list = "A,B", string = "TEXT" }
PLACEHOLDERS.table = PLACEHOLDERS.list

---@param option ea.Option
---@return string
local function help_line(option)
  local kind, default, about = option[2], option.default, option.help or ""
  local value = type(kind) == "table" and table.concat(kind, "|") or PLACEHOLDERS[kind]
  local flag = schema.flag(option[1]) .. (value and " " .. value or "")
  if default and type(default) ~= "table" then
    about = text.trim(("%s (default: %s)"):format(about, tostring(default)))
  end
  return ("  %-26s %s"):format(#flag > 26 and flag .. "\n" .. (" "):rep(28) or flag, about)
end

---@param declaration ea.Declaration
---@return string # such as "INPUT OUTPUT"
local function words_of(declaration) return table.concat(declaration.words or {}, " "):upper() end

---@param declaration ea.Declaration
---@param declared ea.Option[]
local function show_help(declaration, declared)
  local words = declaration.words and (" [%s]"):format(words_of(declaration)) or ""
  print(("usage: %s%s [options]\n"):format(context.command, words))
  if declaration.about then print(declaration.about .. "\n") end
  for _, option in ipairs(declared) do
    print(help_line(option))
  end
  error(options.HELP_SHOWN)
end

---A first word with no flag is most often the script's input, which is what it declares first.
---@param word string
---@param declared ea.Option[]
---@return string
local function stray(word, declared)
  local complaint = "expected an option, got " .. text.show(word)
  local first = declared[1]
  local fits = (first[2] == "path" or first[2] == "string")
    and first[1] ~= "config"
    and word == context.arguments[1]
  if not fits or word:find("^%-.") then return complaint end
  return ("%s (did you mean %s %s?)"):format(complaint, schema.flag(first[1]), word)
end

---@param word string
---@param declared ea.Option[]
---@return ea.Option option
---@return string? written its value, if that is in the same word
local function match_flag(word, declared)
  local flag, rest = word:match("^(%-%-[^=]+)(.*)$")
  if not flag then errors.usage("%s", stray(word, declared)) end
  local name = flag:sub(3):gsub("-", "_")
  local option, negated = schema.find(declared, name), schema.find(declared, name:match("^no_(.*)"))
  if not option and negated and negated[2] == "boolean" and rest == "" then
    return negated, "false"
  end
  if not option then
    errors.usage(
      "unknown option %s%s",
      flag,
      text.suggest(flag, schema.names(declared, schema.flag))
    )
  end
  ---@cast option -nil
  if rest ~= "" then return option, rest:sub(2) end
  return option, option[2] == "boolean" and "true" or nil
end

---@param values table<string, any>
---@param option ea.Option
---@param written string
local function set(values, option, written)
  local name = option[1]
  local value, problem = schema.read(option, written)
  if problem then errors.usage("%s: %s", schema.flag(name), problem) end
  if type(value) == "table" then -- given twice, it grows
    for i, item in ipairs(values[name] or {}) do
      table.insert(value, i, item)
    end
  end
  values[name] = value
end

---@param values table<string, any>
---@param bare string[] the arguments that belong to no flag
---@param declaration ea.Declaration
---@param declared ea.Option[]
local function set_words(values, bare, declaration, declared)
  if #bare ~= #declaration.words then
    local form = "%s; without flags, give all of %s and no more"
    errors.usage(form, stray(bare[#bare], declared), words_of(declaration))
  end
  for i, name in ipairs(declaration.words) do
    if values[name] ~= nil then
      errors.usage("%s is given both as a flag and as %s", schema.flag(name), text.show(bare[i]))
    end
    set(values, assert(schema.find(declared, name)), bare[i])
  end
end

---@param words string[]
---@param declaration ea.Declaration
---@param declared ea.Option[]
---@return table<string, any>
local function read_arguments(words, declaration, declared)
  local values, bare, at = {}, {}, 1
  while words[at] do
    if declaration.words and not words[at]:find("^%-.") then
      bare[#bare + 1] = words[at]
    else
      local option, written = match_flag(words[at], declared)
      if not written then
        at, written = at + 1, words[at + 1]
        if not written or written:match("^%-%-%a") then
          at, written = at - 1, option.alone
        end
      end
      if not written then errors.usage("%s needs a value", schema.flag(option[1])) end
      set(values, option, written --[[@as string]])
    end
    at = at + 1
  end
  if bare[1] then set_words(values, bare, declaration, declared) end
  return values
end

---@param written string
---@return number
local function bytes_in(written)
  local number, unit = written:upper():match("^(.-)%s*([KMGT]?)I?B?$")
  local bytes = (tonumber(number) or -1) * 1024 ^ (unit == "" and 0 or ("KMGT"):find(unit))
  if not (bytes >= 0 and bytes <= 2 ^ 53) then
    errors.usage("--device-memory: expected bytes, as in 512M or 4G, got %s", text.show(written))
  end
  return math.floor(bytes)
end

---@param declaration any
---@return ea.Option[]
local function declare(declaration)
  if type(declaration) ~= "table" then errors.fail("options: expected a list of options") end
  local declared = {}
  for _, list in ipairs({ declaration, COMMON }) do
    for _, entry in ipairs(list) do
      local option = schema.declare(entry)
      if schema.find(declared, option[1]) then
        errors.fail("options: %s is declared twice", option[1])
      end
      declared[#declared + 1] = option
    end
  end
  schema.argument({ "words", "list" }, declaration.words or {}, "options")
  if declaration.defaults then
    schema.argument({ "defaults", "function" }, declaration.defaults, "options")
  end
  for _, name in ipairs(declaration.words or {}) do
    if not schema.find(declared, name) then
      errors.fail("options: words: %s is not declared", name)
    end
  end
  return declared
end

---Declares a script's options and returns their values, from flags, config file and defaults.
---The common ones also become the library's defaults.
---@param declaration ea.Declaration
---@return table<string, any>
function options.parse(declaration)
  local declared = declare(declaration)
  context.parsed, context.declared = true, declared
  for _, word in ipairs(context.arguments) do
    if word == "--help" or word == "-h" then show_help(declaration, declared) end
  end
  local values = read_arguments(context.arguments, declaration, declared)
  local configured, origins = {}, {}
  if values.config then
    configured, origins =
      config.parse(text_file.read_config(values.config), values.config, declared)
  end
  for _, option in ipairs(declared) do
    local name = option[1]
    if values[name] == nil then
      values[name], context.origins[schema.flag(name)] = configured[name], origins[name]
    end
    context.given[name] = values[name]
  end
  for name, value in pairs(declaration.defaults and declaration.defaults(values) or {}) do
    if values[name] == nil then values[name] = value end
  end
  for _, option in ipairs(declared) do
    if values[option[1]] == nil then values[option[1]] = option.default end
  end
  if not device.is_name(values.device) then
    errors.usage("--device: expected auto, cpu, cuda or cuda:N, got %s", text.show(values.device))
  end
  context.device_memory = values.device_memory and bytes_in(tostring(values.device_memory))
  values.threads = values.threads or context.threads
  for _, name in ipairs({ "device", "threads", "seed", "quiet", "json" }) do
    context[name] = values[name]
  end
  -- A card starts in the background, while the script loads its data.
  if values.device ~= "auto" then device.resolve(values.device, 0) end
  return values
end

---Fails unless all ranks have the same values, and files with the same bytes under whatever names.
---@param values table<string, any> the script's
---@param sampled? boolean the ranks share out the rows of a large file, so none is to read it all
function options.check_alike(values, sampled)
  if cluster.ranks() == 1 then return end
  local identity = {}
  for _, option in ipairs(context.declared) do
    local name, flag = option[1], schema.flag(option[1])
    local path = run_files.named_by(option, values[name])
    if not OWN_TO_A_RANK[name] and path then
      identity["the file of " .. flag] = run_files.digest(path, sampled)
        or path:match("^%l+:.*")
        or true
    elseif not OWN_TO_A_RANK[name] and option[2] ~= "function" then
      identity[flag] = values[name]
    end
  end
  cluster.check_alike(identity, context.command)
end

return options
