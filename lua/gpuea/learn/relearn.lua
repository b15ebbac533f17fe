-- Relearns each rule of a finished list in its place, for what it adds to the rules after it.
local input = require("gpuea.learn.input")

local relearn = {}

---Goes once through the rules. One that gains no more rows than its tests cost is dropped.
---@param batch ea.Batch
---@param evolve function the learner's GA loop
---@param at table<integer, integer> each list's current rule. Lists without one take no part
---@param seed integer
---@return table<ea.Rule, number>? gains nothing if learning must stop
local function pass(batch, evolve, at, seed)
  local rows, gains, parts, lists, skipped = batch.rows, {}, {}, {}, {}
  for l, job in ipairs(batch) do
    parts[l], lists[l] = job.part, job.rules
    skipped[l] = not at[l] and { class = job.rules.default } or nil
  end
  rows:reset(parts, lists)
  rows:remove_each(skipped)
  if batch.population then batch.population:free() end
  batch.population = nil -- the next one starts from this pass's seed
  while true do
    local goals, complete, accepted = {}, {}, {}
    for l, job in ipairs(batch) do
      goals[l] = { cost = job.goal.cost, rule = job.rules[at[l]] }
      if goals[l].rule then
        rows:focus(l)
      elseif at[l] then
        batch:choose_default(l)
        at[l], complete[l] = nil, { class = job.rules.default }
      end
    end
    if not next(at) then return gains end
    rows:remove_each(complete)
    local rules, scores = evolve(batch, goals, seed)
    if not rules then return nil end
    for l, r in pairs(at) do
      local rule = rules[l]
      if rule and scores[l].error < 0 then
        batch[l].rules[r], accepted[l], gains[rule], at[l] = rule, rule, -scores[l].error, r + 1
      else
        table.remove(batch[l].rules, r)
      end
    end
    rows:remove_each(accepted)
  end
end

---Drops the rules that gain least. The next pass lets the others grow into their place.
---@param rules ea.RuleList
---@param gains table<ea.Rule, number>
---@param most integer
local function shrink(rules, gains, most)
  while #rules > most do
    local least = #rules
    for r = #rules, 1, -1 do
      if gains[rules[r]] < gains[rules[least]] then least = r end
    end
    table.remove(rules, least)
  end
end

---Makes the passes that the settings ask for, and for a list over --max-rules at least two.
---@param batch ea.Batch
---@param evolve function the learner's GA loop
function relearn.lists(batch, evolve)
  local settings, most, last = batch.settings, batch.settings.cut_to or math.huge, {}
  for l, job in ipairs(batch) do
    last[l] = math.max(settings.passes, #job.rules > most and 1 or 0)
  end
  for number = 1, math.huge do
    local at = {}
    for l = 1, #batch do
      at[l] = number <= last[l] and 1 or nil
    end
    local gains = next(at) and pass(batch, evolve, at, input.derived_seed(settings.seed, number))
    if not gains then return end
    for l, job in ipairs(batch) do
      if #job.rules > most then
        shrink(job.rules, gains, most)
        last[l] = math.max(last[l], number + 1)
      end
    end
  end
end

return relearn
