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
tap.has(tap.shell(run .. "--help").out, "--mode fast|slow           (default: fast)")
tap.fails([[gpuea -e 'ea.options { { "a", "path", hlep = "" } }']], 1, "(did you mean help?)")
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

local function utf16(ascii) return "\255\254" .. ascii:gsub(".", "%0\0") end

local typed = "rate: 1e-3\nnames:\n  - x\n  - y\ncheck: no\n"
for name, content in pairs({
  ["CRLF"] = typed:gsub("\n", "\r\n"),
  ["CR"] = typed:gsub("\n", "\r"),
  ["UTF-16"] = utf16(typed),
  ["tabs"] = "rate:\t1e-3\t# small\nnames:\n\t- x\n\t-\ty\n\t\ncheck:\tOff",
  ["a no-break space"] = typed:gsub(": ", ":\194\160"),
  ["document marks"] = "---\n" .. typed .. "---\n",
}) do
  gives("--config " .. tap.write("c.yaml", content), "5 0.001 fast nil x|y false 1", name)
end
gives(
  "--config " .. tap.write("c.yaml", "names: [caf\233, \128]\ncheck: YES"),
  "5 nil fast nil café|€ true 1",
  "Windows-1252"
)
gives(
  "--config " .. tap.write("c.LUA", "\239\187\191rate = 1e-3\r\ncheck = 'no'\r\n"),
  "5 0.001 fast nil nil false 1",
  "Lua from Windows"
)
for _, path in ipairs({ "/data/a.csv", "-" }) do
  local content = ("input: '%s'"):format(path)
  gives("--config " .. tap.write("c.yaml", content), "5 nil fast " .. path .. " nil true 1", path)
end
for _, null in ipairs({ "null", "~", "Null", "NULL" }) do
  local content = ("input: %s\nrate: %s\nnames: %s\nseed: %s\n"):format(null, null, null, null)
  gives(
    "--config " .. tap.write("c.yaml", content),
    "5 nil fast nil nil true 1",
    null .. " is not set"
  )
end
local words = tap.write(
  "words.lua",
  [[
local o = ea.options { { "delimiter", "string" }, { "target", "string" }, { "missing", "list" } }
print(o.delimiter, o.target, o.missing and table.concat(o.missing, "|"))]]
)
for content, read in pairs({
  ["delimiter: ~\ntarget: 'null'\nmissing: [null, ~]"] = "~\tnull\tnull|~\n",
  ["delimiter: null\ntarget: !!str ~\nmissing: NULL"] = "nil\t~\tNULL\n",
}) do
  local ran = tap.shell(("gpuea run %s --config %s"):format(words, tap.write("c.yaml", content)))
  tap.is(ran.out, read, "where null is text")
end
local piped = tap.shell("echo 'input: a.csv' | " .. run .. "--config /dev/stdin")
tap.has(piped.out, "\ta.csv\t", "a path in a pipe starts at the working folder")

local bomb = { "names: &a0 [x, x]" }
for i = 1, 60 do
  bomb[i + 1] = ("k%d: &a%d [*a%d, *a%d]"):format(i, i, i - 1, i - 1)
end
local marker = tap.folder .. "/written"

for _, case in ipairs({
  {
    "c.yaml",
    "rate: 0.5\nmax_size: four\n",
    'c.yaml:2: max_size: expected a whole number of at least 1, got "four"',
  },
  { "c.yaml", "\nmdoe: fast\n", 'c.yaml:2: unknown option "mdoe" (did you mean mode?)' },
  { "c.yaml", "rate: 0.5\nrate: 0.6\n", "c.yaml:2: rate is given twice" },
  { "c.yaml", "rate: ~\nrate: 0.6\n", "c.yaml:2: rate is given twice" },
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
  {
    "c.yaml",
    table.concat(bomb, "\n"),
    "c.yaml:2: k1: expected a plain value or a list of them, not an alias",
  },
  { "c.yaml", "rate:\n" .. ("- "):rep(50000), "c.yaml:2: nested too deeply" },
  { "c.yaml", ("%TAG !a! b\n"):rep(50000), "c.yaml:1: a config file has no tags" },
  { "c.yaml", ("#"):rep(2 ^ 20 + 1), "c.yaml: too large for a config file" },
  { "c.yaml", "rate: 1\nseed:3\nmode: fast\n", "c.yaml:2: expected a space after the colon" },
  { "c.yaml", "# mine\nrate = 1\n", 'c.yaml:2: expected "key: value", with a colon' },
  { "c.yaml", "```yaml\nrate: 1\n```\n", "c.yaml:1: a code fence is not YAML" },
  { "c.yaml", "rate: 1\nMode: fast\n", 'c.yaml:2: unknown option "Mode" (did you mean mode?)' },
  { "c.yaml", "rate: 1\ninput:\n", "c.yaml:2: input has no value" },
  { "c.yaml", "rate: 0,5\n", 'c.yaml:1: rate: expected a number from 0 to 1, got "0,5"' },
  { "c.yaml", "rate: 1\nmode: \1\n", "c.yaml:2: control characters are not allowed" },
  { "c.yaml", "rate: 1\n\0\0", "c.yaml:2: expected text, but found a NUL byte" },
  { "c.yaml", "rate: 1\n---\nseed: 2\n", "c.yaml:3: expected one document only" },
  { "c.yaml", "---\n---\nseed: 2\n", "c.yaml:2: expected lines of the form" },
  { "c.yaml", "config: other.yaml\n", "c.yaml:1: a config file cannot name another" },
  { "c.lua", "rate = 1\nmdoe = 'fast'", 'c.lua:2: unknown option "mdoe" (did you mean mode?)' },
  { "c.lua", "rate = 1\nmode = = 2", "c.lua:2: unexpected symbol" },
  { "c.lua", "return { 1 }", "c.lua:1: expected values by name" },
  { "c.lua", "return 1", "c.lua:1: expected it to return a table" },
  { "c.lua", ("io.open(%q, 'w')"):format(marker), 'c.lua:1: unknown name "io"' },
  { "c.lua", ("os.execute('touch %s')"):format(marker), 'c.lua:1: unknown name "os"' },
  { "c.lua", "require('ffi')", 'c.lua:1: unknown name "require"' },
  { "c.lua", "load('rate = 1')()", 'c.lua:1: unknown name "load"' },
  {
    "c.lua",
    string.dump(function() return {} end),
    "c.lua:1: expected text, but found a NUL byte",
  },
  { "c.lua", "\27LJ\2", "c.lua:1: attempt to load chunk with wrong mode" },
  { "c.lua", "\ninput = ('x'):rep(2 ^ 30)", "c.lua:2: text has no methods" },
  { "c.lua", "\nwhile true do end", "c.lua:2: the config file runs too long" },
  { "c.lua", "local function f() return f() end f()", "c.lua:1: the config file runs too long" },
  {
    "c.lua",
    "local s = 'x' while true do s = s .. s end",
    "c.lua:1: the config file takes too much memory",
  },
  {
    "c.lua",
    "local t while true do t = { t } end",
    "c.lua:1: the config file takes too much memory",
  },
  { "c.lua", "return " .. ("{"):rep(50000), "c.lua:1: chunk has too many syntax levels" },
  { "c.lua", ("-"):rep(2 ^ 17 + 1), "c.lua:1: too large for a Lua config file" },
}) do
  tap.fails(run .. "--config " .. tap.write(case[1], case[2]), 1, case[3])
end
tap.is(tap.read(marker), nil, "a Lua config file has written nothing")
tap.fails(run .. "--config none.yaml", 1, "none.yaml: No such file")
tap.fails(run .. "--device gpu --config " .. tap.write("c.yaml", "device: cpu"), 2, "--device: ")

local copy = "gpuea run "
  .. tap.write(
    "copy.lua",
    [[
local o = ea.options {
  words = { "from", "to" },
  defaults = function(given) return { size = given.from and #given.from, seed = 7 } end,
  { "from", "path" },
  { "to", "path" },
  { "size", "integer", default = 0 },
}
print(o.from, o.to, o.size, o.seed)
]]
  )
tap.is(tap.shell(copy .. " abc --seed 2 -").out, "abc\t-\t3\t2\n", "words, and flags beat defaults")
tap.is(tap.shell(copy).out, "nil\tnil\t0\t7\n", "words may be left out")
tap.has(tap.shell(copy .. " --help").out, "[FROM TO] [options]")
tap.fails(copy .. " a", 2, "without flags, give all of FROM TO and no more")
tap.fails(copy .. " a b --to c", 2, '--to is given both as a flag and as "b"')
tap.done()
