#!/usr/bin/env t/run
-- The REPL on a real terminal: editing, history, completion and Ctrl-C.
local tap = require("tap")
local terminal = require("terminal")

if tap.shell("tmux -V").status ~= 0 then tap.skip_all("no tmux") end

local function enter(line)
  terminal.type(line)
  terminal.press("Enter")
end

local function sees(pattern, name) tap.ok(terminal.await(pattern), name) end

-- So that no pattern can match what an earlier step left.
local function clear()
  terminal.press("C-l")
  terminal.await("^>$")
end

local function answers(line, pattern, name)
  clear()
  enter(line)
  sees("\n" .. pattern .. "\n>$", name)
end

local function start(command)
  enter("clear; " .. (command or '"$GPUEA"'))
  terminal.await("Ctrl%-D leaves.\n>$")
end

local function leave()
  terminal.press("C-d")
  terminal.await("%$$")
  enter("clear; echo ended $?")
  terminal.await("^ended 0\n%$$")
end

local function editing()
  start()
  terminal.type("1 + 2")
  terminal.press("Home 4 End 0 Left Left Left Left DC '*' Enter")
  sees("41 %* 20\n820\n>$", "Home, End, arrows and Delete")
  answers('#"é→" .. "é→"', "5é→", "text beyond ASCII")

  clear()
  enter("local function twice(x)")
  terminal.await("\n>>$")
  enter("\treturn 2 * x -- a tab indents")
  enter("end")
  enter("twice(21)")
  sees("\n42\n>$", "an entry of several lines")
  enter("twice = print")
  clear()
  terminal.press("Up Up Up Enter Up Up Up Enter")
  sees("return 2 %* x.*\n42\n>$", "it comes back whole")

  terminal.press("C-z")
  terminal.await("Stopped.*%$$")
  enter("clear; fg")
  terminal.await("^[^\n]*GPUEA[^\n]*\n>$")
  terminal.press("Up Enter")
  sees("twice%(21%)\n42\n>$", "editing goes on after Ctrl-Z")
  leave()
end

local function history()
  start()
  terminal.press("C-r")
  terminal.type("function twice")
  terminal.await("a tab indents")
  terminal.press("C-e Enter")
  enter("twice(4)")
  sees("\n8\n>$", "Ctrl-R finds an entry of an earlier run")
  leave()
  tap.has(
    tap.read(tap.folder .. "/state/gpuea/history"),
    "41 * 20\n",
    "history is in the state folder"
  )

  start(('LC_ALL=C XDG_STATE_HOME=%s/below "$GPUEA"'):format(tap.write("a-file", "")))
  enter('#"é"')
  terminal.await("\n2\n>$")
  terminal.press("Up Enter")
  sees(
    'leaves.\n> #"é"\n2\n> #"é"\n2\n>$',
    "no complaint of a state folder that cannot be made, or of the C locale"
  )
  leave()
end

local function completion()
  start()
  terminal.type('local loans = ea.loa\t("examples/loans-train.csv")\rloan\t.class_r\t.appr\t\r')
  sees("> loans.class_rows.approve\n%d+\n>$", "Tab completes locals and fields")
  clear()
  terminal.type("ea.m\t")
  sees("maximize +minimize +model\n> ea.m$", "Tab lists the choices")
  terminal.press("C-u")
  terminal.type("loans:fr\t")
  sees("> loans:free$", "Tab completes methods")
  terminal.press("C-u")
  leave()
end

local function interrupts(code, name)
  clear()
  enter(code)
  terminal.await("\nrunning$")
  terminal.press("C-c")
  terminal.await("interrupted\n>$")
  answers("kept + 1", "8", "Ctrl-C stops " .. name)
end

local function interrupting()
  start()
  enter("local kept = 7")
  for _, typed in ipairs({ "kept = 0 -- dropped", "do kept = 0\r-- dropped" }) do
    clear()
    terminal.type(typed)
    terminal.await("dropped$")
    terminal.press("C-c")
    terminal.await("interrupted\n>$")
    answers("kept", "7", "Ctrl-C drops what is being typed")
  end

  -- This says "running" only once a loop has been compiled.
  enter(
    "local function on_trace(what) if what == 'stop' then jit.attach(on_trace) print('running') end end"
  )
  local watched = "jit.flush() jit.attach(on_trace, 'trace') "
  local file =
    tap.write("spin.lua", "return function() local s = 0 for i = 1, 1e15 do s = s + i % 3 end end")
  enter(("local spin = dofile(%q)"):format(file))
  for _ = 1, 2 do
    interrupts("do " .. watched .. "while true do end end", "a compiled empty loop")
    interrupts("do " .. watched .. "spin() end", "a compiled loop from a file")
  end
  interrupts(watched .. "coroutine.wrap(spin)()", "a loop in a coroutine")
  enter("local ga = ea.ga(ea.problem{ objective = 'rastrigin', dim = 50 }, { device = 'cpu' })")
  interrupts("print('running') ga:run(4e9)", "a long primitive")
  answers("ga:run(1) print(ga:best() > 0)", "true", "whose object still works")
  local search = "ea.minimize{ objective = 'rastrigin', dim = 50, algorithm = 'ga', evaluations = 1e15, device = 'cpu', "
    .. "checkpoint = %q, callback = function() said = said or print('running') or true end }"
  interrupts(search:format(tap.folder .. "/search"), "a search with a checkpoint")

  clear()
  enter(watched .. "while true do pcall(spin) print('caught') end")
  terminal.await("\nrunning$")
  terminal.press("C-c")
  terminal.await("caught$")
  terminal.press("C-c")
  sees("interrupted\n>$", "a second Ctrl-C gets past pcall")
  leave()

  local script = tap.write(
    "long.lua",
    "local steps = 0\nprint('running')\nwhile true do steps = steps + 1 end\n"
  )
  enter('clear; "$GPUEA" run -i ' .. script)
  terminal.await("running$")
  terminal.press("C-c")
  terminal.await("interrupted\n.*\n>$")
  answers("type(steps)", "number", "run -i stays open after Ctrl-C")
  leave()
end

terminal.session(function()
  editing()
  history()
  completion()
  interrupting()
end)
tap.done()
