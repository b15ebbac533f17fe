-- TAP output, temporary files and child processes for the tests.
io.stdout:setvbuf("line") -- so that a test that is cut short shows how far it came

local tap = {}

local count, failures = 0, 0

tap.folder = assert(os.getenv("TEST_FOLDER"), "run tests with prove, or as t/NAME.t")
tap.shared = os.getenv("GPUEA_SHARED") or "../shared"
tap.emulated = os.getenv("CUDA_ON_CPU") ~= nil
tap.sanitized = os.getenv("SANITIZE_TOOL") ~= nil -- by t/sanitize

function tap.dump(value)
  if type(value) == "number" then return ("%.17g"):format(value) end
  if type(value) ~= "table" then
    return type(value) == "string" and ("%q"):format(value) or tostring(value)
  end
  local parts = {}
  for key, item in pairs(value) do
    parts[#parts + 1] = tostring(key) .. "=" .. tap.dump(item)
  end
  table.sort(parts)
  return "{" .. table.concat(parts, ",") .. "}"
end

function tap.ok(passed, name, detail)
  count = count + 1
  print(("%s %d - %s"):format(passed and "ok" or "not ok", count, (name:gsub("[#\n]", " "))))
  if not passed then
    failures = failures + 1
    io.stderr:write(
      "# failed: ",
      name,
      "\n# ",
      (tostring(detail or ""):sub(1, 1500):gsub("\n", "\n# ")),
      "\n"
    )
  end
  return passed
end

function tap.is(got, want, name)
  got, want = tap.dump(got), tap.dump(want)
  local at = 1
  while got ~= want and got:byte(at) == want:byte(at) do
    at = at + 1
  end
  local from = math.max(1, at - 150)
  return tap.ok(
    got == want,
    name,
    "got  " .. got:sub(from, at + 150) .. "\nwant " .. want:sub(from, at + 150)
  )
end

function tap.near(got, want, tolerance, name)
  return tap.ok(
    math.abs(got - want) <= tolerance,
    name,
    ("got %.17g, want %.17g"):format(got, want)
  )
end

function tap.has(text, part, name)
  return tap.ok(tostring(text):find(part, 1, true) ~= nil, name or part, text)
end

function tap.raises(part, work, ...)
  local ok, problem = pcall(work, ...)
  return tap.has(ok and "no error" or problem, part, "raises: " .. part)
end

function tap.forbid_notices()
  require("gpuea.base.output").notice = function(message) error("a notice: " .. message, 0) end
end

function tap.skip(reason)
  count = count + 1
  print(("ok %d # SKIP %s"):format(count, reason))
end

function tap.skip_all(reason)
  print("1..0 # SKIP " .. reason)
  os.exit(0, true)
end

function tap.done()
  print("1.." .. count)
  if failures > 0 then error(failures .. " failed", 0) end
end

function tap.write(name, content)
  local path = tap.folder .. "/" .. name
  local file = assert(io.open(path, "wb"))
  file:write(content)
  file:close()
  return path
end

function tap.read(path)
  local file = io.open(path, "rb")
  if not file then return nil end
  local content = file:read("*a")
  file:close()
  return content
end

-- Runs a shell command in which `gpuea` is the binary under test.
function tap.shell(command)
  local wrapped =
    'gpuea() { "$GPUEA" "$@"; }; (%s\n) </dev/null 2>"$TEST_FOLDER/stderr"; echo "status $?"'
  local process = assert(io.popen(wrapped:format(command)))
  local out, status = process:read("*a"):match("^(.*)status (%d+)\n$")
  process:close()
  return { status = tonumber(status), out = out, err = tap.read(tap.folder .. "/stderr") }
end

function tap.fails(command, status, part)
  local result = tap.shell(command)
  local passed = result.status == status and result.err:find(part, 1, true) and result.out == ""
  return tap.ok(passed, ("status %d: %s"):format(status, part), tap.dump(result))
end

local card
function tap.card()
  if card == nil then
    local found, problem = require("gpuea").device("cuda")
    card = found or false
    if not found and os.getenv("GPUEA_REQUIRE_CUDA") then error(problem, 0) end
    if not found then tap.skip(problem) end
  end
  return card or nil
end

-- The CPU with each instruction set that it has, on different numbers of threads, and the card.
function tap.devices()
  local devices = {}
  for threads, simd in ipairs({ "portable", "avx2", "avx512" }) do
    devices[#devices + 1] = require("gpuea").device("cpu", { simd = simd, threads = threads })
  end
  devices[#devices + 1] = tap.card()
  return devices
end

function tap.label(device) return device.name == "cpu" and device.simd or "cuda" end

-- The list of item(1) to item(length).
function tap.list_of(length, item)
  local list = {}
  for i = 1, length do
    list[i] = item(i)
  end
  return list
end

return tap
