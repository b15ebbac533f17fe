-- Test problems with several objectives: ZDT (Zitzler, Deb and Thiele, 2000), DTLZ (Deb, Thiele,
-- Laumanns and Zitzler, 2002), and four with constraints. They are named as in pymoo.
local tables = require("gpuea.base.tables")

local PI, sqrt, sin, cos = math.pi, math.sqrt, math.sin, math.cos

---@class ea.FrontProblem
---@field name string
---@field options table for `ea.minimize`
---@field reference number[] the point up to which the hypervolume is measured
---@field front? number[][] points of the true front

local problems = {} ---@type ea.FrontProblem[]

---@param name string
---@param reference number[]
---@param options table
---@param front? number[][]
local function add(name, reference, options, front)
  local three = #reference == 3
  options.objectives = #reference
  options.front_size, options.evaluations = three and 91 or 100, three and 30030 or 25000
  problems[#problems + 1] = { name = name, reference = reference, options = options, front = front }
end

local function mean_of_rest(x, n)
  local sum = 0
  for i = 2, n do
    sum = sum + x[i]
  end
  return sum / (n - 1)
end

local function linear(x, n) return 1 + 9 * mean_of_rest(x, n) end
local function first_gene(x) return x[1] end
local function convex(f, g) return g - sqrt(f * g) end
local function concave(f, g) return g - f * f / g end

---@param name string
---@param parts {f: function, g: function, h: function} the second objective is h(f, g)
---@param pieces number[][] the ranges of the first objective on the front
---@param options table
local function add_zdt(name, parts, pieces, options)
  local f, g, h, front, each = parts.f, parts.g, parts.h, {}, 1000 / #pieces
  for _, piece in ipairs(pieces) do
    for k = 0, each - 1 do
      local first = piece[1] + (piece[2] - piece[1]) * k / (each - 1)
      front[#front + 1] = { first, h(first, 1) }
    end
  end
  local function objective(x, n)
    local first = f(x)
    return first, h(first, g(x, n))
  end
  add(
    name,
    { 1.1, 1.1 },
    tables.copy({ objective = objective, lower = 0, upper = 1 }, options),
    front
  )
end

add_zdt("zdt1", { f = first_gene, g = linear, h = convex }, { { 0, 1 } }, { dim = 30 })
add_zdt("zdt2", { f = first_gene, g = linear, h = concave }, { { 0, 1 } }, { dim = 30 })

-- stylua: ignore
add_zdt("zdt3",
  { f = first_gene, g = linear, h = function(f, g) return convex(f, g) - f * sin(10 * PI * f) end },
  { { 0, 0.0830015349 }, { 0.182228780, 0.2577623634 }, { 0.4093136748, 0.4538821041 },
    { 0.6183967944, 0.6525117038 }, { 0.8233317983, 0.8518328654 } },
  { dim = 30 })

local function rastrigin(x, n)
  local sum = 1
  for i = 2, n do
    sum = sum + 10 + x[i] ^ 2 - 10 * cos(4 * PI * x[i])
  end
  return sum
end

add_zdt("zdt4", { f = first_gene, g = rastrigin, h = convex }, { { 0, 1 } }, {
  lower = { 0, -5, -5, -5, -5, -5, -5, -5, -5, -5 },
  upper = { 1, 5, 5, 5, 5, 5, 5, 5, 5, 5 },
})

add_zdt("zdt6", {
  f = function(x) return 1 - math.exp(-4 * x[1]) * sin(6 * PI * x[1]) ^ 6 end,
  g = function(x, n) return 1 + 9 * mean_of_rest(x, n) ^ 0.25 end,
  h = concave,
}, { { 0.2807753191, 1 } }, { dim = 10 })

local function bowl(x, n)
  local sum = 1
  for i = 3, n do
    sum = sum + (x[i] - 0.5) ^ 2
  end
  return sum
end

local function ripples(x, n)
  local sum = 0
  for i = 3, n do
    sum = sum + 1 + (x[i] - 0.5) ^ 2 - cos(20 * PI * (x[i] - 0.5))
  end
  return 1 + 100 * sum
end

local function on_sphere(a, b, radius)
  local flat = radius * cos(a * PI / 2)
  return flat * cos(b * PI / 2), flat * sin(b * PI / 2), radius * sin(a * PI / 2)
end

local function add_dtlz(name, dim, edge, objective)
  add(name, { edge, edge, edge }, { objective = objective, dim = dim, lower = 0, upper = 1 })
end

add_dtlz("dtlz1", 7, 0.55, function(x, n)
  local half = ripples(x, n) / 2
  return half * x[1] * x[2], half * x[1] * (1 - x[2]), half * (1 - x[1])
end)
add_dtlz("dtlz2", 12, 1.1, function(x, n) return on_sphere(x[1], x[2], bowl(x, n)) end)
add_dtlz("dtlz3", 12, 1.1, function(x, n) return on_sphere(x[1], x[2], ripples(x, n)) end)
add_dtlz("dtlz4", 12, 1.1, function(x, n) return on_sphere(x[1] ^ 100, x[2] ^ 100, bowl(x, n)) end)

-- Binh and Korn, 1997
add("bnh", { 140, 55 }, {
  objective = function(x) return 4 * x[1] ^ 2 + 4 * x[2] ^ 2, (x[1] - 5) ^ 2 + (x[2] - 5) ^ 2 end,
  inequalities = {
    function(x) return ((x[1] - 5) ^ 2 + x[2] ^ 2) / 25 - 1 end,
    function(x) return 1 - ((x[1] - 8) ^ 2 + (x[2] + 3) ^ 2) / 7.7 end,
  },
  lower = { 0, 0 },
  upper = { 5, 3 },
})

-- Osyczka and Kundu, 1995
add("osy", { 0, 80 }, {
  objective = function(x)
    local gain = 25 * (x[1] - 2) ^ 2 + (x[2] - 2) ^ 2 + (x[3] - 1) ^ 2 + (x[4] - 4) ^ 2
    return -gain - (x[5] - 1) ^ 2, x[1] ^ 2 + x[2] ^ 2 + x[3] ^ 2 + x[4] ^ 2 + x[5] ^ 2 + x[6] ^ 2
  end,
  inequalities = {
    function(x) return 1 - (x[1] + x[2]) / 2, (x[1] + x[2]) / 6 - 1 end,
    function(x) return (x[2] - x[1]) / 2 - 1, (x[1] - 3 * x[2]) / 2 - 1 end,
    function(x) return ((x[3] - 3) ^ 2 + x[4]) / 4 - 1, 1 - ((x[5] - 3) ^ 2 + x[6]) / 4 end,
  },
  lower = { 0, 0, 1, 0, 1, 0 },
  upper = { 10, 10, 5, 6, 5, 10 },
})

-- Tanaka and others, 1995
add("tnk", { 1.2, 1.2 }, {
  objective = function(x) return x[1], x[2] end,
  inequalities = {
    function(x) return 1 + 0.1 * cos(16 * math.atan2(x[1], x[2])) - x[1] ^ 2 - x[2] ^ 2 end,
    function(x) return 2 * ((x[1] - 0.5) ^ 2 + (x[2] - 0.5) ^ 2) - 1 end,
  },
  lower = { 0, 0 },
  upper = { PI, PI },
})

local function beam_limits(x)
  local h, l, t, b = x[1], x[2], x[3], x[4]
  local radius = sqrt(l ^ 2 + (h + t) ^ 2) / 2
  local polar = sqrt(2) * h * l * (l ^ 2 / 12 + (h + t) ^ 2 / 4)
  local direct, torsion = 6000 / (sqrt(2) * h * l), 6000 * (14 + l / 2) * radius / polar
  local shear = sqrt(direct ^ 2 + torsion ^ 2 + direct * torsion * l / radius)
  local buckling = 64746.022 * (1 - 0.0282346 * t) * t * b ^ 3
  return shear / 13600 - 1, 16.8 / (b * t ^ 2) - 1, (h - b) / 4.875, 1 - buckling / 6000
end

-- Deb and Sundar, 2006
add("welded_beam", { 40, 0.02 }, {
  objective = function(x)
    local h, l, t, b = x[1], x[2], x[3], x[4]
    return 1.10471 * h ^ 2 * l + 0.04811 * t * b * (14 + l), 2.1952 / (b * t ^ 3)
  end,
  inequalities = { beam_limits },
  lower = { 0.125, 0.1, 0.1, 0.125 },
  upper = { 5, 10, 10, 5 },
})

return problems
