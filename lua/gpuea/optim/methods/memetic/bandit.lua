-- Learns which of several choices pay, by probability matching. Each keeps a small share, and old
-- results fade, since what pays changes as a search goes on.
local bandit = {}

local LEAST_SHARE = 0.15 -- of all draws, which is spread evenly
local MEMORY = 0.95 -- of its results, from one lesson to the next

---@class ea.Bandit
---@field tries number[]
---@field rewards number[]

---@param count integer of the choices
---@return ea.Bandit
function bandit.new(count)
  local b = { tries = {}, rewards = {} }
  for k = 1, count do
    b.tries[k], b.rewards[k] = 0, 0
  end
  return b
end

---@param b ea.Bandit
function bandit.forget(b)
  for k = 1, #b.tries do
    b.tries[k], b.rewards[k] = MEMORY * b.tries[k], MEMORY * b.rewards[k]
  end
end

---@param b ea.Bandit
---@param k integer
---@param tries number
---@param reward number of them all
function bandit.note(b, k, tries, reward)
  b.tries[k], b.rewards[k] = b.tries[k] + tries, b.rewards[k] + reward
end

---A choice that has hardly been tried is taken to pay as the average does.
---@param b ea.Bandit
---@return number[] # that sum to 1
function bandit.shares(b)
  local count, tries, rewards = #b.tries, 0, 0
  for k = 1, count do
    tries, rewards = tries + b.tries[k], rewards + b.rewards[k]
  end
  local shares, total, doubt = {}, 0, 0.02 / count
  for k = 1, count do
    local rate = (b.rewards[k] / rewards + doubt) / (b.tries[k] / tries + doubt)
    shares[k] = rate == rate and rate ^ 2 or 1
    total = total + shares[k]
  end
  for k = 1, count do
    shares[k] = LEAST_SHARE / count + (1 - LEAST_SHARE) * shares[k] / total
  end
  return shares
end

---@param shares number[]
---@param uniform number between 0 and 1
---@return integer
function bandit.draw(shares, uniform)
  for k = 1, #shares - 1 do
    uniform = uniform - shares[k]
    if uniform < 0 then return k end
  end
  return #shares
end

return bandit
