-- NIST's 27 problems of nonlinear regression: their models, their files, and how well a fit agrees.
local nist = {}

local PEAKS = "b1*exp(-b2*x) + b3*exp(-(x-b4)^2/b5^2) + b6*exp(-(x-b7)^2/b8^2)"
local DECAYS = "b1*exp(-b2*x) + b3*exp(-b4*x) + b5*exp(-b6*x)"
local CUBICS = "(b1 + b2*x + b3*x^2 + b4*x^3) / (1 + b5*x + b6*x^2 + b7*x^3)"
local CYCLES = "b1 + b2*cos(2*pi*x/12) + b3*sin(2*pi*x/12) + b5*cos(2*pi*x/b4) + b6*sin(2*pi*x/b4)"
  .. " + b8*cos(2*pi*x/b7) + b9*sin(2*pi*x/b7)"

-- `positive` lists the parameters whose sign the model leaves open. `terms` lists the parameters of
-- terms that can change places, each starting with the one that tells them apart.
local TWO_PEAKS = { positive = { 5, 8 }, terms = { { 4, 3, 5 }, { 7, 6, 8 } } }
local THREE_DECAYS = { terms = { { 2, 1 }, { 4, 3 }, { 6, 5 } } }

nist.PROBLEMS = {
  { "Bennett5", "b1 * (b2+x)^(-1/b3)" },
  { "BoxBOD", "b1 * (1 - exp(-b2*x))" },
  { "Chwirut1", "exp(-b1*x) / (b2 + b3*x)" },
  { "Chwirut2", "exp(-b1*x) / (b2 + b3*x)" },
  { "DanWood", "b1 * x^b2" },
  { "ENSO", CYCLES, { positive = { 4, 7 }, terms = { { 7, 8, 9 }, { 4, 5, 6 } } } },
  { "Eckerle4", "b1/b2 * exp(-0.5*((x-b3)/b2)^2)", { positive = { 2 } } },
  { "Gauss1", PEAKS, TWO_PEAKS },
  { "Gauss2", PEAKS, TWO_PEAKS },
  { "Gauss3", PEAKS, TWO_PEAKS },
  { "Hahn1", CUBICS },
  { "Kirby2", "(b1 + b2*x + b3*x^2) / (1 + b4*x + b5*x^2)" },
  { "Lanczos1", DECAYS, THREE_DECAYS },
  { "Lanczos2", DECAYS, THREE_DECAYS },
  { "Lanczos3", DECAYS, THREE_DECAYS },
  { "MGH09", "b1 * (x^2 + x*b2) / (x^2 + x*b3 + b4)" },
  { "MGH10", "b1 * exp(b2 / (x+b3))" },
  { "MGH17", "b1 + b2*exp(-x*b4) + b3*exp(-x*b5)", { terms = { { 4, 2 }, { 5, 3 } } } },
  { "Misra1a", "b1 * (1 - exp(-b2*x))" },
  { "Misra1b", "b1 * (1 - (1 + b2*x/2)^(-2))" },
  { "Misra1c", "b1 * (1 - (1 + 2*b2*x)^(-0.5))" },
  { "Misra1d", "b1*b2*x / (1 + b2*x)" },
  { "Nelson", "b1 - b2*x*exp(-b3*z)", { logarithm = true } },
  { "Rat42", "b1 / (1 + exp(b2 - b3*x))" },
  { "Rat43", "b1 / (1 + exp(b2 - b3*x))^(1/b4)" },
  { "Roszman1", "b1 - b2*x - atan(b3/(x-b4))/pi" },
  { "Thurber", CUBICS },
}

---@param folder string
---@param entry table of `PROBLEMS`
---@return table problem with `options` for `ea.fit`, NIST's `starts`, and the certified values
function nist.read(folder, entry)
  local options = { model = entry[2], inputs = { x = {}, z = {} }, outputs = {} }
  options.parameters, options.lower, options.upper = {}, {}, {}
  local problem = { options = options, form = entry[3] or {}, starts = { {}, {} } }
  problem.parameters, problem.errors = {}, {}
  local number = 0
  for line in io.lines(("%s/%s.dat"):format(folder, entry[1])) do
    local numbers, k = {}, tonumber(line:match("^%s*b(%d)%s*="))
    for word in line:gmatch("%S+") do
      numbers[#numbers + 1] = tonumber(word)
    end
    number = number + 1
    if k then
      local bound = 100 * math.max(math.abs(numbers[1]), math.abs(numbers[2]))
      options.parameters[k], options.lower[k], options.upper[k] = "b" .. k, -bound, bound
      problem.starts[1][k], problem.starts[2][k], problem.parameters[k], problem.errors[k] =
        unpack(numbers)
    elseif number > 60 and numbers[2] then
      local j = #options.outputs + 1
      options.outputs[j] = problem.form.logarithm and math.log(numbers[1]) or numbers[1]
      options.inputs.x[j], options.inputs.z[j] = numbers[2], numbers[3] or 0
    end
  end
  for _, k in ipairs(problem.form.positive or {}) do
    options.lower[k] = 0
  end
  return problem
end

---The same model as a Lua function, whose derivatives a fit takes from differences.
---@param formula string of `PROBLEMS`
---@return function
function nist.as_function(formula)
  local code = formula
    :gsub("b(%d)", "b[%1]")
    :gsub("%f[%w]([xz])%f[%W]", "at.%1")
    :gsub("%f[%w]%l%l+%f[(/*]", "math.%0")
  return assert(
    load(("return function(b, at) return %s end"):format(code:gsub("%f[%w.]pi$", "math.pi")))
  )()
end

---@param problem table
---@param fit {parameters: number[], errors: number[]}
---@return number parameters the fewest digits in which one agrees with its certified value
---@return number errors the same for the standard errors
function nist.digits(problem, fit)
  local terms, sorted, place = problem.form.terms or {}, { unpack(problem.form.terms or {}) }, {}
  table.sort(sorted, function(a, b) return fit.parameters[a[1]] < fit.parameters[b[1]] end)
  for t, term in ipairs(terms) do
    for position, k in ipairs(term) do
      place[k] = sorted[t][position]
    end
  end
  local function fewest(name)
    local least = 11
    for k, certified in ipairs(problem[name]) do
      local digits = -math.log10(math.abs(fit[name][place[k] or k] / certified - 1))
      least = digits > 0 and math.min(least, digits) or 0
    end
    return least
  end
  return fewest("parameters"), fewest("errors")
end

return nist
