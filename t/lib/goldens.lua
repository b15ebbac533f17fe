-- Runs whose output is on record in t/stored/goldens.txt, so that a change of behaviour shows.
local tap = require("tap")

local goldens = {}

goldens.PATH = "t/stored/goldens.txt"

-- Each instruction set rounds real values in its own way.
if not require("gpuea").device("cpu", { simd = "avx2" }) then
  tap.skip_all("the results on record are those of AVX2")
end

local FILES = {
  ["valley.lua"] = [[
return function(x, n)
  local sum = 0
  for i = 1, n - 1 do sum = sum + 10 * (x[i + 1] - x[i] * x[i]) ^ 2 + math.abs(1 - x[i]) end
  return sum
end]],
  ["disc.lua"] = "return { inequalities = { function(x) return x[1] ^ 2 + x[2] ^ 2 - 1 end },"
    .. " equalities = { function(x) return x[3] - x[4] - 0.5 end } }",
  ["original.conf"] = "pop size 40\niterations 8\nrepetitions of rule learning 2\ndefault class major\n"
    .. "coverage breakpoint 0.05\nwindowing ilas 2\nrandom seed 3\n",
  ["tell.lua"] = [[
local f = dofile("valley.lua")
for _, algorithm in ipairs({ "auto", "cmaes", "de", "lshade", "ga", "islands", "pso", "line" }) do
  local o, asked = ea.optimizer({ dim = 3, lower = -2, upper = 2, algorithm = algorithm }), 0
  for _ = 1, 12 do
    local points, values = o:ask(), {}
    if not points then break end
    for i, x in ipairs(points) do values[i] = f(x, 3) end
    asked = asked + #points
    o:tell(values)
  end
  local r = o:result()
  print(algorithm, asked, r.evaluations, ("%.17g %.17g"):format(r.best, r.x[1]))
end]],
  ["fronts.lua"] = [[
local function spheres(x)
  local rest = (x[3] - 0.5) ^ 2 + x[4] ^ 2
  return x[1] ^ 2 + x[2] ^ 2 + rest, (x[1] - 1) ^ 2 + x[2] ^ 2 + rest, x[1] ^ 2 + (x[2] - 1) ^ 2 + rest
end
local function two(x) local a, b = spheres(x) return a, b end
for _, algorithm in ipairs({ "auto", "nsga2", "nsga3", "rvea" }) do
  for _, o in ipairs({ { objective = spheres, objectives = 3 },
    { objective = two, objectives = 2, islands = 2, integer = { 4 }, inequalities = dofile("disc.lua").inequalities } }) do
    o.algorithm, o.dim, o.lower, o.upper, o.evaluations, o.front_size = algorithm, 4, -2, 2, 1500, 21
    local r = ea.minimize(o)
    print(algorithm, r.generations, #r.front, ("%.17g %.17g"):format(r.hypervolume, r.x[1]))
  end
end]],
  ["discrete.lua"] = [[
local function tour(p, n)
  local sum = 0
  for k = 1, n do sum = sum + (p[k] * p[k % n + 1] * 37 + (p[k] + p[k % n + 1]) * 11) % 53 end
  return sum
end
local function in_luajit(x, n) return tonumber(tostring(tour(x, n))) end
local function two(p, n) return in_luajit(p, n), p[1] * p[2] + p[n] end
for _, o in ipairs({ { permutation = 30, objective = tour, evaluations = 2e5 },
  { permutation = 30, objective = in_luajit }, { permutation = 30, objective = two, objectives = 2 },
  { binary = true, dim = 50, objective = in_luajit, maximize = true },
  { integer = true, dim = 30, lower = 1, upper = 9, objective = in_luajit } }) do
  o.evaluations, o.costly = o.evaluations or 3000, false
  local r = ea.minimize(o)
  print(r.best or r.hypervolume, r.generations, table.concat(r.x, " "))
end]],
  ["library.lua"] = [[
local f = dofile("valley.lua")
local function show(name, r) print(name, r.evaluations, r.stopped, ("%.17g %.17g"):format(r.best, r.x[1])) end
local function in_luajit(x, n) return tonumber(("%.17g"):format(f(x, n))) end
for _, algorithm in ipairs({ "auto", "de", "pso" }) do
  show(algorithm, ea.minimize({ objective = in_luajit, dim = 3, lower = -2, upper = 2, algorithm = algorithm, evaluations = 900 }))
end
show("maximize", ea.maximize({ objective = function(x, n) return -f(x, n) end, dim = 3, lower = -2, upper = 2, evaluations = 900 }))
local many = ea.minimize({ objective = function(x, _, at) return (x[1] - at) ^ 2 + x[2] ^ 2 end, data = { 1, -1 },
  dim = 2, lower = -2, upper = 2 })
show("many", many[2])
local de = ea.de(ea.problem({ objective = f, dim = 4, lower = -2, upper = 2 }),
  { size = 30, least_weight = 0.4, greatest_weight = 0.6, crossover = 0.3 })
de:run(25)
print(("%.17g"):format((de:best())))]],
}

local SMALL = "--train noisy.csv --population 40 --generations 10 --max-rules 5 "
local CLASSIC = SMALL .. "--preset classic "
local VALLEY = "--objective valley.lua --dim 4 --lower=-2 --upper 2 "

-- Each is a script and its flags. Later ones read what earlier ones wrote.
goldens.RUNS = {
  { "generate", "--noise 2 --rows 400 --seed 2 >noisy.csv; head -n 3 noisy.csv" },
  { "inspect", "noisy.csv" },
  { "biohel", CLASSIC .. "--model list.json; cat list.json" },
  { "biohel", CLASSIC .. "--seed 2 --strata 2 --refine --class-weights balanced --json" },
  { "biohel", CLASSIC .. "--folds 3 --default-class minor --test noisy.csv" },
  { "biohel", CLASSIC .. "--ensemble 3 --folds 2 --json" },
  { "biohel", "--original original.conf --train noisy.csv --test noisy.csv | grep -vi time" },
  { "biohel", SMALL .. "--test noisy.csv" },
  { "biohel", SMALL .. "--seed 2 --folds 2 --json" },
  { "biohel", SMALL .. "--ensemble 3 --class-weights balanced --json" },
  { "biohel", "--json" },
  { "rulesum", "--max-rules 4" },
  { "rulesum", "--train noisy.csv --target x1 --max-rules 4" },
  { "formula", "--generations 16 --max-size 20" },
  { "predict", "--model list.json --data noisy.csv --scores | cksum" },
  { "export", "--model list.json" },
  { "ga", VALLEY .. "--generations 30 --json" },
  {
    "ga",
    VALLEY
      .. "--evaluations 3000 --seed 2 --population 50 --no-elitism --log log.csv; cut -d, -f1,2,4- log.csv",
  },
  { "pso", VALLEY .. "--generations 30 --json" },
  { "pso", VALLEY .. "--target 0.5 --seed 2 --topology ring --precision fp32 --json" },
  { "islands", VALLEY .. "--generations 30 --json" },
  {
    "islands",
    VALLEY .. "--stall 5 --seed 2 --islands 6 --topology torus --migrate-every 3 --maximize --json",
  },
  { "minimize", VALLEY .. "--evaluations 4000 --log log.csv; cut -d, -f1,2,4 log.csv | cksum" },
  { "minimize", VALLEY .. "--evaluations 4000 --constraints disc.lua --json" },
  { "minimize", VALLEY .. "--evaluations 4000 --integer 1,2 --start 1 --seed 2 --json" },
  { "tell.lua", "" },
  { "library.lua", "" },
  { "fronts.lua", "" },
  { "discrete.lua", "" },
}
for algorithm in ("cmaes de lshade line polish ga islands pso"):gmatch("%S+") do
  for _, more in ipairs({ "", "--constraints disc.lua --seed 2 " }) do
    local flags = ("%s--evaluations 3000 --algorithm %s %s--json"):format(VALLEY, algorithm, more)
    table.insert(goldens.RUNS, { "minimize", flags })
  end
end

for name, content in pairs(FILES) do
  tap.write(name, content)
end

function goldens.title(run) return ("== %s %s\n"):format(run[1], run[2]) end

local LATER = {
  ', "%l+_auc": [^,}]*',
  ', "%l+_log_loss": [^,}]*',
  ', "permutation_importance": %b[]',
  "cross%-validated AUC: .-\n",
  "AUC: .-\n",
}

-- What a script prints, without the times, and without what release 0.1 did not print.
function goldens.output(script, flags)
  local form =
    'cd "$TEST_FOLDER" && export GPUEA_SIMD=avx2 && gpuea run %s --device %s --threads 2 --quiet %s'
  local result = tap.shell(form:format(script, os.getenv("GPUEA_GOLDEN_DEVICE") or "cpu", flags))
  local timeless =
    result.out:gsub('("[%w_]*second[%w_]*": )[^,}]*', "%10"):gsub("[%d.e-]+ s\n", "0 s\n")
  for _, later in ipairs(LATER) do
    timeless = timeless:gsub(later, "")
  end
  return result.err .. timeless
end

-- Real-valued runs also depend on the vector maths that the compiler, the C library and the
-- processor provide. The record starts with a description of those.
goldens.PLATFORM = "== platform\n"
function goldens.platform()
  local about =
    "cc -dumpfullversion; getconf GNU_LIBC_VERSION; grep -m 1 -o 'Genuine.*\\|Authentic.*' /proc/cpuinfo"
  return tap.shell(about).out .. (os.getenv("SANITIZE") and "sanitized\n" or "")
end

local stored
local function read_stored()
  local outputs = {}
  for title, output in
    (tap.read(goldens.PATH) .. "\0"):gsub("\n== ", "\n\0== "):gmatch("(== .-\n)(%Z*)")
  do
    outputs[title] = output
  end
  return outputs
end

-- On another platform, an optimiser's output must agree in all but its numbers.
function goldens.check(script, run)
  if not stored then
    stored = read_stored()
    stored.exact = stored[goldens.PLATFORM] == goldens.platform()
    if not stored.exact then
      tap.skip("the optimisers' digits are on record for another platform")
    end
  end
  local title = goldens.title(run)
  local got, want = goldens.output(script, run[2]), stored[title]
  if not (stored.exact or run[1] == "biohel" or run[1] == "rulesum") then
    got, want = got:gsub("%-?%d[%d.e+-]*", "0"), want:gsub("%-?%d[%d.e+-]*", "0")
  end
  tap.is(got, want, title)
end

return goldens
