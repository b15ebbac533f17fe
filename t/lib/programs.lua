-- Writes random Lua functions in the subset that compiles. They end, and index within range.
local programs = {}

local function pick(list) return list[math.random(#list)] end

-- What the functions capture. They are called with 6 genes.
programs.PRELUDE = [[
local scale, count, shift = 0.75, 4, { 0.5, -1.25, 2, 0.125, -3, 1.5 }
local order = { 3, 1, 6, 2, 5, 4 }
local model = { bias = -0.5, on = true, rows = { { 1, 2, 3, 4, 5, 6 }, { 0.5, 0, -1, 2, 1, -2 } } }
local points = { { t = 1, w = 0.5 }, { t = -2 }, { t = 0.25, w = 2 } }
local function squash(v) return v / (1 + math.abs(v)) * 3 end
local function pair(a, b)
  if a < b then return b - a, a end
  return a * 0.5, b, true
end
local function total(list, f)
  local s = 0
  for _, v in ipairs(list) do s = s + f(v) end
  return s
end
local zero, inf = 0, math.huge
local odd = { 0, -zero, inf, -inf, inf - inf, 1, -1, 0.5, -0.5, 2, -3, 2.5, -4 }
local tame = { 0, -zero, 0.5, -0.5, 2, -3 }
local function tell(v) return v ~= v and 9 or math.atan2(v, -1) + (v == 1 / 0 and 5 or 0) end
local function heir(own, parent) return setmetatable(own, { __index = parent }) end
local short, patchy = heir({ 1.5 }, { 5, 6, 7 }), heir({ 0.25, [4] = -2 }, heir({ 9, 8 }, shift))
local heirs = { short, heir({}, order), { 4, 3 }, heir({ -1, -2, -3 }, { 1, size = 2 }) }
local lazy = heir({ 2, 4, 8 }, function(_, k) return k end)
local styled = heir({ bias = 2 }, heir({ [1] = 3 }, model))
local function how_many(...) return select("#", ...) end
local function pass(...) return ... end
local function some(v, ...)
  if v > 1 then return v, ... end
  if v > 0 then return nil end
  if v > -1 then return v end
end
local function ever(v, w)
  if v > 0 then return v, w end
  return w
end
local function weigh(...)
  local s = 0
  for k = 1, select("#", ...) do s = s + k * (select(k, ...) or 0.25) end
  return s
end
local function till_nil(_, ...)
  local s = 0
  for k, v in ipairs({ ... }) do s = s + k * v end
  return s
end
]]

local function fill(form, scope, depth, parts)
  return (form:gsub("%$(%a)", function(letter) return parts[letter](scope, depth - 1) end))
end

local parts = {}

-- An index from 1 to 6.
function parts.i(scope, depth)
  if depth <= 0 then return pick(scope.indices) end
  local forms = {
    "$i",
    "$i",
    "($i % 6 + 1)",
    "(7 - $i)",
    "order[$i]",
    "(($i - 2 * $i) % n + 1)",
    "math.max($i, $i)",
    "(math.floor($i / 2) + 1)",
    "(bit.band($i * 5, 3) + 1)",
    "math.ceil($i / count)",
  }
  if scope.variables and not scope.straight then
    forms[#forms + 1] = "(math.floor(math.abs(squash($e))) + 1)"
  end
  return fill(pick(forms), scope, depth, parts)
end

function parts.v(scope) return pick(scope.variables) end

-- Infinite, NaN, a zero of either sign or a small number. Each step is exact or rounds as Lua does.
function parts.o(scope, depth)
  local leaves = {
    "odd[$i]",
    "odd[$i + 7]",
    "tame[$i]",
    "(x[$i] * 0)",
    "(x[$i] / zero)",
    "(x[$i] > 0 and $l or $l)",
    "($i - 3)",
    "(-($i - 1))",
    "(($i - 3) / -2)",
    "$l",
  }
  local forms = {
    "($o + $o)",
    "($o - $o)",
    "($o * $o)",
    "($o / $o)",
    "($o % $o)",
    "(- $o)",
    "$o ^ 0.5",
    "$o ^ 2",
    "$o ^ -1",
    "$o ^ 0",
    "(1 / $o ^ 0.5)",
    "(1 / math.sqrt($o))",
    "math.abs($o)",
    "math.floor($o)",
    "math.ceil($o) + zero", -- older interpreters round -0.75 up to 0, and their JIT to -0
    "math.min($o, $o)",
    "math.max($o, $o, $o)",
    "math.fmod($o, $o)",
    "(math.modf($o))",
    "select(2, math.modf($o))",
    "(math.frexp($o))",
    "select(2, math.frexp($o))",
    "math.ldexp($o, $l)",
    "bit.tobit($o)",
    "($o < $o and $o or $o)",
    "($o == $o and $o or $o)",
    "(function(p, q) if p <= q then return p end return q end)($o, $o)",
    "(function(p, q) if p >= q then return p end return q end)($o, $o)",
    "(function(p) return p < 1 and p or 1 / p end)(math.floor($o))",
  }
  if not scope.straight then
    leaves[#leaves + 1] = "odd[math.floor(math.abs(x[$i]) * 999) % #odd + 1]"
  end
  return "(" .. fill(pick(depth <= 0 and leaves or forms), scope, depth, parts) .. ")"
end

function parts.l()
  return pick({ "0", "(-zero)", "(1 / 0)", "(-inf)", "(0 / 0)", "1", "(-2)", "0.5" })
end

-- A finite number that tells what became of special values.
function parts.t(scope)
  local name = pick({ "exp", "log", "log10", "sqrt", "sin", "cos", "asin", "atan", "sinh", "tanh" })
  local forms = { "$o", "$o", "$o", "$o", "math." .. name .. "($o)", "$l ^ $o", "$o ^ $l" }
  return "tell(" .. fill(pick(forms), scope, math.random(2, 3), parts) .. ")"
end

-- Any number of values, with nil among them.
function parts.m(scope, depth)
  local leaves = {
    "x[$i]",
    "x[$i], nil, $i",
    "some(x[$i], 2, nil)",
    "ever(x[$i], $i)",
    "unpack(short, 1, 3)",
    "unpack(short)",
  }
  local forms = {
    "$i, $m",
    "pass($m)",
    "(pass($m))",
    "some(x[$i], $m)",
    "select($i, $m)",
    "select(2, $m)",
    "select(-1, 3, $m)",
    "select(-($i % 2) - 1, 1, 2, $m)",
  }
  return fill(pick(depth <= 0 and leaves or forms), scope, depth, parts)
end

-- A number from a list of values, or from a table with a metatable.
function parts.w(scope)
  local forms = {
    "(short[$i] or 0.5)",
    "patchy[$i]",
    "(heirs[$i % 4 + 1][$i] or -1)",
    "#heirs[$i % 4 + 1]",
    "short[3]",
    "total(heirs[$i % 4 + 1], squash)",
    "total(lazy, squash)",
    "styled.rows[2][$i] * styled.bias",
    "(styled[$i] or #styled)",
    "weigh(x[$i], $i, unpack(short, 1, 2))",
  }
  if not scope.straight then
    forms = {
      "how_many($m)",
      "how_many($m)",
      "weigh($m)",
      "weigh($m)",
      "till_nil($m)",
      "(pass($m) or 7)",
      "(tonumber((pass($m))) or 7)",
      "math.max(-1, ever(x[$i], $i))",
      "bit.bxor(ever($i - 3, $i))",
      "math.abs(ever(x[$i], $i))",
      unpack(forms),
    }
  end
  return fill(pick(forms), scope, math.random(2), parts)
end

function parts.e(scope, depth)
  local leaves = {
    "x[$i]",
    "x[$i]",
    "$v",
    "$v",
    "shift[$i]",
    "z[$i]",
    "$i",
    "scale",
    "model.bias",
    "model.rows[$i % 2 + 1][$i]",
    "r.a",
    "0.5",
    "-2",
    "3",
    "#x",
    "math.pi",
    "$t",
    "$w",
  }
  local forms = {
    "($e + $e)",
    "($e - $e)",
    "($e * $e)",
    "($e / (2 + math.abs($e)))",
    "(- $e)",
    "($e) ^ 2",
    "math.sin($e)",
    "math.cos($e)",
    "math.exp(squash($e))",
    "math.sqrt(math.abs($e))",
    "squash($e)",
    "math.min($e, $e)",
    "math.max($e, $e, $e)",
    "(($e + x[1]) % -1.7)",
    "math.floor($e + x[2])",
    "math.atan2($e, 9)",
    "math.tanh($e)",
    "math.log(1.5 + math.abs($e))",
    "($c and $e or $e)",
    "(pair($e, $e))",
    "math.fmod($e + x[3], 2)",
    "($e / 7)",
    "bit.bxor($i, -$i)",
    "total(shift, function(w) return w * squash($v) end)",
    "(points[$i % 3 + 1].w or $e)",
  }
  return fill(pick(depth <= 0 and leaves or forms), scope, depth, parts)
end

function parts.c(scope, depth)
  local forms = { "($e < $e + x[4])", "($e + x[5] >= $e)", "($i == $i)", "($i ~= 2)", "model.on" }
  if depth > 0 and not scope.straight then
    forms = {
      "($c and $c)",
      "($c or $c)",
      "(not $c)",
      "flag",
      "(maybe ~= nil)",
      "(x[$i + 2] ~= nil)",
      unpack(forms),
    }
  end
  return fill(pick(forms), scope, depth, parts)
end

local function within(scope, changes)
  local inner = setmetatable(changes, { __index = scope })
  if changes.index then inner.indices = { changes.index, changes.index, unpack(scope.indices) } end
  if changes.variable then inner.variables = { changes.variable, unpack(scope.variables) } end
  return inner
end

local function block(scope, depth)
  local lines = {}
  for k = 1, math.random(3) do
    lines[k] = parts.s(scope, depth)
  end
  return table.concat(lines, "\n")
end

local function loop(scope, depth)
  local i = "i" .. depth
  local heads = {
    "for @ = 1, n do",
    "for @ = n, 1, -1 do",
    "for @ = $i, #x, 2 do",
    "for @ = 1, count do",
    "for @ = $i, $i do",
    "for @ in ipairs(x) do",
    "for @, _ in ipairs(points) do",
  }
  local head = fill(pick(heads), scope, 1, parts):gsub("@", i)
  local inner = within(scope, { index = i, looping = true })
  local gathers = {
    "a = a + squash($e)",
    "b = b * (1 + squash($e) / 9)",
    "c = math.max(c, squash($e))",
    "local e = squash($e)\nif e < c then c = e end",
    "if $c then a = a - squash($e) end",
  }
  if math.random(2) == 1 then return ("%s\n%s\nend"):format(head, block(inner, depth - 1)) end
  inner.variables = { "d" }
  return ("%s\n%s\nend"):format(head, fill(pick(gathers), inner, 3, parts))
end

local function repeated(scope, depth)
  local k = "k" .. depth
  local inner = within(scope, { looping = true })
  local form = pick({
    "do local @ = 0\nwhile @ < 3 and $c do\n@ = @ + 1\n#\nend end",
    "do local @ = 0\nrepeat\n@ = @ + 1\n#\nuntil @ >= 3 or $c end",
    "for @ = 0, 1, 0.3 do\nd = squash(d + @)\n#\nend",
  })
  local before, after = form:gsub("@", k):match("(.*)#(.*)")
  return fill(before, scope, 2, parts) .. block(inner, depth - 1) .. fill(after, scope, 2, parts)
end

function parts.s(scope, depth)
  local forms = {
    "$v = squash($e)",
    "$v = squash($e)",
    "z[$i] = squash($e)",
    "r.a = squash($e)",
    "a, b = b, a",
    "c, d = pair(squash($e), squash($e))",
  }
  if not scope.straight then
    forms = {
      "flag = $c",
      "r = $c and { a = squash($e) } or r",
      "maybe = $c and squash($e) or nil",
      "d = maybe or d",
      "if $c and $c then return $e end",
      scope.looping and "if $c then break end" or "d = 1",
      unpack(forms),
    }
  end
  local kind = depth > 0 and math.random(scope.straight and 3 or 6) or 1
  if kind == 2 or kind == 3 then return loop(scope, depth) end
  if kind == 4 then return repeated(scope, depth) end
  if kind == 1 then return fill(pick(forms), scope, 3, parts) end
  local form = kind == 5 and "if %s then\n%s\nend"
    or "if %s then\n%s\nelseif %s then\n%s\nelse\n%s\nend"
  local inner = depth - 1
  return form:format(
    parts.c(scope, 2),
    block(scope, inner),
    parts.c(scope, 1),
    block(scope, inner),
    block(scope, inner)
  )
end

-- A straight function takes the same path for all genes, so the CPU runs it across individuals.
function programs.random(straight)
  local scope =
    { variables = { "a", "b", "c", "d" }, indices = { "1", "3", "n" }, straight = straight }
  return table.concat({
    "function(x, n)",
    "local a, b, c, d, flag, maybe = x[1], 1, x[2], 0, false, nil",
    "local z, r = {}, { a = 1 }",
    "for j = 1, n do z[j] = x[j] * j end",
    block(scope, 3),
    block(scope, 2),
    "return a + 2 * b + 3 * c + 5 * d + r.a + z[2] + z[n] + (flag and 1 or 0) + (maybe or 0)",
    "end",
  }, "\n")
end

-- A weighted sum of expressions with special values, lists of values and metatables.
function programs.corners(straight)
  local scope, terms = { indices = { "i", "i", "1", "3", "n" }, straight = straight }, {}
  for k = 1, 6 do
    terms[k] = ("s = s + (i + %d) * %s"):format(k, pick({ parts.t, parts.t, parts.w })(scope))
  end
  local extreme =
    fill(pick({ "math.min(m, $o)", "math.max(m, $o)", "math.max($o, m)" }), scope, 2, parts)
  return table.concat({
    "function(x, n)",
    "local s, m = 0, " .. parts.l(),
    "for i = 1, n do",
    "m = " .. extreme,
    table.concat(terms, "\n"),
    "end",
    "return s + tell(m + zero)",
    "end",
  }, "\n")
end

return programs
