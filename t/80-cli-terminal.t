#!/usr/bin/env t/run
-- What happens only on a terminal: the progress line.
local tap = require("tap")

if not tap.shell("script --version").out:find("util-linux", 1, true) then
  tap.skip_all("no `script` from util-linux")
end

-- The limits on time and output make an endless loop a failure.
local function on_terminal(arguments)
  local form = [[timeout 60 script -qc '"$GPUEA" %s; echo "ended $?"' /dev/null | head -c 99999]]
  return tap.shell(form:format(arguments)).out
end

for _, write in ipairs({ "print", "io.write", "io.stdout:write", "io.stderr:write" }) do
  local script = tap.write("progress.lua", ("ea.progress('busy') %s('said')"):format(write))
  tap.has(on_terminal("run " .. script), "busy\27[K\r\27[Ksaid", write .. " clears the progress")
end

-- Each generation takes longer than the progress line waits between drawings.
local slow = [[
  local progress = ea.progress
  function ea.progress(...)
    os.execute("sleep 0.11")
    progress(...)
  end
  return ea.learner(require("biohel"))
]]
local options = " --preset classic --device cpu --max-rules 1 --generations 3"
tap.has(on_terminal("run " .. tap.write("slow.lua", slow) .. options), "generation 3,")
tap.done()
