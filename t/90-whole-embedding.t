#!/usr/bin/env t/run
-- The shared library, through the C program t/specimen/host.c. The binary gives the expected results.
local tap = require("tap")

local build = (os.getenv("SANITIZE_BINARY") or os.getenv("GPUEA") or ""):match("^(.*)/")
local library = build .. "/libgpuea.so"

local exported = tap.shell(("nm -D --defined-only -j '%s' | sort"):format(library)).out
local declared = tap.shell(
  [[grep '^[a-z]' src/api/gpuea.h | grep -v typedef | grep -o 'gpuea_[a-z_]*(' | tr -d '(' | sort]]
).out
tap.is(exported, declared, "the library exports the functions of its header, and no more")
local imported = tap.shell(("nm -D --undefined-only -j '%s' | sed 's/@.*//'"):format(library)).out
local forbidden = {}
for name in
  ([[exit _exit on_exit atexit signal alarm raise setenv putenv unsetenv umask chdir setlocale
  stdout stderr printf puts perror el_init]]):gmatch("%S+")
do
  forbidden[name] = ("\n" .. imported):find("\n" .. name .. "\n")
end
tap.is(forbidden, {}, "it calls nothing that belongs to the process")
tap.has(imported, "lua_pcall", "though it does import")

-- A program that was built with STATIC=1 may have been copied to a machine without its libraries.
if tap.shell(("ldd '%s'"):format(library)).out:find("not found") then
  tap.skip("this machine lacks the libraries that libgpuea needs")
  return tap.done()
end

local flags = imported:find("__asan_init") and "-fsanitize=address,undefined" or ""

local function compile(source, program)
  local form = "cc -D_GNU_SOURCE -Wall -Wextra -Werror %s -Isrc/api %s -o $TEST_FOLDER/%s -pthread "
    .. "-Wl,--no-as-needed -lm -ldl -L'%s' -Wl,-rpath,'%s' -lgpuea"
  local built = tap.shell(form:format(flags, source, program, build, build))
  assert(built.status == 0, built.err)
end
compile("t/specimen/host.c", "host")

-- Each starts by choosing the device. The first learns rules.
local LEARN = [[
local model = ea.learn { train = "bundled:examples/loans-train.csv", preset = "classic", population = 40,
  generations = 4, max_rules = 3, seed = 3, device = device, threads = 2 }
ea.result({ model = tostring(model), code = model:export("lua") }, "")]]

-- The second minimises, and counts the squares that the interpreter rounds differently from a product.
local MINIMIZE = [[
local found = ea.minimize { objective = function(x) return (x[1] - 1) ^ 2 + math.abs(x[2]) ^ x[3] end,
  lower = { -3, -3, 2 }, upper = { 3, 3, 3 }, algorithm = "de", generations = 10, seed = 2, device = device }
local function odd_squares()
  local odd = 0
  for i = 1, 20000 do
    local x = math.sqrt(i) + 0.1
    if x ^ 2 ~= x * x or math.pow(x, 2) ~= x * x then odd = odd + 1 end
  end
  return odd
end
jit.off(odd_squares)
ea.result({ x = found.x, odd_squares = odd_squares(), cube = 1.1 ^ tonumber("3") }, "")]]

local function try_host(device)
  local prefix = ("local device = assert(ea.device(%q, { threads = 2 }))\n"):format(device)
  local chunks = {
    first = tap.write("first.lua", prefix .. LEARN),
    second = tap.write("second.lua", prefix .. MINIMIZE),
  }
  local ran = tap.shell(
    'cd "$TEST_FOLDER" && rm -f saved && timeout 300 ./host report "$(cat first.lua)" "$(cat second.lua)"'
  )
  tap.is(
    ran,
    { status = 0, out = "", err = "" },
    device .. ": the host runs, and nothing is printed"
  )
  local seen, compared = {}, 0
  for name, value in tap.read(tap.folder .. "/report"):gmatch("([^\t\n]+)\t([^\n]*)") do
    seen[name] = value
  end
  for which, path in pairs(chunks) do
    local alone = tap.shell("gpuea run " .. path .. " --json").out:gsub("\n$", "")
    for name, value in pairs(seen) do
      if name:find("^" .. which .. ",") then
        compared = compared + 1
        tap.is(value, "ok|" .. alone .. "|", device .. ": " .. name)
      end
    end
  end
  tap.is(compared, 8, device .. ": all runs were compared with the binary's")
  tap.is(seen["failures among cancellations"], "0", device .. ": a cancellation is never a failure")
  tap.is(
    seen["changes that remain"],
    "0",
    device .. ": the host's handlers, environment and pow stay"
  )
  if device == "cpu" then -- NVRTC sets handlers for a moment, and so does the emulator
    tap.is(seen["changes during runs"], "0", device .. ": also while chunks run")
  end
  return seen
end

local seen = try_host("cpu")
tap.has(seen["second, at once"], '"odd_squares": 0', "x ^ 2 is a product in the interpreter too")
for _, case in ipairs({
  { "globals", 'ok|{"mine": 0}|' },
  { "options", "ok|[7, 1]|" },
  { "syntax error", "failed|test:1: unexpected symbol near '='" },
  { "error", "failed|test:1: wrong" },
  { "error with no text", "failed|an error with no message" },
  { "usage error", "failed|no such flag" },
  { "messages", 'ok|5%|note|text|{"a": 1}|' },
  { "no callbacks", "ok|" },
  { "nested", "ok|this context is already running a chunk|" },
  {
    "options by name",
    '{"bounds": [-1e999, 0.1, null], "inner": ["first"], "names": ["a", true]}',
  },
  { "two values as JSON", "1|1|seed: expected one JSON value" },
  { "no name", "1|1|an option needs a name" },
  { "wrong field", "1|2|names: expected a number, got a table" },
  { "right field", "0|0|" },
  { "after its context", "1" },
  { "failed search", "1|0|7.25|error" },
  { "front", "(0 9)(1 8)(2 5)(3 0)" },
  { "told front", "(0 9)(1 8)(2 5)(3 0)" },
  { "order", "4 3 2 1" },
  { "cancelled", "cancelled|going|interrupted" },
  { "cancelled with a checkpoint", "cancelled|going|interrupted" },
  { "interruptible", "cancelled|going|false|interrupted" },
  { "cancelled by a callback", "cancelled|interrupted" },
  { "cancelled learning", "cancelled|interrupted" },
}) do
  tap.is(seen[case[1]], case[2], case[1])
end
tap.is(
  tap.shell("stat -c %a $TEST_FOLDER/saved").out,
  "640\n",
  "the cancelled search was saved, under the host's umask"
)
local function clock(name) return tonumber(seen[name]:match("%[(.*)%]")) end
tap.ok(clock("older clock") - clock("younger clock") > 0.1, "each context has its own clock")

local page = tap.read("docs/embedding.md")
compile(tap.write("example.c", page:match("```c[^\n]*\n(.-)```")), "example")
tap.is(
  tap.shell("$TEST_FOLDER/example").out,
  page:match("```text\n(.-)```"),
  "the manual's example"
)

local function try_installed_copy()
  local commands = {
    'export STATIC=$(ls "${GPUEA%%/*}/gpuea-libs" 2>/dev/null | head -n 1)', -- as it was built
    "env -u MAKEFLAGS make -s -o all -o '%s/gpuea' install BUILD='%s' PREFIX=$TEST_FOLDER/prefix",
    "export PKG_CONFIG_PATH=$TEST_FOLDER/prefix/lib/pkgconfig LD_LIBRARY_PATH=$TEST_FOLDER/prefix/lib",
    "cc -Wall -Wextra -Werror %s examples/embed.c -o $TEST_FOLDER/embed $(pkg-config --cflags --libs gpuea)",
    "$TEST_FOLDER/embed",
  }
  local ran = tap.shell(table.concat(commands, " && "):format(build, build, flags))
  tap.is({ ran.status, ran.err }, { 0, "" }, "examples/embed.c runs against an installed copy")
  tap.has(ran.out, "5 kg to the city: bicycle\n35 kg to the city: van\n5 kg to the islands: van\n")
  for _, way in ipairs({ "by a callback", "by ask and tell" }) do
    tap.has(ran.out, way .. ": the minimum is at 1.00, 1.00")
  end
end
if tap.shell("command -v make && command -v pkg-config").status == 0 then
  try_installed_copy()
else
  tap.skip("this machine lacks make or pkg-config")
end

if tap.card() then try_host("cuda") end
tap.done()
