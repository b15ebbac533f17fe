#!/usr/bin/env t/run
-- What describes gpuea keeps up with it: the reference, the editors' definitions, the man page and
-- bash completion.
local manual = require("gpuea.cli.manual")
local tap = require("tap")

tap.is(
  tap.read("docs/reference.md"),
  tap.shell("gpuea run tools/reference.lua").out,
  "the reference is fresh: else `make reference`"
)

local entries, listed, undescribed, unlisted = manual.library(), {}, {}, {}
for _, entry in ipairs(entries) do
  listed[entry.name] = true
  undescribed[#undescribed + 1] = entry.note == "" and entry.name or nil
end
for name in pairs(ea) do
  unlisted[#unlisted + 1] = not listed["ea." .. name] and name or nil
end
tap.is({ unlisted, undescribed }, { {}, {} }, "all of ea is listed, with a description")

local unknown = {}
for _, entry in ipairs(manual.types()) do
  table.move(entry.methods, 1, #entry.methods, #entries + 1, entries)
end
for _, entry in ipairs(entries) do
  undescribed[#undescribed + 1] = entry.note == "" and entry.name or nil
  local bare = entry.options_param and entry.options_param.type == "table"
  unknown[#unknown + 1] = bare and not entry.options and entry.name or nil
end
tap.is({ unknown, undescribed }, { {}, {} }, "every method has its options and a description")

local definitions = tap.shell("gpuea run tools/definitions.lua").out
local defined = assert(load(definitions, "=definitions", "t", {}))()
for name, member in pairs(ea) do
  unlisted[#unlisted + 1] = type(member) == "function"
      and type(defined[name]) ~= "function"
      and name
    or nil
end
tap.is(unlisted, {}, "the definitions have every function")
tap.has(definitions, '---@field topology? "global"|"ring"', "and their options")

local page, scripts = tap.read("docs/gpuea.1"), {}
for name in tap.shell("ls scripts/*.lua").out:gmatch("(%w+)%.lua") do
  scripts[#scripts + 1] = name
  tap.ok(
    page:match("BUNDLED SCRIPTS(.-)%.SH"):find(" " .. name .. "%s"),
    "the man page has " .. name
  )
end
for flag in tap.shell("gpuea -e --help").out:gmatch("\n  %-%-([%w-]+)") do
  tap.has(page, "\\-\\-" .. flag:gsub("%-", "\\-"), "the man page has --" .. flag)
end

-- The last word is the one being completed.
local function offers(words)
  local script =
    [[source tools/completion.bash; COMP_WORDS=(gpuea %s); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
    _gpuea "$GPUEA"; echo "${COMPREPLY[*]}"]]
  local result = tap.shell("bash " .. tap.write("complete.bash", script:format(words)))
  return result.err .. result.out:gsub("\n$", "")
end
for _, case in ipairs({
  { "''", "run -e devices --help --version" },
  { "run ''", table.concat(scripts, " ") },
  { "run -", "-i" },
  { "run -i bio", "biohel" },
  { "run examples/l", "examples/levy.lua" },
  { "run biohel --pres", "--preset" },
  { "run -i biohel --preset ''", "auto classic" },
  { "run export --format = p", "python" },
  { "run export --format =", "sql python c lua biohel latex sympy" },
  { "run export --result ''", "prediction confidence score rule" },
  { "run show --recount examples/loans-tr", "examples/loans-train.csv" },
  { "run ga --no-e", "--no-elitism" },
  { "run ga --elitism --eli", "--elitism" },
  { "run ga --dim ''", "" },
  { "run ga --device c", "cpu cuda" },
  { "run biohel --train examples/loans-tr", "examples/loans-train.csv" },
  { "-e 'x = 1' --se", "--seed" },
  { "devices ''", "" },
}) do
  tap.is(offers(case[1]), case[2], "completes " .. case[1])
end
local mark = tap.folder .. "/ran"
local own = tap.write("own.lua", ("io.open(%q, 'w')"):format(mark))
tap.is(
  { offers("run " .. own .. " --se"), tap.read(mark) },
  { "--seed" },
  "a user's script is not run"
)
tap.done()
