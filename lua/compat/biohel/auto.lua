-- For copies of the scripts of release 0.1.
local covering = require("gpuea.learn.covering")
local relearn = require("gpuea.learn.relearn")

local function accepts(batch, l, _, score)
  return score.length > 0 and score.error < 1 - score.positives / batch.rows:count(nil, l)
end

local function learn(learner, tasks)
  covering.auto(learner.given, tasks, function(rows, jobs, method)
    method.accepts, method.seconds = accepts, method.deadline
    function method.afterwards(batch)
      batch.settings, batch.choose_default = method, learner.settle
      relearn.lists(batch, learner.evolve)
    end
    learner.learn(rows, jobs, method)
  end)
end

return { learn = learn }
