#!/usr/bin/env t/run
-- The `history` of a result.
local history = require("gpuea.optim.history")
local tap = require("tap")

require("gpuea.base.context").quiet = true

local function solve(more)
  local options = { objective = "rastrigin", dim = 4, evaluations = 20000, device = "cpu" }
  for key, value in pairs(more) do
    options[key] = value
  end
  return ea.minimize(options)
end

local function is_sound(result, sign, least, name)
  local list, ordered = result.history, true
  for k = 2, #list do
    ordered = ordered
      and list[k].evaluations > list[k - 1].evaluations
      and sign * list[k].best <= sign * list[k - 1].best
  end
  tap.ok(
    ordered and #list >= least and #list <= 200,
    name .. ": in order, and bounded",
    tap.dump(list)
  )
  tap.is(
    list[#list],
    { evaluations = result.evaluations, best = result.best },
    "it ends with the result"
  )
end

local path = tap.folder .. "/saved"
for _, algorithm in ipairs(require("optim").ALGORITHMS) do
  local whole = solve({ algorithm = algorithm })
  is_sound(whole, 1, 3, algorithm)
  is_sound(solve({ algorithm = algorithm, maximize = true }), -1, 3, algorithm .. ", maximising")
  -- A callback sees every generation by itself, so it knows what each entry must say.
  local seen, wanted = {}, {}
  solve({ algorithm = algorithm, callback = function(r) seen[r.evaluations] = r.best end })
  for k, entry in ipairs(whole.history) do
    wanted[k] =
      { evaluations = entry.evaluations, best = seen[entry.evaluations] or k == 1 and entry.best }
  end
  tap.is(whole.history, wanted, "each entry is the best at that count")
  os.remove(path)
  solve({ algorithm = algorithm, generations = 7, checkpoint = path })
  tap.is(
    solve({ algorithm = algorithm, checkpoint = path }).history,
    whole.history,
    "and the same when resumed"
  )
end
tap.ok(
  #solve({ algorithm = "cmaes", restarts = "none" }).history > 30,
  "one slice has many entries"
)
if tap.card() then is_sound(solve({ algorithm = "de", device = "cuda" }), 1, 3, "on a card") end

local walled =
  solve({ inequalities = { function(x) return 19 - x[1] - x[2] - x[3] - x[4] end } }).history
tap.ok(
  walled[1].violation > 0 and walled[#walled].violation == nil,
  "violations, until there is none"
)

local many = solve({
  objective = function(x, _, k) return math.sin(k * x[1]) + x[1] ^ 2 end,
  data = { 3, 4 },
  lower = -5,
  upper = 5,
})
is_sound(many[2], 1, 3, "one of many problems")

local optimizer = ea.optimizer({ dim = 2, lower = -5, upper = 5, evaluations = 300 })
tap.is(optimizer:result().history, {}, "empty before there is a best")
for points in optimizer.ask, optimizer do
  local values = {}
  for i, x in ipairs(points) do
    values[i] = x[1] ^ 2 + math.abs(x[2])
  end
  optimizer:tell(values)
  optimizer:result().history[1].best = -1
end
is_sound(optimizer:result(), 1, 10, "ask and tell, whose results are copies")

local h, most, looks = history.new(), 0, 0
while h.due < 1e15 do
  history.note(h, math.ceil(h.due), function() return {} end)
  most, looks = math.max(most, #h.entries), looks + 1
end
tap.ok(most == 199 and #h.entries >= 100 and looks < 1000, "a very long search", looks)
tap.done()
