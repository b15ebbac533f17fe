-- The constrained problems of CEC 2006 (Liang and others), for the suite `constraints`. No feasible
-- point of g20 is known, and g22 has no agreed optimum, so those two are left out. `best` is the
-- least known value when equalities hold within 1e-4.
local sin, cos, log = math.sin, math.cos, math.log

---@class ea.CecProblem
---@field name string
---@field best number
---@field lower number[]
---@field upper number[]
---@field objective fun(x: number[], n: integer): number
---@field inequalities? function of the point and its length, with a result for each
---@field equalities? function of the point and its length, with a result for each

---@param count integer
---@param value number
---@return number[]
local function all(count, value)
  local list = {}
  for j = 1, count do
    list[j] = value
  end
  return list
end

-- stylua: ignore start
local G14_ENERGIES = { -6.089, -17.164, -34.054, -5.914, -24.721, -14.986, -24.1, -10.708, -26.662,
  -22.179 }

local G16_LOWER = { 213.1, 17.505, 11.275, 214.228, 7.458, 0.961, 1.612, 0.146, 107.99, 922.693,
  926.832, 18.766, 1072.163, 8961.448, 0.063, 71084.33, 2802713 }
local G16_UPPER = { 405.23, 1053.6667, 35.03, 665.585, 584.463, 265.916, 7.046, 0.222, 273.366,
  1286.105, 1444.046, 537.141, 3247.039, 26844.086, 0.386, 140000, 12146108 }

---@param x number[]
---@return number[] y the 17 quantities of g16's process
---@return number c12
local function g16_process(x)
  local y1, y2 = x[2] + x[3] + 41.6, 12.5 / (0.024 * x[4] - 4.62) + 12
  local y3 = (0.0003535 * x[1] ^ 2 + 0.5311 * x[1] + 0.08705 * y2 * x[1])
    / (0.052 * x[1] + 78 + 0.002377 * y2 * x[1])
  local y4 = 19 * y3
  local c4 = 0.04782 * (x[1] - y3) + 0.1956 * (x[1] - y3) ^ 2 / x[2] + 0.6376 * y4 + 1.594 * y3
  local y5 = (x[1] - y3 - y4) * (0.95 - c4 / (100 * x[2]))
  local y6, c8 = x[1] - y5 - y4 - y3, 0.995 * (y5 + y4)
  local y7, y8 = c8 / y1, c8 / 3798
  local y9 = 96.82 / (y7 - 0.0663 * y7 / y8 - 0.3153) + 0.321 * y1
  local y10 = 1.29 * y5 + 1.258 * y4 + 2.29 * y3 + 1.71 * y6
  local y11, c12 = 1.71 * x[1] - 0.452 * y4 + 0.58 * y3, 0.995 * y10 + 1998
  local y12, y13 = 12.3 / 752.3 * x[1] + 1.75 * y2 * 0.995 * x[1] / c12, c12 - 1.75 * y2
  local y14 = 3623 + 64.4 * x[2] + 58.4 * x[3] + 146312 / (y9 + x[5])
  local y15 = y13 / (0.995 * y10 + 60.8 * x[2] + 48 * x[4] - 0.1121 * y14 - 5095)
  local y16 = 148000 - 331000 * y15 + 40 * y13 - 61 * y15 * y13
  local y17 = 14130000 - 1328 * y10 - 531 * y11 + (2324 * y10 - 28740000 * y2) / c12
  return { y1, y2, y3, y4, y5, y6, y7, y8, y9, y10, y11, y12, y13, y14, y15, y16, y17 }, c12
end

local G19_A = { { -16, 2, 0, 1, 0 }, { 0, -2, 0, 0.4, 2 }, { -3.5, 0, 2, 0, 0 },
  { 0, -2, 0, -4, -1 }, { 0, -9, -2, 1, -2.8 }, { 2, 0, -4, 0, 0 }, { -1, -1, -1, -1, -1 },
  { -1, -2, -3, -2, -1 }, { 1, 2, 3, 4, 5 }, { 1, 1, 1, 1, 1 } }
local G19_B = { -40, -2, -0.25, -4, -4, -1, -40, -60, 5, 1 }
local G19_C = { { 30, -20, -10, 32, -10 }, { -20, 39, -6, -31, 32 }, { -10, -6, 10, -6, -10 },
  { 32, -31, -6, 39, -20 }, { -10, 32, -10, -20, 30 } }
local G19_D, G19_E = { 4, 8, 10, 6, 2 }, { -15, -27, -36, -18, -12 }

---@param x number[]
---@param j integer
---@return number
local function g19_constraint(x, j)
  local sum = -3 * G19_D[j] * x[10 + j] ^ 2 - G19_E[j]
  for i = 1, 5 do sum = sum - 2 * G19_C[i][j] * x[10 + i] end
  for i = 1, 10 do sum = sum + G19_A[i][j] * x[i] end
  return sum
end

---@type ea.CecProblem[]
return {
  {
    name = "g01", best = -15,
    lower = all(13, 0), upper = { 1, 1, 1, 1, 1, 1, 1, 1, 1, 100, 100, 100, 1 },
    objective = function(x)
      local sum = 0
      for j = 1, 4 do sum = sum + 5 * (x[j] - x[j] ^ 2) end
      for j = 5, 13 do sum = sum - x[j] end
      return sum
    end,
    inequalities = function(x)
      return 2 * x[1] + 2 * x[2] + x[10] + x[11] - 10, 2 * x[1] + 2 * x[3] + x[10] + x[12] - 10,
        2 * x[2] + 2 * x[3] + x[11] + x[12] - 10,
        x[10] - 8 * x[1], x[11] - 8 * x[2], x[12] - 8 * x[3],
        x[10] - 2 * x[4] - x[5], x[11] - 2 * x[6] - x[7], x[12] - 2 * x[8] - x[9]
    end,
  },
  {
    name = "g02", best = -0.8036191041, lower = all(20, 0), upper = all(20, 10),
    objective = function(x, n)
      local sum, product, squares = 0, 1, 0
      for j = 1, n do
        local c = cos(x[j]) ^ 2
        sum, product, squares = sum + c * c, product * c, squares + j * x[j] ^ 2
      end
      return -math.abs(sum - 2 * product) / math.sqrt(squares)
    end,
    inequalities = function(x, n)
      local sum, product = 0, 1
      for j = 1, n do sum, product = sum + x[j], product * x[j] end
      return 0.75 - product, sum - 7.5 * n
    end,
  },
  {
    name = "g03", best = -1.0005001000, lower = all(10, 0), upper = all(10, 1),
    objective = function(x, n)
      local product = 1
      for j = 1, n do product = product * math.sqrt(n) * x[j] end
      return -product
    end,
    equalities = function(x, n)
      local sum = -1
      for j = 1, n do sum = sum + x[j] ^ 2 end
      return sum
    end,
  },
  {
    name = "g04", best = -30665.5386717833,
    lower = { 78, 33, 27, 27, 27 }, upper = { 102, 45, 45, 45, 45 },
    objective = function(x)
      return 5.3578547 * x[3] ^ 2 + 0.8356891 * x[1] * x[5] + 37.293239 * x[1] - 40792.141
    end,
    inequalities = function(x)
      local a, b, c, d, e = x[1], x[2], x[3], x[4], x[5]
      local u = 85.334407 + 0.0056858 * b * e + 0.0006262 * a * d - 0.0022053 * c * e
      local v = 80.51249 + 0.0071317 * b * e + 0.0029955 * a * b + 0.0021813 * c ^ 2
      local w = 9.300961 + 0.0047026 * c * e + 0.0012547 * a * c + 0.0019085 * c * d
      return -u, u - 92, 90 - v, v - 110, 20 - w, w - 25
    end,
  },
  {
    name = "g05", best = 5126.4967140071,
    lower = { 0, 0, -0.55, -0.55 }, upper = { 1200, 1200, 0.55, 0.55 },
    objective = function(x) return 3 * x[1] + 1e-6 * x[1] ^ 3 + 2 * x[2] + 2e-6 / 3 * x[2] ^ 3 end,
    inequalities = function(x) return x[3] - x[4] - 0.55, x[4] - x[3] - 0.55 end,
    equalities = function(x)
      return 1000 * (sin(-x[3] - 0.25) + sin(-x[4] - 0.25)) + 894.8 - x[1],
        1000 * (sin(x[3] - 0.25) + sin(x[3] - x[4] - 0.25)) + 894.8 - x[2],
        1000 * (sin(x[4] - 0.25) + sin(x[4] - x[3] - 0.25)) + 1294.8
    end,
  },
  {
    name = "g06", best = -6961.8138755802, lower = { 13, 0 }, upper = { 100, 100 },
    objective = function(x) return (x[1] - 10) ^ 3 + (x[2] - 20) ^ 3 end,
    inequalities = function(x)
      return 100 - (x[1] - 5) ^ 2 - (x[2] - 5) ^ 2, (x[1] - 6) ^ 2 + (x[2] - 5) ^ 2 - 82.81
    end,
  },
  {
    name = "g07", best = 24.3062090682, lower = all(10, -10), upper = all(10, 10),
    objective = function(x)
      return x[1] ^ 2 + x[2] ^ 2 + x[1] * x[2] - 14 * x[1] - 16 * x[2] + (x[3] - 10) ^ 2
        + 4 * (x[4] - 5) ^ 2 + (x[5] - 3) ^ 2 + 2 * (x[6] - 1) ^ 2 + 5 * x[7] ^ 2
        + 7 * (x[8] - 11) ^ 2 + 2 * (x[9] - 10) ^ 2 + (x[10] - 7) ^ 2 + 45
    end,
    inequalities = function(x)
      return 4 * x[1] + 5 * x[2] - 3 * x[7] + 9 * x[8] - 105,
        10 * x[1] - 8 * x[2] - 17 * x[7] + 2 * x[8],
        -8 * x[1] + 2 * x[2] + 5 * x[9] - 2 * x[10] - 12,
        3 * (x[1] - 2) ^ 2 + 4 * (x[2] - 3) ^ 2 + 2 * x[3] ^ 2 - 7 * x[4] - 120,
        5 * x[1] ^ 2 + 8 * x[2] + (x[3] - 6) ^ 2 - 2 * x[4] - 40,
        x[1] ^ 2 + 2 * (x[2] - 2) ^ 2 - 2 * x[1] * x[2] + 14 * x[5] - 6 * x[6],
        0.5 * (x[1] - 8) ^ 2 + 2 * (x[2] - 4) ^ 2 + 3 * x[5] ^ 2 - x[6] - 30,
        -3 * x[1] + 6 * x[2] + 12 * (x[9] - 8) ^ 2 - 7 * x[10]
    end,
  },
  {
    name = "g08", best = -0.0958250414, lower = { 0, 0 }, upper = { 10, 10 },
    objective = function(x)
      return -sin(2 * math.pi * x[1]) ^ 3 * sin(2 * math.pi * x[2]) / (x[1] ^ 3 * (x[1] + x[2]))
    end,
    inequalities = function(x) return x[1] ^ 2 - x[2] + 1, 1 - x[1] + (x[2] - 4) ^ 2 end,
  },
  {
    name = "g09", best = 680.6300573744, lower = all(7, -10), upper = all(7, 10),
    objective = function(x)
      return (x[1] - 10) ^ 2 + 5 * (x[2] - 12) ^ 2 + x[3] ^ 4 + 3 * (x[4] - 11) ^ 2 + 10 * x[5] ^ 6
        + 7 * x[6] ^ 2 + x[7] ^ 4 - 4 * x[6] * x[7] - 10 * x[6] - 8 * x[7]
    end,
    inequalities = function(x)
      return 2 * x[1] ^ 2 + 3 * x[2] ^ 4 + x[3] + 4 * x[4] ^ 2 + 5 * x[5] - 127,
        7 * x[1] + 3 * x[2] + 10 * x[3] ^ 2 + x[4] - x[5] - 282,
        23 * x[1] + x[2] ^ 2 + 6 * x[6] ^ 2 - 8 * x[7] - 196,
        4 * x[1] ^ 2 + x[2] ^ 2 - 3 * x[1] * x[2] + 2 * x[3] ^ 2 + 5 * x[6] - 11 * x[7]
    end,
  },
  {
    name = "g10", best = 7049.2480205287,
    lower = { 100, 1000, 1000, 10, 10, 10, 10, 10 },
    upper = { 10000, 10000, 10000, 1000, 1000, 1000, 1000, 1000 },
    objective = function(x) return x[1] + x[2] + x[3] end,
    inequalities = function(x)
      return 0.0025 * (x[4] + x[6]) - 1, 0.0025 * (x[5] + x[7] - x[4]) - 1,
        0.01 * (x[8] - x[5]) - 1,
        100 * x[1] - x[1] * x[6] + 833.33252 * x[4] - 83333.333,
        x[2] * x[4] - x[2] * x[7] - 1250 * x[4] + 1250 * x[5],
        x[3] * x[5] - x[3] * x[8] - 2500 * x[5] + 1250000
    end,
  },
  {
    name = "g11", best = 0.7499, lower = { -1, -1 }, upper = { 1, 1 },
    objective = function(x) return x[1] ^ 2 + (x[2] - 1) ^ 2 end,
    equalities = function(x) return x[2] - x[1] ^ 2 end,
  },
  {
    name = "g12", best = -1, lower = all(3, 0), upper = all(3, 10),
    objective = function(x)
      return ((x[1] - 5) ^ 2 + (x[2] - 5) ^ 2 + (x[3] - 5) ^ 2) / 100 - 1
    end,
    inequalities = function(x) -- within the nearest of 729 balls
      local sum = 0
      for j = 1, 3 do
        sum = sum + (x[j] - math.min(math.max(math.floor(x[j] + 0.5), 1), 9)) ^ 2
      end
      return sum - 0.0625
    end,
  },
  {
    name = "g13", best = 0.0539415140,
    lower = { -2.3, -2.3, -3.2, -3.2, -3.2 }, upper = { 2.3, 2.3, 3.2, 3.2, 3.2 },
    objective = function(x) return math.exp(x[1] * x[2] * x[3] * x[4] * x[5]) end,
    equalities = function(x)
      return x[1] ^ 2 + x[2] ^ 2 + x[3] ^ 2 + x[4] ^ 2 + x[5] ^ 2 - 10,
        x[2] * x[3] - 5 * x[4] * x[5], x[1] ^ 3 + x[2] ^ 3 + 1
    end,
  },
  {
    name = "g14", best = -47.7648884595, lower = all(10, 0), upper = all(10, 10),
    objective = function(x, n)
      local total, sum = 0, 0
      for j = 1, n do total = total + x[j] end
      for j = 1, n do sum = sum + x[j] * (G14_ENERGIES[j] + log(x[j] / total)) end
      return sum
    end,
    equalities = function(x)
      return x[1] + 2 * x[2] + 2 * x[3] + x[6] + x[10] - 2, x[4] + 2 * x[5] + x[6] + x[7] - 1,
        x[3] + x[7] + x[8] + 2 * x[9] + x[10] - 1
    end,
  },
  {
    name = "g15", best = 961.7150222900, lower = all(3, 0), upper = all(3, 10),
    objective = function(x)
      return 1000 - x[1] ^ 2 - 2 * x[2] ^ 2 - x[3] ^ 2 - x[1] * x[2] - x[1] * x[3]
    end,
    equalities = function(x)
      return x[1] ^ 2 + x[2] ^ 2 + x[3] ^ 2 - 25, 8 * x[1] + 14 * x[2] + 7 * x[3] - 56
    end,
  },
  {
    name = "g16", best = -1.9051552585,
    lower = { 704.4148, 68.6, 0, 193, 25 }, upper = { 906.3855, 288.88, 134.75, 287.0966, 84.1988 },
    objective = function(x)
      local y, c12 = g16_process(x)
      return 0.000117 * y[14] + 0.1365 + 0.00002358 * y[13] + 0.000001502 * y[16] + 0.0321 * y[12]
        + 0.004324 * y[5] + 0.0001 * (y[13] / y[15] - y[13] / 0.52) / (1.104 - 0.72 * y[15])
        + 37.48 * y[2] / c12 - 0.0000005843 * y[17]
    end,
    inequalities = function(x)
      local y, c12 = g16_process(x)
      local function within(k, ...) return G16_LOWER[k] - y[k], y[k] - G16_UPPER[k], ... end
      return 0.28 / 0.72 * y[5] - y[4], x[3] - 1.5 * x[2], 3496 * y[2] / c12 - 21,
        110.6 + y[1] - 62212 / (y[9] + x[5]),
        within(1, within(2, within(3, within(4, within(5, within(6, within(7, within(8, within(9,
          within(10, within(11, within(12, within(13, within(14, within(15, within(16, within(17
        )))))))))))))))))
    end,
  },
  {
    name = "g17", best = 8853.5338748065,
    lower = { 0, 0, 340, 340, -1000, 0 }, upper = { 400, 1000, 420, 420, 1000, 0.5236 },
    objective = function(x)
      return (x[1] < 300 and 30 or 31) * x[1]
        + (x[2] < 100 and 28 or x[2] < 200 and 29 or 30) * x[2]
    end,
    equalities = function(x)
      local both = x[3] * x[4] / 131.078
      local first, second = 0.90798 * x[3] ^ 2 / 131.078, 0.90798 * x[4] ^ 2 / 131.078
      return 300 - x[1] - both * cos(1.48477 - x[6]) + first * cos(1.47588),
        -x[2] - both * cos(1.48477 + x[6]) + second * cos(1.47588),
        -x[5] - both * sin(1.48477 + x[6]) + second * sin(1.47588),
        200 - both * sin(1.48477 - x[6]) + first * sin(1.47588)
    end,
  },
  {
    name = "g18", best = -0.8660254038,
    lower = { -10, -10, -10, -10, -10, -10, -10, -10, 0 },
    upper = { 10, 10, 10, 10, 10, 10, 10, 10, 20 },
    objective = function(x)
      return -(x[1] * x[4] - x[2] * x[3] + (x[3] - x[5]) * x[9] + x[5] * x[8] - x[6] * x[7]) / 2
    end,
    inequalities = function(x)
      local function beyond(a, b) return a ^ 2 + b ^ 2 - 1 end
      return beyond(x[3], x[4]), beyond(x[9], 0), beyond(x[5], x[6]), beyond(x[1], x[2] - x[9]),
        beyond(x[1] - x[5], x[2] - x[6]), beyond(x[1] - x[7], x[2] - x[8]),
        beyond(x[3] - x[5], x[4] - x[6]), beyond(x[3] - x[7], x[4] - x[8]),
        beyond(x[7], x[8] - x[9]),
        x[2] * x[3] - x[1] * x[4], -x[3] * x[9], x[5] * x[9], x[6] * x[7] - x[5] * x[8]
    end,
  },
  {
    name = "g19", best = 32.6555929502, lower = all(15, 0), upper = all(15, 10),
    objective = function(x)
      local sum = 0
      for i = 1, 10 do sum = sum - G19_B[i] * x[i] end
      for j = 1, 5 do
        sum = sum + 2 * G19_D[j] * x[10 + j] ^ 3
        for i = 1, 5 do sum = sum + G19_C[i][j] * x[10 + i] * x[10 + j] end
      end
      return sum
    end,
    inequalities = function(x)
      return g19_constraint(x, 1), g19_constraint(x, 2), g19_constraint(x, 3),
        g19_constraint(x, 4), g19_constraint(x, 5)
    end,
  },
  {
    name = "g21", best = 193.7245100700,
    lower = { 0, 0, 0, 100, 6.3, 5.9, 4.5 }, upper = { 1000, 40, 40, 300, 6.7, 6.4, 6.25 },
    objective = function(x) return x[1] end,
    inequalities = function(x) return 35 * x[2] ^ 0.6 + 35 * x[3] ^ 0.6 - x[1] end,
    equalities = function(x)
      return (x[4] - 300) * x[3] + (7500 - 25 * x[4]) * (x[5] - x[6]),
        (100 - x[4]) * (x[2] + 25 * x[7]) + 155.365 * x[4] - 15536.5,
        log(900 - x[4]) - x[5], log(x[4] + 300) - x[6], log(700 - 2 * x[4]) - x[7]
    end,
  },
  {
    name = "g23", best = -400.0551,
    lower = { 0, 0, 0, 0, 0, 0, 0, 0, 0.01 },
    upper = { 300, 300, 100, 200, 100, 300, 100, 200, 0.03 },
    objective = function(x)
      return 6 * x[1] + 16 * x[2] - 9 * x[5] + 10 * (x[6] + x[7]) - 15 * x[8]
    end,
    inequalities = function(x)
      return x[9] * x[3] + 0.02 * x[6] - 0.025 * x[5], x[9] * x[4] + 0.02 * x[7] - 0.015 * x[8]
    end,
    equalities = function(x)
      return x[1] + x[2] - x[3] - x[4], 0.03 * x[1] + 0.01 * x[2] - x[9] * (x[3] + x[4]),
        x[3] + x[6] - x[5], x[4] + x[7] - x[8]
    end,
  },
  {
    name = "g24", best = -5.5080132716, lower = { 0, 0 }, upper = { 3, 4 },
    objective = function(x) return -x[1] - x[2] end,
    inequalities = function(x)
      return -2 * x[1] ^ 4 + 8 * x[1] ^ 3 - 8 * x[1] ^ 2 + x[2] - 2,
        -4 * x[1] ^ 4 + 32 * x[1] ^ 3 - 88 * x[1] ^ 2 + 96 * x[1] + x[2] - 36
    end,
  },
}
-- stylua: ignore end
