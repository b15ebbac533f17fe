#!/usr/bin/env t/run
-- Declared options, as flags and in config files.
local tap = require("tap")

local script = tap.write(
  "options.lua",
  [[
local o = ea.options {
  about = "A test.",
  { "max_size", "integer", default = 5, min = 1, help = "how large" },
  { "rate", "number", min = 0, max = 1 },
  { "mode", { "fast", "slow" }, default = "fast" },
  { "input", "path" },
  { "names", "list" },
  { "check", "boolean", default = true },
}
print(o.max_size, o.rate, o.mode, o.input, o.names and table.concat(o.names, "|"), o.check, o.seed)
]]
)
local run = "gpuea run " .. script .. " "

tap.is(tap.shell(run).out, "5\tnil\tfast\tnil\tnil\ttrue\t1\n", "defaults")
local function gives(arguments, want, name)
  tap.is((tap.shell(run .. arguments).out:gsub("\t", " ")), want .. "\n", name)
end
gives(
  "--max-size 1e3 --rate=1e-3 --mode slow --no-check",
  "1000 0.001 slow nil nil false 1",
  "flags"
)
gives(
  "--names 'a, b' --names c --input -x --seed 4294967297",
  "5 nil fast -x a|b|c true 4294967297",
  "lists"
)
tap.has(tap.shell(run .. "--help").out, "--max-size N               how large (default: 5)")

for arguments, part in pairs({
  ["--max-sise 3"] = "unknown option --max-sise (did you mean --max-size?)",
  ["--max-size four"] = '--max-size: expected a whole number of at least 1, got "four"',
  ["--max-size 1.5"] = "got 1.5",
  ["--max-size"] = "--max-size needs a value",
  ["--input --check"] = "--input needs a value",
  ["--rate nan"] = "expected a number from 0 to 1",
  ["--mode medium"] = "expected one of fast, slow",
  ["--seed 9007199254740993"] = "--seed: expected a whole number",
  ["--threads 0"] = "--threads: expected a whole number from 1 to 1024",
  ["--device gpu"] = "expected auto, cpu, cuda or cuda:N",
  ["stray"] = 'expected an option, got "stray"',
}) do
  tap.fails(run .. arguments, 2, part)
end

local yaml =
  "\239\187\191# a comment\nmax-size: 7\nrate: 1e-3\ninput: a.csv\nnames: [x, 'y,z']\ncheck: no\n"
local want = " 0.001 fast " .. tap.folder .. "/a.csv x|y,z false 1"
gives("--config " .. tap.write("c.yaml", yaml), "7" .. want, "YAML")
gives("--max-size 9 --config " .. tap.write("c.yaml", yaml), "9" .. want, "flags win")
gives(
  "--config " .. tap.write("c.yaml", "# nothing\n"),
  "5 nil fast nil nil true 1",
  "an empty file"
)
local lua =
  'max_size = math.floor(7.5), rate = 1e-3, input = "a.csv", names = { "x", "y,z" }, check = false'
gives(
  "--config " .. tap.write("c.lua", "return { " .. lua .. " }"),
  "7" .. want,
  "Lua that returns"
)
gives(
  "--config " .. tap.write("c.lua", "max_size = 8"),
  "8 nil fast nil nil true 1",
  "Lua that assigns"
)

for _, case in ipairs({
  {
    "c.yaml",
    "rate: 0.5\nmax_size: four\n",
    'c.yaml:2: max_size: expected a whole number of at least 1, got "four"',
  },
  { "c.yaml", "\nmdoe: fast\n", 'c.yaml:2: unknown option "mdoe" (did you mean mode?)' },
  { "c.yaml", "rate: 0.5\nrate: 0.6\n", "c.yaml:2: rate is given twice" },
  { "c.yaml", "rate: [0.5\n", "c.yaml:2: did not find expected" },
  { "c.yaml", "rate: {a: 1}\n", "c.yaml:1: rate: expected a plain value" },
  { "c.yaml", "rate: &a 1\nseed: *a\n", "c.yaml:2: seed: expected a plain value" },
  { "c.yaml", "rate: 1\ndevice: gpu\n", "c.yaml:2: device: expected auto, cpu" },
  { "c.yaml", "- 1\n", "c.yaml:1: expected lines of the form" },
  { "c.yaml", "rate: " .. ("["):rep(50000), "c.yaml:1: nested too deeply" },
  { "c.lua", "return {\n  rate = 2 }", "c.lua:2: rate: expected a number from 0 to 1, got 2" },
  { "c.lua", "os.exit(0)", 'c.lua:1: unknown name "os"' },
  { "c.lua", "rate = 1\nmode = slow", 'c.lua:2: unknown name "slow" (text needs quotes)' },
  { "c.lua", "return {\n  names = { x } }", 'c.lua:2: unknown name "x"' },
  { "c.lua", "rate = math.e", 'c.lua:1: unknown name "e" in math' },
  { "c.lua", "while true do end", "c.lua: the config file runs too long" },
}) do
  tap.fails(run .. "--config " .. tap.write(case[1], case[2]), 1, case[3])
end
tap.fails(run .. "--config none.yaml", 1, "none.yaml: No such file")
tap.fails(run .. "--device gpu --config " .. tap.write("c.yaml", "device: cpu"), 2, "--device: ")
tap.done()
