-- Simplifies a tree. It becomes a sum of products of powers, in which constants fold, like terms
-- add up and like factors cancel, and is then written with few nodes.
local expression = require("gpuea.learn.formula.expression")
local tables = require("gpuea.base.tables")

local algebra = {}

local PHASE_SLACK = 1e-5 -- within which a wave's phase counts as whole quarter turns
local POWERS = { square = 2, cube = 3, sqrt = 0.5 }
local INVERSES = { exp = "log", log = "exp" }
local PARITIES = { sin = -1, tanh = -1, asin = -1, atan = -1, cos = 1, abs = 1 }

---@class (private) ea.Product
---@field coefficient number
---@field [integer] {base: ea.Expression, key: string, power: number} its factors, in order of key

---@class (private) ea.Algebra
---@field allowed table<string, any> the operators that it may bring in besides + - *
---@field form? "expanded"|"factored" multiply sums by single products, or take those out of them
---@field box ea.Box in which the result equals the tree
local Algebra = {}
Algebra.__index = Algebra

---@param product ea.Product
---@return string
local function key_of(product)
  local function key(factor) return ("%s^%.12g"):format(factor.key, factor.power) end
  return table.concat(tables.map(product, key), " ")
end

---@param value number
---@return ea.Product[]
local function constant(value) return { value ~= 0 and { coefficient = value } or nil } end

---@param sum ea.Product[]
---@return number?
local function value_of(sum)
  return not sum[1] and 0 or not sum[2] and not sum[1][1] and sum[1].coefficient or nil
end

---@param base ea.Expression
---@param power number
---@param coefficient number
---@return ea.Product
local function single(base, power, coefficient)
  return { { base = base, key = expression.key(base), power = power }, coefficient = coefficient }
end

---@param sum ea.Product[]
---@param factor number
---@param divisor? number
---@return ea.Product[]
local function scaled(sum, factor, divisor)
  local function scale(product)
    return tables.copy(product, { coefficient = product.coefficient * factor / (divisor or 1) })
  end
  return factor == 0 and {} or tables.map(sum, scale)
end

---@param a ea.Product[]
---@param b ea.Product[]
---@return ea.Product[]
local function added(a, b)
  local sum, like = {}, {}
  for _, product in ipairs(tables.joined({ a, b })) do
    local key = key_of(product)
    local earlier = like[key]
    if earlier then
      local total = earlier.coefficient + product.coefficient
      earlier.coefficient = math.abs(total) > 1e-14 * math.abs(product.coefficient) and total or 0
    else
      like[key] = tables.copy(product)
      sum[#sum + 1] = like[key]
    end
  end
  return tables.filter(sum, function(product) return product.coefficient ~= 0 end)
end

---@param sum ea.Product[]
---@return ea.Product[] varying
---@return number constant
local function split(sum)
  local fixed = tables.filter(sum, function(product) return not product[1] end)[1]
  return tables.filter(sum, function(product) return product[1] end),
    fixed and fixed.coefficient or 0
end

---@param a ea.Product
---@param b ea.Product
---@return ea.Product
local function multiplied(a, b)
  local like, product = {}, { coefficient = a.coefficient * b.coefficient }
  for _, factor in ipairs(tables.joined({ a, b })) do
    local power = factor.power + (like[factor.key] and like[factor.key].power or 0)
    like[factor.key] = power ~= 0 and tables.copy(factor, { power = power }) or nil
  end
  for i, key in ipairs(tables.sorted_keys(like)) do
    product[i] = like[key]
  end
  return product
end

---@param sum ea.Product[]
---@param product ea.Product
---@return ea.Product[]
local function times_each(sum, product)
  return tables.map(sum, function(each) return multiplied(each, product) end)
end

---@param sum ea.Product[]
---@param sign integer -1 for its inverse
---@return ea.Product # each base with the least power that it has in any term, 0 if it is absent
local function common_factor(sum, sign)
  local least, counts, common = {}, {}, { coefficient = 1 }
  for _, factor in ipairs(tables.joined(sum)) do
    local key = factor.key
    least[key] = least[key] and least[key].power < factor.power and least[key] or factor
    counts[key] = (counts[key] or 0) + 1
  end
  for _, key in ipairs(tables.sorted_keys(least)) do
    local power = least[key].power
    if power < 0 or counts[key] == #sum then
      common[#common + 1] = tables.copy(least[key], { power = sign * power })
    end
  end
  return common
end

---@param name string
---@param a? ea.Expression
---@param b? ea.Expression
---@return ea.Expression? # the two joined, or whichever there is
local function join(name, a, b) return a and b and { name, a, b } or a or b end

---@param base ea.Expression
---@return boolean
function Algebra:is_nonnegative(base)
  local range = expression.range(base, self.box)
  return range ~= nil and range.lower >= 0
end

---@param base ea.Expression
---@param power number above 0
---@return ea.Expression
function Algebra:write_power(base, power)
  local allowed = self.allowed
  if power == 1 then return base end
  for name, own in pairs(POWERS) do
    if power == own and allowed[name] then return { name, base } end
  end
  if allowed.pow or power % 0.5 ~= 0 or power > 16 then return { "pow", base, power } end
  if power == 0.5 then return { "sqrt", base } end
  if power % 2 == 0 and allowed.square then
    return { "square", self:write_power(base, power / 2) }
  end
  return { "*", base, self:write_power(base, power - 1) }
end

---Factors with the same or opposite powers share one, as in (a / b)^2.
---@param product ea.Product
---@param coefficient number
---@return ea.Expression
function Algebra:write_product(product, coefficient)
  local above, below = {}, {}
  for _, factor in ipairs(product) do
    local side, power = factor.power > 0 and above or below, math.abs(factor.power)
    side[power] = side[power] or {}
    table.insert(side[power], factor.base)
  end
  local whole = math.floor(1 / coefficient + 0.5)
  local divides = next(above)
    and self.allowed["/"]
    and whole > 2
    and whole < 100
    and 1e6 % whole ~= 0
  divides = divides and 1 / whole == coefficient
  local top, bottom =
    not divides and coefficient ~= 1 and coefficient or nil, divides and whole or nil
  for _, power in ipairs(tables.sorted_keys(tables.copy(above, below))) do
    local up, down = power == 1 and top or nil, power == 1 and bottom or nil
    for _, base in ipairs(above[power] or {}) do
      up = join("*", up, base)
    end
    for _, base in ipairs(below[power] or {}) do
      down = join("*", down, base)
    end
    if power == 1 then
      top, bottom = up, down
    elseif up then
      top = join("*", top, self:write_power(join("/", up, down), power))
    else
      bottom = join("*", bottom, self:write_power(down, power))
    end
  end
  return join("/", top or 1, bottom)
end

---@param sum ea.Product[] with no constant
---@return ea.Product[][] # those whose coefficients have one magnitude, unless that is 1
local function by_magnitude(sum)
  local groups, like = {}, {}
  for i, product in ipairs(sum) do
    local magnitude = math.abs(product.coefficient)
    local key = magnitude == 1 and i or ("%.13g"):format(magnitude)
    if not like[key] then
      like[key] = {}
      groups[#groups + 1] = like[key]
    end
    table.insert(like[key], product)
  end
  return groups
end

---@param sum ea.Product[]
---@return ea.Expression # with a positive term first, and a constant at the root, if there are any
function Algebra:write(sum)
  local varying, offset = split(sum)
  local plus, minus, tree = {}, {}, nil
  table.sort(varying, function(a, b) return key_of(a) < key_of(b) end)
  for _, group in ipairs(by_magnitude(varying)) do
    local product, lead = group[1], group[1].coefficient
    if group[2] then
      local inside = tables.map(
        group,
        function(each)
          return tables.copy(each, { coefficient = each.coefficient * lead > 0 and 1 or -1 })
        end
      )
      product = single(self:write(inside), 1, lead)
    end
    table.insert(lead < 0 and minus or plus, product)
  end
  if not plus[1] and minus[1] then
    local opposite = self:write(scaled(varying, -1))
    if offset ~= 0 then return { "-", offset, opposite } end
    if minus[1].coefficient == -1 then return { "neg", opposite } end
  end
  for _, product in ipairs(tables.joined({ plus, minus })) do
    local sign = tree and product.coefficient < 0 and -1 or 1
    tree =
      join(sign < 0 and "-" or "+", tree, self:write_product(product, sign * product.coefficient))
  end
  return join("+", tree, offset ~= 0 and offset or nil) or 0
end

---Makes one product of a sum, and takes out the coefficient that leaves the fewest inside.
---@param sum ea.Product[] that is not empty
---@return ea.Product
function Algebra:as_product(sum)
  if not sum[2] then return sum[1] end
  local common = self.form == "factored" and common_factor(sum, 1) or {}
  if common[1] then
    local inverse = common_factor(sum, -1)
    return multiplied(common, self:as_product(times_each(sum, inverse)))
  end
  local pivot, most = 1, 0
  for _, candidate in ipairs((split(sum))) do
    local magnitude = math.abs(candidate.coefficient)
    local function shares(each) return each[1] and math.abs(each.coefficient) == magnitude end
    local count = #tables.filter(sum, shares) + (magnitude == 1 and 0.5 or 0)
    if count > most then
      pivot, most = magnitude, count
    end
  end
  if not tables.any(sum, function(each) return each.coefficient > 0 end) then pivot = -pivot end
  return single(self:write(scaled(sum, 1, pivot)), 1, pivot)
end

---@param product ea.Product
---@return ea.Product # in which each sum that is never positive has its signs turned
function Algebra:with_positive_bases(product)
  local result = { coefficient = product.coefficient }
  for _, factor in ipairs(product) do
    local base, power, sign = factor.base, factor.power, 1
    local range = expression.range(base, self.box)
    if range and range.upper <= 0 and power % 1 == 0 and (base[1] == "+" or base[1] == "-") then
      base, sign = self:write(scaled(self:read(base), -1)), (-1) ^ power
    end
    result = multiplied(result, single(base, power, sign))
  end
  return result
end

---@param sum ea.Product[]
---@param power number
---@return ea.Product[]
function Algebra:raised(sum, power)
  if value_of(sum) or power == 0 then return constant((value_of(sum) or 1) ^ power) end
  local product = self:as_product(sum)
  if power % 1 ~= 0 then product = self:with_positive_bases(product) end
  local function may_be_negative(factor) return not self:is_nonnegative(factor.base) end
  if power % 1 ~= 0 and (product.coefficient < 0 or tables.any(product, may_be_negative)) then
    local magnitude = math.abs(product.coefficient)
    return { single(self:write(scaled(sum, 1, magnitude)), power, magnitude ^ power) }
  end
  local result = { coefficient = product.coefficient ^ power }
  for _, factor in ipairs(product) do
    local base, own = factor.base, factor.power * power
    if base[1] == "exp" and math.abs(own) ~= 1 then
      base, own = { "exp", self:write(scaled(self:read(base[2]), own)) }, 1
    end
    result = multiplied(result, single(base, own, 1))
  end
  return { result }
end

---@param a ea.Product[]
---@param b ea.Product[]
---@return ea.Product[]
function Algebra:times(a, b)
  if value_of(a) then return scaled(b, value_of(a) or 0) end
  if value_of(b) then return scaled(a, value_of(b) or 0) end
  if self.form == "expanded" and not (a[2] and b[2]) then
    return a[2] and times_each(a, b[1]) or times_each(b, a[1])
  end
  return { multiplied(self:as_product(a), self:as_product(b)) }
end

---@param name "sin"|"cos"
---@param phase number
---@return string name of the same wave, with the phase nearest to 0
---@return number phase
---@return number sign
function Algebra:least_phase(name, phase)
  local step = self.allowed.sin and self.allowed.cos and 1 or 2
  local turns = step * math.floor(phase / (step * math.pi / 2) + 0.5)
  local quarter = (turns + (name == "cos" and 1 or 0)) % 4
  return quarter % 2 == 0 and "sin" or "cos", phase - turns * math.pi / 2, quarter < 2 and 1 or -1
end

---A function of one operand, with constants and signs taken out of it where that is possible.
---@param name string
---@param sum ea.Product[]
---@return ea.Product[]
function Algebra:call(name, sum)
  local varying, offset = split(sum)
  local factor, is_rounded = 1, (offset * 1000) % 1 == 0
  if name == "exp" and math.abs(offset) < 20 and not is_rounded then
    sum, factor = varying, math.exp(offset)
  elseif (name == "sin" or name == "cos") and not is_rounded then
    name, offset, factor = self:least_phase(name, offset)
    sum = added(varying, constant(math.abs(offset) < PHASE_SLACK and 0 or offset))
  end
  if PARITIES[name] and not tables.any(sum, function(each) return each.coefficient > 0 end) then
    sum, factor = scaled(sum, -1), factor * PARITIES[name]
  end
  local operand = self:write(sum)
  if operand[1] and operand[1] == INVERSES[name] then
    return scaled(self:read(operand[2]), factor)
  end
  if name == "log" and POWERS[operand[1]] and self:is_nonnegative(operand[2]) then
    return scaled(self:call(name, self:read(operand[2])), POWERS[operand[1]])
  end
  if name == "abs" and self:is_nonnegative(operand) then return scaled(sum, factor) end
  return { single({ name, operand }, 1, factor) }
end

---Any function of one indicator alone is a + b * indicator.
---@param tree ea.Expression
---@return ea.Product[]?
function Algebra:line_in_indicator(tree)
  local only ---@type integer?
  local function value_at(cell)
    local function leaf(each)
      if type(each) == "number" then return each end
      only = only or each.variable
      return each.variable == only and self.box[only].indicator and cell or 0 / 0
    end
    local function node(name, a, b)
      return a == a and b == b and expression.VALUES[name](a, b) or 0 / 0
    end
    return expression.fold(tree, leaf, node)
  end
  local off, on = value_at(0), value_at(1)
  if not only or on - off ~= on - off then return nil end
  return added({ single({ variable = only }, 1, on - off) }, constant(off))
end

---@param tree ea.Expression
---@return ea.Product[]
function Algebra:read(tree)
  if type(tree) == "number" then return constant(tree) end
  if tree.variable then return { single(tree, 1, 1) } end
  local line = not expression.ARITHMETIC[tree[1]] and self:line_in_indicator(tree)
  if line then return line end
  local name, a = tree[1], self:read(tree[2])
  local b = tree[3] and self:read(tree[3]) or a
  local x, y = value_of(a), value_of(b)
  if x and y then return constant(expression.VALUES[name](x, y)) end
  if name == "+" or name == "-" then return added(a, scaled(b, name == "+" and 1 or -1)) end
  if name == "*" or name == "/" then
    return self:times(a, name == "*" and b or self:raised(b, -1))
  end
  if name == "neg" then return scaled(a, -1) end
  if POWERS[name] or name == "pow" and y and math.abs(y) < 1e6 then
    return self:raised(a, POWERS[name] or y)
  end
  if not tree[3] then return self:call(name, a) end
  if name == "pow" and x and x > 0 and self.form == "expanded" and self.allowed.exp then
    return self:call("exp", scaled(b, math.log(x)))
  end
  if name == "min" or name == "max" then
    local gap = expression.range(self:write(added(a, scaled(b, -1))), self.box)
    if gap and (gap.lower >= 0 or gap.upper <= 0) then
      return (gap.lower >= 0) == (name == "max") and a or b
    end
  end
  return { single({ name, self:write(a), self:write(b) }, 1, 1) }
end

---@param tree ea.Expression
---@param allowed table<string, any> operators
---@param box ea.Box
---@param form? "expanded"|"factored"
---@return ea.Expression # a new tree, which shares no node with another or with itself
function algebra.simplify(tree, allowed, box, form)
  local self = setmetatable({ allowed = allowed, box = box, form = form }, Algebra)
  -- What cancels in one pass can leave a sum inside a sum.
  return expression.copy(self:write(self:read(self:write(self:read(tree)))))
end

return algebra
