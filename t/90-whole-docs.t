#!/usr/bin/env t/run
-- The links and examples in the README and the manual. docs/architecture.md says what the fences mean.
local tap = require("tap")

-- The examples call the binary as `gpuea` or `build/gpuea`. They must not build or install it.
local ENTER = 'cd "$TEST_FOLDER/page" && PATH="$PWD/build:$PATH" && '
local FRESH_FOLDER = [[
rm -rf "$TEST_FOLDER/page" && mkdir -p "$TEST_FOLDER/page/build" && cp -r examples "$TEST_FOLDER/page" &&
cd "$TEST_FOLDER/page/build" && ln -s "$GPUEA" gpuea && ln -s /bin/true make && ln -s /bin/true sudo]]
local RUNNERS = { sh = "sh -e", lua = "gpuea run" }

local function blocks_of(markdown)
  local blocks, open, number = {}, nil, 0
  for line in markdown:gmatch("([^\n]*)\n") do
    number = number + 1
    local indent, language, mark = line:match("^(%s*)```(%S*)%s*(.*)")
    if open and indent then
      blocks[#blocks + 1], open = open, nil
    elseif indent then
      open = { line = number, indent = #indent, language = language, mark = mark, text = "" }
    elseif open then
      open.text = open.text .. line:sub(open.indent + 1) .. "\n"
    end
  end
  return blocks
end

local function first_missing(lines, printed)
  local at, all = 1, "\n" .. printed:gsub(" +\n", "\n")
  for line in lines:gsub(" +\n", "\n"):gmatch("[^\n]+") do
    at = select(2, all:find("\n" .. line .. "\n", at, true))
    if not at then return line end
  end
end

-- A page's Python blocks run in one process, so each can go on from those before it.
local function start_python()
  local answers_path = tap.folder .. "/page/build/answers"
  assert(tap.shell(("mkfifo '%s'"):format(answers_path)).status == 0)
  local command =
    'lib=$PWD/t/lib; %sexec timeout 600 "$lib/python" "$lib/run_blocks.py" 3>build/answers'
  local requests, answers = assert(io.popen(command:format(ENTER), "w")), io.open(answers_path)
  local python = {}
  function python.run(script)
    requests:write(script, "\n")
    requests:flush()
    local answer = answers:read("*l") or "1"
    return {
      status = tonumber(answer) or 1,
      lacks = answer:match("^lacks (.+)"),
      out = tap.read(script .. ".out") or "",
      err = tap.read(script .. ".err") or "Python did not start",
    }
  end
  function python.close()
    requests:close()
    answers:close()
  end
  return python
end

-- Gives the line of each block that was tried, and what was wrong with it. If it stopped at a block
-- that imports a package which is not installed, it also gives that package's name.
local function try_page(markdown)
  local verdicts, printed, python, lacking = {}, "", nil, nil
  local function run(block)
    local name = ("page/build/line%d.%s"):format(block.line, block.language)
    local script, runner = tap.write(name, block.text), RUNNERS[block.language]
    if runner then return tap.shell(("%stimeout 120 %s '%s'"):format(ENTER, runner, script)) end
    python = python or start_python()
    return python.run(script)
  end

  assert(tap.shell(FRESH_FOLDER).status == 0)
  for _, block in ipairs(blocks_of(markdown)) do
    local name = block.mark:match("^file=([%w_.-]+)$")
    if name then
      tap.write("page/" .. name, block.text)
    elseif block.mark == "output" then
      local missing = first_missing(block.text, printed)
      verdicts[#verdicts + 1] =
        { block.line, missing and ("no line %q in:\n%s"):format(missing, printed) }
    elseif block.mark == "" and (RUNNERS[block.language] or block.language == "python") then
      local ran = run(block)
      printed, lacking = ran.err .. ran.out, ran.lacks
      if lacking then break end
      verdicts[#verdicts + 1] =
        { block.line, ran.status ~= 0 and ("status %d: %s"):format(ran.status, ran.err) or nil }
      if block.language == "python" and ran.status ~= 0 then break end -- the process has ended
    elseif block.mark ~= "" and block.mark ~= "no-run" then
      verdicts[#verdicts + 1] = { block.line, "an unknown mark: " .. block.mark }
    end
  end
  if python then python.close() end
  return verdicts, lacking
end

local faults = {}
for k, verdict in
  ipairs(try_page([[
```sh
false
true
```
```lua no-run
error()
```
```lua file=two.lua
print(1) print(2)
```
- In a list:
  ```sh
  gpuea run two.lua
  ```
```text output
2
```
```text output
2
1
```
```lua
error()
```
```sh norun
```
```python
answer = 42
```
```python
print(answer)
```
```text output
42
```
```python
assert answer == 43
```
]]))
do
  faults[k] = verdict[2] ~= nil
end
tap.is(
  faults,
  { true, false, false, true, true, true, false, false, false, true },
  "this test finds the faults of a bad page"
)
tap.is({ try_page("```python\nimport absent.part\n```\n") }, { {}, "absent" }, "and what it lacks")

local function prose_of(markdown) return (markdown:gsub("```.-```", "")) end

-- As GitHub makes them: a heading that comes again gets -1, then -2.
local function anchors_of(markdown)
  local anchors, seen = {}, {}
  for heading in ("\n" .. prose_of(markdown)):gmatch("\n#+ ([^\n]+)") do
    local anchor = heading:lower():gsub("[^%w _-]", ""):gsub(" ", "-")
    anchors[seen[anchor] and anchor .. "-" .. seen[anchor] or anchor] = true
    seen[anchor] = (seen[anchor] or 0) + 1
  end
  return anchors
end

local function broken_links(path)
  local broken, folder = {}, path:match("^.*/") or ""
  for link in prose_of(tap.read(path)):gsub("`[^`]*`", ""):gmatch("%]%(([^)]*)%)") do
    local name, anchor = link:match("^([^#]*)#?(.*)")
    local target = name == "" and path or folder .. name
    local file = io.open(target)
    local found = file and file:close() and (anchor == "" or anchors_of(tap.read(target))[anchor])
    if not (found or link:find("^https?:")) then broken[#broken + 1] = link end
  end
  return broken
end

local LINKS = "# `ea.A` b\n[1](#eaa-b) [2](#b) [3](gone.md) [4](links.md#eaa-b) `f[5](x)`\n"
tap.is(broken_links(tap.write("links.md", LINKS)), { "#b", "gone.md" }, "and its broken links")

local readme = tap.read("README.md")
tap.is(broken_links("README.md"), {}, "the links of README.md")
for path in tap.shell("ls docs/*.md").out:gmatch("[^\n]+") do
  tap.is(broken_links(path), {}, "the links of " .. path)
  tap.has(readme, "](" .. path .. ") |", "the README's table has " .. path)
end

local pages = os.getenv("GPUEA_PAGES")
  or os.getenv("GPUEA_QUICK") and "README.md docs/files.md docs/original.md"
  or "README.md docs/*.md"
for path in tap.shell("ls " .. pages).out:gmatch("[^\n]+") do
  local verdicts, lacking = try_page(tap.read(path))
  for _, verdict in ipairs(verdicts) do
    tap.ok(not verdict[2], ("%s:%d"):format(path, verdict[1]), verdict[2])
  end
  if lacking then
    local reason = ("the rest of %s needs the Python package %s"):format(path, lacking)
    assert(not os.getenv("GPUEA_REQUIRE_PYTHON"), reason)
    tap.skip(reason)
  end
end
tap.done()
