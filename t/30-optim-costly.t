#!/usr/bin/env t/run
-- Costly objectives: the surrogate, the trust region, the archive of points and its file.
local core = require("gpuea.core")
local ea = require("gpuea")
local tables = require("gpuea.base.tables")
local tap = require("tap")

local SEEDS = os.getenv("GPUEA_QUICK") and 1 or 3

local function file(name) return tap.folder .. "/" .. name end

-- Runs a search by ask and tell. It also returns the points, and the size of each batch.
local function search(f, options)
  local optimizer, asked, sizes = ea.optimizer(options), {}, {}
  for points in optimizer.ask, optimizer do
    optimizer:tell(tables.map(points, f))
    table.move(points, 1, #points, #asked + 1, asked)
    sizes[#sizes + 1] = #points
  end
  return optimizer:result(), asked, sizes
end

local function distinct(points)
  local function key(x)
    return table.concat(
      tables.map(
        tables.sorted_keys(x),
        function(name)
          return type(x[name]) == "number" and ("%a"):format(x[name]) or tostring(x[name])
        end
      )
    )
  end
  return #tables.sorted_keys(tables.positions(tables.map(points, key)))
end

local function box(dim, evaluations, more)
  return tables.copy({ dim = dim, lower = -5, upper = 5, evaluations = evaluations }, more)
end

local function valley(x)
  local sum, along = 0, 0
  for j = 1, #x do
    along = along + x[j] - j / 2
    sum = sum + 10 ^ (j - 1) * along ^ 2
  end
  return sum
end

local function rosenbrock(x) return 100 * (x[2] - x[1] ^ 2) ^ 2 + (1 - x[1]) ^ 2 end

-- The Gaussian process, against its definition.

local function process(points, values)
  local gp = core.gp(3, #points)
  core.gp_clear(gp, 2, 1.5)
  for _, x in ipairs(points) do
    core.gp_add(gp, x, 0)
  end
  core.gp_fit(gp, values)
  return gp
end

local sites = tap.list_of(21, function(k) return core.uniform(5, 0, k, 3) end)
local heights = tables.map(sites, function(x) return math.sin(3 * x[1]) + x[2] * x[3] end)
local gp = process(sites, heights)
tap.near(core.gp_predict(gp, sites[7]), heights[7], 1e-7, "the model passes through its points")
local at, slopes = core.gp_predict(gp, { 0.3, 0.4, 0.5 }, true)
local rise = core.gp_predict(gp, { 0.3, 0.4 + 1e-6, 0.5 }) - at
tap.near(slopes[2], rise / 1e-6, 1e-4, "its gradient is that of its values")
local left_out, site = core.gp_left_out(gp, 12), table.remove(sites, 12)
table.remove(heights, 12)
tap.near(
  left_out,
  core.gp_predict(process(sites, heights), site),
  1e-7,
  "leaving one out is as if it had never been there"
)
tap.raises("the surrogate is full", core.gp_add, gp, site, 0)

-- The methods.

for seed = 1, SEEDS do
  local plain = search(valley, box(5, 250, { algorithm = "cmaes", seed = seed })).best
  for _, algorithm in ipairs({ "surrogate", "auto" }) do
    local best = search(valley, box(5, 250, { algorithm = algorithm, seed = seed })).best
    tap.ok(best < 1e-6 and plain > 1, algorithm .. " solves what CMA-ES has hardly begun", best)
  end
  for _, algorithm in ipairs({ "auto", "bobyqa", "surrogate", "polish" }) do
    local function printed(x) return tonumber(("%g"):format(10 + rosenbrock(x))) end
    local best = search(printed, box(2, 300, { algorithm = algorithm, seed = seed })).best
    tap.ok(best < 10.01, algorithm .. " needs only six digits", best)
  end
end

for _, algorithm in ipairs({ "auto", "bobyqa", "surrogate" }) do
  local function holed(x)
    assert(x[3] == 2 and math.abs(x[1]) <= 5 and math.abs(x[2]) <= 5, "outside the box")
    return x[1] + x[2] < 0 and 0 / 0 or -(x[1] - 7) ^ 2 - (x[2] - x[1] + 2) ^ 2
  end
  local options = { lower = { -5, -5, 2 }, upper = { 5, 5, 2 }, algorithm = algorithm }
  local result = search(holed, tables.update(options, { evaluations = 200, maximize = true }))
  tap.near(result.best, -4, 1e-4, algorithm .. ": a maximum on a bound, beside failed points")
end

local _, first = search(rosenbrock, box(2, 30, { seed = 1 }))
local _, second = search(rosenbrock, box(2, 30, { seed = 2 }))
tap.is(select(2, search(rosenbrock, box(2, 30, { seed = 1 }))), first, "a seed repeats a search")
tap.ok(distinct(tables.joined({ first, second })) > 55, "and another seed has other points")
local function held(seed)
  return select(2, search(rosenbrock, box(2, 30, { seed = seed, inequalities = { rosenbrock } })))
end
tap.ok(distinct(tables.joined({ held(1), (held(2)) })) > 45, "also with constraints")
tap.is(search(function() return 1 end, box(3, 100)).best, 1, "a constant does no harm")
tap.near(search(valley, box(1, 40)).best, 0, 1e-8, "nor does a single variable")

local function ripples(x)
  return (x[1] - 1) ^ 2
    + (x[2] + 2) ^ 2
    + 20
    - 10 * math.cos(6 * x[1] - 6)
    - 10 * math.cos(6 * x[2] + 12)
end
tap.near(search(ripples, box(2, 150)).best, 0, 1e-6, "separable variables are searched one by one")
tap.raises(
  "bobyqa takes neither",
  ea.optimizer,
  box(2, 9, { algorithm = "bobyqa", integer = true })
)
tap.raises("at most 100 variables", ea.optimizer, box(101, 9, { algorithm = "surrogate" }))

-- No point twice.

local function bumpy(x) return math.sin(5 * x[1] + 2 * x[2] * x[3]) end
for _, algorithm in ipairs({ "auto", "de", "ga", "cmaes", "line" }) do
  local options = { lower = { 0, -1, 1 }, upper = { 2, 4, 4 }, integer = true, evaluations = 300 }
  local result, asked = search(bumpy, tables.update(options, { algorithm = algorithm }))
  local counts = { distinct(asked), result.evaluations, result.stopped }
  tap.is(
    counts,
    { #asked, algorithm == "auto" and 72 or #asked, "converged" },
    algorithm .. " asks for each whole point once"
  )
end

local named = {
  { name = "size", lower = 1, upper = 12, integer = true, scale = "log" },
  { name = "value", choices = { "=1+1", 'a,"b"', 2, true } },
}
local function by_name(x) return (x.size - 7) ^ 2 + (x.value == 'a,"b"' and 0 or 1) end
local result, asked =
  search(by_name, { variables = named, evaluations = 99, points = file("named.csv") })
tap.is(
  { #asked, distinct(asked), result.best },
  { 48, 48, 0 },
  "so it does with scales and choices"
)
local _, cheap = search(bumpy, box(3, 200, { integer = true, costly = false }))
tap.ok(distinct(cheap) < #cheap, "an objective that is not costly has no archive")

-- Workers.

for _, more in ipairs({ {}, { integer = { 1, 2 } }, { start = 1 } }) do
  local found, _, sizes = search(valley, box(4, 280, tables.copy(more, { workers = 7 })))
  local uneven = tables.filter(sizes, function(size) return size % 7 > 0 end)
  tap.ok(
    #uneven <= (more.integer and #sizes / 4 or 0) and found.best < 10,
    "batches fill the workers",
    table.concat(sizes, " ")
  )
end

local bounded = { workers = 7, instances = 1, inequalities = { function(x) return x[1] end } }
local sizes = select(3, search(valley, box(4, 300, tables.copy(bounded, { integer = true }))))
tap.ok(tables.positions(sizes)[14], "so does a population of the usual schedule")

do -- SQP gives the probes around a point to the workers that would wait for that point.
  local options = box(4, 500, { algorithm = "sqp", costly = true })
  options.inequalities = { function(x) return x[1] ^ 2 + x[2] ^ 2 + x[3] ^ 2 + x[4] ^ 2 - 4 end }
  local alone, _, singly = search(valley, options)
  local shared, points, together = search(valley, tables.copy(options, { workers = 9 }))
  tap.near(shared.best, alone.best, 1e-6, "with workers, sqp finds the same minimum")
  tap.ok(#together < 0.8 * #singly, "in fewer rounds", ("%d of %d"):format(#together, #singly))
  tap.is(distinct(points), #points, "and evaluates no probe twice")
end

-- Checkpoints.

for _, workers in ipairs({ 1, 3 }) do
  local options = box(3, 150, { workers = workers })
  local _, whole = search(valley, options)
  local pieces = {}
  options.checkpoint = file("saved" .. workers)
  for generations = 3, 60, 19 do
    pieces[#pieces + 1] =
      select(2, search(valley, tables.copy(options, { generations = generations })))
  end
  pieces[#pieces + 1] = select(2, search(valley, options))
  tap.is(tables.joined(pieces), whole, "a resumed search asks for the points of an unbroken one")
end

local calls, failing = {}, 27
local function fragile(x)
  if #calls == failing then error("the licence has expired") end
  calls[#calls + 1] = x
  return valley(x)
end
local fragile_run =
  box(3, 90, { objective = fragile, algorithm = "de", population = 10, points = file("cut.csv") })
tap.raises("the licence has expired", ea.minimize, fragile_run)
tap.is(
  select(2, tap.read(file("cut.csv")):gsub("\n", "")),
  1 + 27,
  "a batch that is cut short keeps its values"
)

-- The file of points.

local function rows_of(path)
  local rows = {}
  for line in tap.read(path):gmatch("\n([^\n]+)") do
    rows[#rows + 1] = tables.map(require("gpuea.base.text").matches(line, "[^,]+"), tonumber)
  end
  return rows
end

local function with_value(x) return { x[1], x[2], x[3], valley(x) } end
local both = { points = file("all.csv"), start_from = file("all.csv") }
local early, earlier = search(valley, box(3, 25, both))
tap.is(tap.read(file("all.csv")):match("[^\n]*"), "x1,x2,x3,value", "the file has a header")
tap.is(
  rows_of(file("all.csv")),
  tables.map(earlier, with_value),
  "and exactly the points and values"
)
local late, later = search(valley, box(3, 60, both))
local all = tables.joined({ earlier, later })
tap.is({ late.evaluations, distinct(all) }, { 60, 85 }, "a search from that file repeats none")
tap.is(rows_of(file("all.csv")), tables.map(all, with_value), "and adds its own")
tap.ok(late.best < early.best / 1000, "it goes on from where that one was", late.best)
for _, algorithm in ipairs({ "auto", "surrogate", "bobyqa", "cmaes", "de", "lshade", "polish" }) do
  local options = box(3, 60, { start_from = file("all.csv"), algorithm = algorithm })
  tap.ok(
    search(function() return 9 end, options).best == late.best,
    algorithm .. " keeps the file's best"
  )
end

tap.has(
  tap.read(file("named.csv")),
  "size,value,value_\n",
  "variables give their names to the columns"
)
tap.has(tap.read(file("named.csv")), ",'=1+1,", "a spreadsheet takes a choice as text")
result, asked = search(by_name, { variables = named, start_from = file("named.csv") })
tap.is(
  { #asked, result.x, result.stopped },
  { 0, { size = 7, value = 'a,"b"' }, "converged" },
  "a file that has every point leaves nothing to do"
)

local limited = { objective = "sphere", inequalities = { function(x) return 1 - x[1] end } }
result = ea.minimize(box(2, 300, tables.copy(limited, { points = file("limited.csv") })))
local rows = rows_of(file("limited.csv"))
tap.is({ #rows, rows[1] }, { result.evaluations, { 0, 0, 0, 1 } }, "constraints add the violation")
local again = ea.minimize(box(2, 1, tables.copy(limited, { start_from = file("limited.csv") })))
tap.is(again.x, result.x, "and the start is the best feasible point")
result =
  ea.minimize(box(2, 500, { objective = "sphere", algorithm = "pso", points = file("pso.csv") }))
tap.is(
  #rows_of(file("pso.csv")),
  result.evaluations,
  "a compiled objective's points are written too"
)

local function from(content) return box(2, 5, { start_from = tap.write("given.csv", content) }) end
result = search(rosenbrock, from("note,value,x2,x1\r\nfar,-9,7,0\r\n\r\nok,-1,2,3\r\nbad,nan,0,0"))
tap.is(
  { result.best, result.x },
  { -1, { 3, 2 } },
  "columns go by name, and points outside are left out"
)
tap.raises("given.csv:1: there is no column x2", ea.optimizer, from("x1,value\n1,2\n"))
tap.raises("given.csv:1: its points have more than 2", ea.optimizer, from("x1,x2,x3,value\n"))
tap.raises(
  'given.csv:2: x2: expected a number, got "two"',
  ea.optimizer,
  from("x1,x2,value\n1,two,3\n")
)
tap.raises("given.csv:3: expected 3 cells, got 2", ea.optimizer, from("x1,x2,value\n1,2,3\n1,2"))
tap.raises("absent.csv: No such file", ea.optimizer, box(2, 5, { start_from = file("absent.csv") }))
tap.raises(
  "start or start_from",
  ea.optimizer,
  box(3, 5, { start_from = file("all.csv"), start = 0 })
)
tap.raises("cannot write the points to no/p.csv", ea.optimizer, box(2, 5, { points = "no/p.csv" }))
local before = tap.read(file("all.csv"))
tap.raises("all.csv: points would be added", ea.optimizer, box(2, 5, { points = file("all.csv") }))
tap.is(tap.read(file("all.csv")), before, "another search's file is left as it is")

-- A program.

tap.write(
  "worker",
  'while read -r x y; do echo "$x $y" >>calls; echo "$x $y" | awk \'{ print 3 + ($1 - 1) ^ 2 + ($1 + $2) ^ 2 }\'; done'
)
local command =
  "cd $TEST_FOLDER; gpuea run minimize --command 'sh worker' --dim 2 --lower=-5 --upper 5 --workers 3 --evaluations 30 "
tap.shell(command .. "--points run.csv")
tap.has(
  tap.shell(command .. "--points run.csv --start-from run.csv").out,
  "best: 3\n",
  "the script takes both flags"
)
tap.is(
  { #rows_of(file("run.csv")), tap.shell("sort -u $TEST_FOLDER/calls | wc -l").out },
  { 60, "60\n" },
  "and its program sees no point twice"
)
tap.fails(command .. "--points worker", 2, "would overwrite")
tap.fails(command .. "--start-from run.csv --log run.csv", 2, "would overwrite")

tap.done()
