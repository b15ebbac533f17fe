-- `formula`, with one setting for all cases. If --data is a folder, it learns each
-- NAME-train.csv.gz there and gives the R² on NAME-test.csv.gz. Otherwise it tries to recover known
-- formulas: those of a .tsv file with the columns of LAWS, or else these. --scale multiplies the
-- time limits.
local ea = require("gpuea")
local measure = require("bench.measure")
local syntax = require("gpuea.base.formula")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local LAW_ROWS, LAW_SECONDS, TRIAL_ROWS = 10000, 10, 200
local TABLE_SECONDS = { cpu = 10, card = 5 }

-- These were made up for this suite. Each variable is uniform between its two bounds.
local LAWS = [[
power	3*a**2*sqrt(b)/(c*d**3)	a:1:4 b:1:4 c:1:4 d:1:4
odd-power	0.7*a**1.3/b**0.4	a:1:9 b:1:9
parallel	v*(r+s)/(r*s)	v:1:5 r:1:5 s:1:5
saturation	v*s/(k+s*(1+i/j))	v:1:4 s:1:4 k:1:4 i:1:4 j:1:4
logistic	k/(1+a*exp(-r*t))	k:1:5 a:1:5 r:0.5:2 t:0.5:2
charging	q*(1-exp(-t/(r*c)))	q:1:5 t:1:5 r:1:3 c:1:3
rocket	u*ln((m+f)/m)-g*t	u:2:6 m:1:3 f:1:5 g:1:2 t:0.5:2
throw	x*sin(a)/cos(a)-g*x**2/(v*cos(a))**2	x:1:3 a:0.2:1.2 g:1:3 v:2:5
gas	n*t/(v-b)-a*n**2/v**2	n:1:3 t:1:5 v:3:6 b:1:2 a:1:3
impedance	v/sqrt(r**2+(w*l-1/(w*c))**2)	v:1:5 r:1:3 w:1:3 l:1:3 c:1:3
damped	a*exp(-g*t)*cos(w*t)	a:1:4 g:0.2:1 t:0.5:3 w:1:3
cubic	2*x**3-3.5*x*y+y**2-4	x:-2:2 y:-2:2
mixed	2.5*exp(-0.3*x)+1.7*sin(2*y)	x:0:5 y:0:5
cross	a*d-b*c+e*f	a:1:5 b:1:5 c:1:5 d:1:5 e:1:5 f:1:5
waves	sqrt(g*k*tanh(k*h))	g:1:5 k:0.5:2 h:0.3:2
well	d*(1-exp(-a*(r-s)))**2	d:1:4 a:0.5:1.5 r:2:4 s:1:2
ring	q*z/(z**2+r**2)**1.5	q:1:5 z:1:5 r:1:5
beats	a*sin(2*pi*f*t)+b	a:1:4 f:0.2:1 t:0.2:1.5 b:1:4
mixture	(m*c*t+n*d*u)/(m*c+n*d)	m:1:4 c:1:4 t:1:4 n:1:4 d:1:4 u:1:4
entropy	n*c*ln(t/u)+n*r*ln(v/w)	n:1:3 c:1:3 t:1:5 u:1:5 r:1:3 v:1:5 w:1:5
]]

---@param cases {name: string}[]
---@param options table<string, any>
---@return table[]
local function chosen(cases, options)
  local named, some = options.sets and tables.positions(options.sets), {}
  cases = tables.filter(cases, function(case) return not named or named[case.name] end)
  for i = options.first, #cases, options.every do
    some[#some + 1] = cases[i]
  end
  if not some[1] then ea.usage_error("found no such case") end
  return some
end

---@param train ea.Data
---@param test? ea.Data
---@param device ea.Device
---@param seconds number
---@return ea.Model
---@return table<string, any> result
local function learn(train, test, device, seconds)
  return ea.learn({
    algorithm = "formula",
    train = train,
    test = test,
    device = device,
    seconds = seconds,
  })
end

---@param report ea.Report
---@param device ea.Device
---@param options table<string, any>
local function run_tables(report, device, options)
  local cases, total = {}, 0
  for name in measure.output_of({ "ls", options.data }):gmatch("([^\n]+)%-train%.csv%.gz") do
    cases[#cases + 1] = { name = name, stem = options.data .. "/" .. name }
  end
  cases = chosen(cases, options)
  local seconds = options.scale * TABLE_SECONDS[device.name == "cpu" and "cpu" or "card"]
  report:table(
    ("Tables, in %g s each on %s; the last row has the mean"):format(seconds, device),
    { "set", "size", "train_r2", "test_r2", "seconds", "cpu_seconds" }
  )
  for _, case in ipairs(cases) do
    local train = ea.load(case.stem .. "-train.csv.gz", { task = "regress" })
    local test, started = ea.load(case.stem .. "-test.csv.gz", { like = train }), os.clock()
    local _, result = learn(train, test, device, seconds)
    report:row(
      case.name,
      result.size,
      result.train_r2,
      result.test_r2,
      result.seconds,
      os.clock() - started
    )
    total = total + result.test_r2
  end
  report:row("all", nil, nil, total / #cases)
end

local ARITHMETIC = {
  add = function(a, b) return a + b end,
  sub = function(a, b) return a - b end,
  mul = function(a, b) return a * b end,
  div = function(a, b) return a / b end,
  neg = function(a) return -a end,
}

---@param node ea.FormulaTerm
---@param row table<string, number>
---@return number
local function value_of(node, row)
  if not node[1] then return node.value or row[node.name] or math.pi end
  local apply, a = ARITHMETIC[node.op] or math[node.op], value_of(node[1], row)
  return node[2] and apply(a, value_of(node[2], row)) or apply(a)
end

---@param case table
---@param count integer
---@return table<string, number>[]
local function rows_of(case, count)
  local tree, rows = syntax.parse(case.formula, case.name).tree, {}
  for i = 1, count do
    rows[i] = {}
    for name, lower, upper in case.variables:gmatch("([^%s:]+):([^%s:]+):(%S+)") do
      rows[i][name] = lower + math.random() * (upper - lower)
    end
    rows[i].target = value_of(tree, rows[i])
  end
  return rows
end

---Whether the model is the formula on new rows, to the digits of fp64, but for a factor or an
---offset. A formula that only approximates it is off by far more.
---@param model ea.Model
---@param rows table<string, number>[]
---@return boolean
local function agrees(model, rows)
  local predictions, by_ratio, by_difference = model:predict(rows), true, true
  local first, target = predictions[1], rows[1].target
  for i, row in ipairs(rows) do
    local slack = 1e-11 * (math.abs(row.target) + math.abs(target))
    by_ratio = by_ratio and math.abs(predictions[i] * target / first - row.target) <= slack
    by_difference = by_difference
      and math.abs(predictions[i] - first + target - row.target) <= slack
  end
  return by_ratio or by_difference
end

---@param python string
---@param case table
---@param model ea.Model
---@return boolean
local function sympy_agrees(python, case, model)
  local script = measure.unpack_peer("formulas.py")
  local printed = measure.output_of({ python, script, case.formula, model.formula, case.variables })
  os.remove(script)
  return printed == "True\n"
end

---@param report ea.Report
---@param device ea.Device
---@param options table<string, any>
local function run_laws(report, device, options)
  local cases, seconds, exact, symbolic = {}, options.scale * LAW_SECONDS, 0, 0
  local lines = options.data and ea.read_text(options.data) or LAWS
  for _, line in ipairs(text.matches(lines, "[^\n]+")) do
    local name, formula, variables = line:match("^([^\t]+)\t([^\t]+)\t([^\t]*:[^\t]*)$")
    cases[#cases + 1] = name and { name = name, formula = formula, variables = variables }
  end
  cases = chosen(cases, options)
  report:table(
    ("Known formulas, in at most %g s each on %s; the last row has the counts"):format(
      seconds,
      device
    ),
    { "set", "exact", "sympy", "seconds", "train_r2", "formula" }
  )
  for _, case in ipairs(cases) do
    math.randomseed(options.seed)
    local train = ea.data(rows_of(case, LAW_ROWS), { target = "target", task = "regress" })
    local model, result = learn(train, nil, device, seconds)
    local same = agrees(model, rows_of(case, TRIAL_ROWS))
    local proven = options.python
      and (result.train_r2 > 1 - 1e-9 and sympy_agrees(options.python, case, model) and 1 or 0)
    exact, symbolic = exact + (same and 1 or 0), symbolic + (proven or 0)
    report:row(case.name, same and 1 or 0, proven, result.seconds, result.train_r2, result.formula)
    train:free()
  end
  report:row(("of %d"):format(#cases), exact, options.python and symbolic)
end

---@param report ea.Report
---@param device ea.Device
---@param options table<string, any>
return function(report, device, options)
  if device.name ~= "cpu" then
    -- This builds the kernels, which are cached from then on.
    ea.learn({
      algorithm = "formula",
      train = ea.data(
        rows_of({ name = "warm-up", formula = "x+tan(x)", variables = "x:0:1" }, 100),
        { target = "target", task = "regress" }
      ),
      device = device,
      generations = 3,
    })
  end
  local run = options.data and not options.data:find("%.tsv$") and run_tables or run_laws
  run(report, device, options)
end
