-- The scale of a variable maps the gene that methods search to the value that the objective gets.
-- A scale is a plain list of numbers, so that LuaJIT, compiled objectives and kernels share it.
local scales = {}

local LINEAR, LOG, WIDE = 0, 1, 2

-- The items of a scale. The genes LEAST, MOST and PIN stand for exactly LOWER, UPPER and PINNED.
local KIND, LOWER, UPPER, LEAST, MOST, PIN, PINNED, WHOLE, KNEE, RISE =
  1, 2, 3, 4, 5, 6, 7, 8, 9, 10

local WIDE_RATIO = 1e7 -- of a range's far end to its near end, or to 1 if that is more
local FARTHEST_KNEE = 80

-- Larger bounds get no linear half, in which objectives would overflow.
scales.LARGEST_MEANT = 1e60

---@alias ea.GeneScale number[]

---Sizes up to the knee are spread as on a log scale that passes through 0, and that rises faster
---at its end if it has to pass 1e34. The other half of the genes is linear, in case the bounds are
---meant.
---@param gene number
---@param knee number
---@param rise number
---@return number
local function widened(gene, knee, rise)
  local within = math.min(math.abs(gene), knee)
  local size = math.sinh(within) * (1 + (math.abs(gene) - within))
  if rise > 0 then size = size * math.exp(rise * (within / knee) ^ 16) end
  return gene < 0 and -size or size
end

---@param gene number
---@param s ea.GeneScale
---@return number
function scales.value(gene, s)
  if s[KIND] == LINEAR then return gene end
  if gene <= s[LEAST] then return s[LOWER] end
  if gene >= s[MOST] then return s[UPPER] end
  local x = s[KIND] == LOG and 10 ^ gene or widened(gene, s[KNEE], s[RISE])
  if gene == s[PIN] then x = s[PINNED] end
  return math.min(math.max(s[WHOLE] == 1 and math.floor(x + 0.5) or x, s[LOWER]), s[UPPER])
end

---@param f fun(x: number): number which rises
---@param wanted number
---@param high number
---@return number # the least number from 0 to `high` at which `f` reaches that
local function solve(f, wanted, high)
  local low = 0
  if f(low) >= wanted then return low end
  while true do
    local middle = low + (high - low) / 2
    if middle == low or middle == high then return high end
    if f(middle) < wanted then
      low = middle
    else
      high = middle
    end
  end
end

---@param x number
---@param s ea.GeneScale
---@return number
local function unbounded_gene(x, s)
  if s[KIND] ~= WIDE then return s[KIND] == LOG and math.log10(x) or x end
  local sign, size, knee = x < 0 and -1 or 1, math.abs(x), s[KNEE]
  if s[RISE] > 0 then
    return sign * solve(function(gene) return widened(gene, knee, s[RISE]) end, size, 2 * knee)
  end
  if size >= math.sinh(knee) then return sign * (knee + size / math.sinh(knee) - 1) end
  return size < 1e-5 and x or sign * math.log(size + math.sqrt(size * size + 1))
end

---@param x number
---@param s ea.GeneScale
---@return number gene
function scales.gene(x, s) return math.min(math.max(unbounded_gene(x, s), s[LEAST]), s[MOST]) end

---@param lower number
---@param upper number
---@return boolean # whether such bounds most likely stand for none
function scales.is_wide(lower, upper)
  return math.max(-lower, upper) >= WIDE_RATIO * math.max(lower, -upper, 1)
end

---@param v ea.Variable
---@return ea.GeneScale
function scales.new(v)
  local kind = v.scale == "log" and LOG or v.scale == "wide" and WIDE or LINEAR
  local s = { kind, v.lower, v.upper, 0, 0, 0, v.lower, v.integer and 1 or 0, 0, 0 }
  if kind == WIDE then
    local far = math.max(-v.lower, v.upper)
    local function reach(knee)
      return widened(far > scales.LARGEST_MEANT and knee or 2 * knee, knee, 0)
    end
    s[KNEE] = solve(reach, far, FARTHEST_KNEE)
    s[RISE] = s[KNEE] == FARTHEST_KNEE and math.log(far / reach(s[KNEE])) or 0
  end
  -- The driver rounds only linear genes, and gives their ends as much room as this gives others.
  local margin = kind ~= LINEAR and v.integer and v.lower < v.upper and 0.5 or 0
  s[LEAST], s[MOST] = unbounded_gene(v.lower - margin, s), unbounded_gene(v.upper + margin, s)
  s[PIN] = s[LEAST]
  return s
end

---Makes the gene of one value, the first guess, give that value back to the last digit.
---@param x number
---@param s ea.GeneScale
function scales.pin(x, s)
  s[PIN], s[PINNED] = scales.gene(x, s), x
end

---@param s ea.GeneScale
---@return number least gene
---@return number most
function scales.range(s) return s[LEAST], s[MOST] end

---@param s ea.GeneScale
---@return boolean
function scales.is_linear(s) return s[KIND] == LINEAR end

return scales
