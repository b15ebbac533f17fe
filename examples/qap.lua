-- Quadratic assignment: the order p with the least sum of a[i][j] * b[p[i]][p[j]], such as the
-- distances between places times the flows between the facilities that are put there. It reads
-- QAPLIB's files, and takes the flags of the script `minimize`.
--   gpuea run examples/qap.lua nug30.dat --seconds 2
local Reader = require("reader")
local ea = require("gpuea")

local options, search = ea.search_options {
  about = "Solves a file's quadratic assignment problem, or one of 12 places that it makes up.",
  minimize = true,
  words = { "data" },
  { "data", "path", help = "a file of QAPLIB: the size, and two square matrices" },
  { "objective_only", "boolean", default = false, help = "use no function for moves" },
}

local function read(path)
  local file = Reader.open(path)
  local n = file:integer("the size", 2, 16384)
  local first = file:matrix(n, n, "a number of the first matrix")
  local second = file:matrix(n, n, "a number of the second matrix")
  file:finish()
  return first, second
end

local function matrix_of(n, item)
  local matrix = {}
  for i = 1, n do
    matrix[i] = {}
    for j = 1, n do
      matrix[i][j] = item(i, j)
    end
  end
  return matrix
end

local function made_up()
  math.randomseed(1)
  return matrix_of(12, function(i, j) return math.abs(i - j) end),
    matrix_of(12, function(i, j) return i == j and 0 or math.random(0, 9) end)
end

local a, b = (options.data and read or made_up)(options.data)

local function cost(p, n)
  local sum = 0
  for i = 1, n do
    for j = 1, n do
      sum = sum + a[i][j] * b[p[i]][p[j]]
    end
  end
  return sum
end

-- What a swap changes in the rows i and j of the sum, apart from the columns i and j.
local function along_rows(first, second)
  return function(p, n, i, j)
    local fi, fj, si, sj = first[i], first[j], second[p[i]], second[p[j]]
    local function term(k) return (fi[k] - fj[k]) * (sj[p[k]] - si[p[k]]) end
    local change = -term(i) - term(j)
    for k = 1, n do
      change = change + term(k)
    end
    return change
  end
end

local function is_symmetric(m)
  for i = 1, #m do
    for j = 1, i do
      if m[i][j] ~= m[j][i] then return false end
    end
  end
  return true
end

-- The same for the rows and the columns. If either matrix is symmetric, one loop does for both.
local function along_both()
  local function turned(m)
    return matrix_of(#m, function(i, j) return m[j][i] end)
  end
  local function folded(m)
    return matrix_of(#m, function(i, j) return m[i][j] + m[j][i] end)
  end
  if is_symmetric(a) then return along_rows(a, folded(b)) end
  if is_symmetric(b) then return along_rows(folded(a), b) end
  local rows, columns = along_rows(a, b), along_rows(turned(a), turned(b))
  return function(p, n, i, j) return rows(p, n, i, j) + columns(p, n, i, j) end
end

local elsewhere = along_both()

local function swap(p, n, i, j)
  local r, s = p[i], p[j]
  return (a[i][i] - a[j][j]) * (b[s][s] - b[r][r])
    + (a[i][j] - a[j][i]) * (b[s][r] - b[r][s])
    + elsewhere(p, n, i, j)
end

search:minimize {
  permutation = #a,
  objective = cost,
  moves = not options.objective_only and { swap = swap } or nil,
}
search:report()
