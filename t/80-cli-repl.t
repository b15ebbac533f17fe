#!/usr/bin/env t/run
-- The REPL on piped input: entries, locals, printing, help and `run -i`. Also what Tab offers.
local tap = require("tap")

local function repl(input, arguments)
  return tap.shell(("gpuea %s <%s"):format(arguments or "", tap.write("input", input)))
end

local function prints(input, out, name)
  tap.is(repl(input), { status = 0, out = out, err = "" }, name)
end

local function shows(input, ...)
  local result = repl(input)
  for _, part in ipairs({ ... }) do
    tap.has(result.out .. result.err, part, part)
  end
end

-- Entries.
prints(
  "1 + 1;\nx = {\n 1, a = 'b' }\nx\nx.a, nil",
  '2\n{ 1, a = "b" }\nb\tnil\n',
  "expressions and statements"
)
prints("1 +\n2\n\n-- nothing\n[[a\nb]]\n", "3\na\nb\n", "an unfinished expression goes on")
prints("exit = 7\nexit\nquit\n8\n", "7\n", "quit leaves, unless it is a variable")
local result = repl(
  "error('oops')\n)\nx = 'open\nerror(setmetatable({}, { __tostring = error }))\n5\nif x then\n"
)
tap.is({ result.status, result.out }, { 0, "5\n" }, "errors end nothing")
tap.ok(
  result.err:find("^stdin:1: oops\n.-near '%)'\n.-unfinished string.-no message\n.-'end' expected"),
  "each is told",
  result.err
)
local failing = tap.write("failing.lua", "return function()\n  ea.load(1)\nend")
shows(("dofile(%q)()"):format(failing), "  at " .. failing .. ":2")

-- Locals.
prints("local a, b, c = 1, 2\na, b, c, rawget(_G, 'a')", "1\t2\tnil\tnil\n", "several locals")
prints(
  "local function f(n)\nreturn n < 2 and 1 or n * f(n - 1)\nend\nf(5)",
  "120\n",
  "local function"
)
prints(
  "local n = 0\nfunction up() n = n + 1 end\nup()\nn = n + 10\nup()\nn",
  "12\n",
  "one variable for all entries"
)
prints(
  "local k = 1\nfunction old() return k end\nlocal k = k + 1\nold(), k",
  "1\t2\n",
  "declared again, it is a new one"
)
prints("local print = nil\nprint", "nil\n", "a nil local hides a global")
prints(
  "do local a = 1 end for b = 1, 2 do local c = b end\na, b, c",
  "nil\tnil\tnil\n",
  "inner locals do not last"
)
prints(
  "local s = 'local q end' --[[ local r ( ]] local t = s:sub(1, 1) .. [=[]]]=] or 1; local u = #t return u\nt, q, r",
  "3\nl]]\tnil\tnil\n",
  "strings and comments are not code"
)
tap.is(
  repl("local a = 1 error('x') local b = 2\na, b").out,
  "1\tnil\n",
  "an error keeps those before it"
)
prints(
  "local k = 1\nfunction sum() local s = 0 for _ = 1, 1000 do s = s + k end return s end\nsum()\nk = 2\nsum()",
  "1000\n2000\n",
  "the JIT sees a later assignment"
)
local many = {}
for i = 1, 300 do
  many[i] = ("local v%d = %d\n"):format(i, i)
end
prints(table.concat(many) .. "v1 + v300", "301\n", "more locals than a function may have")
prints(
  [[
local centre = { 1, -2 }
local function square(v) return v * v end
local function f(x, n)
  local sum = 0
  for i = 1, n do sum = sum + square(x[i] - centre[i]) end
  return sum
end
local box = { objective = f, dim = 2, lower = -5, upper = 5 }
ea.problem(box):source():find("EA_OBJECTIVE") ~= nil
box.device, box.target = "cpu", 1e-12
("%.3f %.3f"):format(unpack(ea.minimize(box).x))]],
  "true\n1.000 -2.000\n",
  "an objective that uses earlier locals compiles"
)

-- run -i.
local script = tap.write(
  "script.lua",
  "#!/usr/bin/env gpuea\nlocal options = ea.options { { 'n', 'integer' } }\nlocal count = 0\n"
    .. "function up() count = count + 1 end\nassert(options.n < 9, 'too many')\nlocal late = 1\nreturn\n"
)
tap.is(
  repl("up()\noptions.n, count, late", "run -i " .. script .. " --n 3").out,
  "3\t1\t1\n",
  "run -i"
)
result = repl("options.n, late", "run -i " .. script .. " --n 9")
tap.is(
  result,
  { status = 0, out = "9\tnil\n", err = script .. ":5: too many\n" },
  "run -i after an error"
)
tap.fails("gpuea run -i " .. script .. " --m 1", 2, "unknown option --m")
tap.fails("gpuea run -i", 2, "expected a script")
tap.is(
  repl("'open'", "run -i " .. script .. " --help").out:find("open"),
  nil,
  "--help opens no REPL"
)
tap.has(
  repl("ga", "run -i ga --device cpu --generations 3").out,
  "a GA of 500 individuals",
  "a bundled script's locals"
)

-- Every Lua file of the project is the same program once its locals are kept.
local refused = {}
for path in tap.shell("find lua scripts examples -name '*.lua'").out:gmatch("%S+") do
  refused[#refused + 1] =
    select(2, require("gpuea.cli.repl.scope").load(tap.read(path), "@" .. path))
end
tap.is(refused, {}, "the project's own files load with their locals kept")

-- Printing.
local LOANS = "local data = ea.load('examples/loans-train.csv')\n"
shows(
  LOANS .. "data",
  "1500 rows, 6 attributes",
  "  age  ",
  "numeric\n",
  "{family, owns, rents}",
  "the class: approve ("
)
prints(
  "{ class = 'yes', age = { min = 25, max = 40 }, job = { except = { 'a b' } } }\n{ { class = 'no', x = { 'p' } }, default = 'yes' }",
  'if 25 <= age <= 40 and job != "a b" then yes\nif x = p then no\nelse yes\n',
  "rules"
)
prints(
  "{ class = 'a', rows = 3 }\n{ class = 'a' }",
  '{ class = "a", rows = 3 }\n{ class = "a" }\n',
  "what only resembles a rule"
)
shows(
  LOANS
    .. "local rows = ea.upload(data, { device = 'cpu' })\nrows\nea.rule_population(rows)\n"
    .. "ea.model({ { class = 'decline', age = { max = 30 } }, default = 'approve' }, data)",
  "  left  approve (",
  "fittest of run 1  if ",
  "if age <= 30 then decline"
)
shows(
  "local p = ea.problem{ objective = 'sphere', dim = 20 }\np\nea.population(p, { device = 'cpu' })\n"
    .. "local ga = ea.ga(p, { device = 'cpu' })\nga:run(3)\nga\nga:free()\nga",
  "  lower  -5.12, ",
  "... 12 more",
  "none yet",
  "generations  3\n",
  "(this population has been freed)"
)
shows(
  "ea.array{ values = { { 1, 2.5 }, { 3, 4 } }, device = 'cpu' }",
  "2 x 2 fp64 on cpu\n  [1]  1, 2.5\n  [2]  3, 4\n"
)
shows(
  "ea.minimize{ objective = 'sphere', dim = 2, evaluations = 500, device = 'cpu' }",
  '{\n  algorithm = "auto",\n  best = '
)
prints(
  "t = { ['a b'] = function(x, ...) end } t.t = t\nt",
  '{ ["a b"] = function(x, ...), t = {...} }\n',
  "odd keys, cycles"
)

local function plotted(values)
  local form =
    "h = {} for i, v in ipairs({ %s }) do h[i] = { evaluations = 100 * i, best = v } end\n{ history = h, n = 1 }"
  return repl(form:format(values)).out
end
local function marks_in(out, label) return #out:match("\n *" .. label .. " |([^\n]*)"):gsub(" ", "") end
local out = plotted("8, 8, 2, 2, 2")
tap.ok(
  out:find("^{ n = 1 }\nbest\n +8 |%*") and out:find("100 +500 evaluations\n$"),
  "a plot, in place of the history",
  out
)
tap.is({ marks_in(out, "8"), marks_in(out, "2") }, { 30, 30 }, "it steps down half way")
out = plotted("1e4, 1, 1e-5, 0")
tap.ok(
  out:find("log scale") and out:find("\n +| +%*%*+\n") and marks_in(out, "0") > 0,
  "a wide range, down to 0",
  out
)
tap.ok(plotted("-3, -1"):find("%-1 | +%*\n.*%-3 |%*"), "a maximum's curve rises")
tap.is(marks_in(plotted("0 / 0, math.huge, 5"), "5"), 60, "one finite value")
tap.is(marks_in(plotted("1e308, -1e308"), "%-1e%+308"), 1, "the widest range")
prints(
  "{ history = {} }\n{ history = 'long' }",
  '{ history = {} }\n{ history = "long" }\n',
  "no plot of other histories"
)

-- Help.
tap.ok(
  repl("help").out:find("^Type Lua") and repl("help").out == repl("help()").out,
  "help, and help()"
)
shows("help(ea)", "ea.load  ", "Reads a data file.\n")
shows(
  "help(ea.ga)",
  "ea.ga(source: ea.Problem, options?: table) -> ea.Algorithm",
  "number, 0 to 1, default 0.7"
)
shows(
  LOANS .. "help(data)\nhelp(data.free)",
  "class_rows  ",
  "Methods:\n  column",
  "Data:free()\nFrees"
)
shows(
  "help(ea.pso(ea.problem{ objective = 'sphere', dim = 2 }, { device = 'cpu' }))",
  "ea.Algorithm\n",
  "  run  ",
  "  set_genes  "
)
shows(
  "help('ea.LoadOptions')\nhelp('rows:count')\nhelp('islands:best')\nhelp('breed')",
  "  like  ",
  "Rows:count(",
  "Population:best(",
  "generalize"
)
shows(
  "help(ea.minimize{ objective = 'sphere', dim = 2, evaluations = 500, device = 'cpu' })",
  "ea.Result\n"
)
shows(
  "help('minimise')\nhelp(nil)\nhelp(math.floor)",
  "did you mean minimize?",
  "no help for nil",
  "math.floor is described"
)
prints(
  "ea.own = { n = 1, twice = function(x) end }\nhelp(ea.own)",
  "  ea.own.n\n  ea.own.twice\n",
  "a table in ea"
)
local own = tap.write(
  "own.lua",
  "---Doubles.\n---@param x number any at all\nreturn function(x) return 2 * x end"
)
shows(("help(dofile(%q))"):format(own), "function(x: number)\nDoubles.\n  x  any at all")

-- Tab.
local function tab(typed) return { require("gpuea.cli.repl.complete").at_end(typed, 80) } end
assert(
  require("gpuea.cli.repl.scope").load(
    [[local nest = { { deep = { alpha = 1, alps = 2, ["al so"] = 3 } }, ["é"] = { ["été"] = 1, ["ère"] = 2 } }
    local trap = setmetatable({}, { __index = function() called = true end, __call = function() called = true end })
    local text, numbers = "", ea.array { rows = 1, device = "cpu" }]],
    "=test"
  )
)()
tap.is(
  {
    tab("x = setmet"),
    tab("f(nes"),
    tab("nest[1].deep.a"),
    tab("text:up"),
    tab("numbers:argmi"),
    tab("numbers.r"),
    tab("1 ..nes"),
  },
  { { "atable" }, { "t" }, { "lp" }, { "per" }, { "n" }, { "ows" }, { "t" } },
  "globals, locals, fields and methods"
)
tap.is(tab('nest[1]["deep"].alp'), { nil, "alpha  alps" }, "choices are listed")
tap.is(tab("nest.é."), { nil, "ère  été" }, "never half a character")
tap.is(
  { tab("trap.a.b"), tab("trap().nes"), tab("trap:x().e"), rawget(_G, "called") },
  { {}, {}, {} },
  "nothing is called"
)
tap.is(
  { tab("  "), tab("'nes"), tab("x -- nes") },
  { { "\t" }, { "\t" }, { "\t" } },
  "elsewhere it is a tab"
)
tap.done()
