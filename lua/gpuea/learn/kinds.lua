-- The kinds of model that a learner can declare. Nothing else on the path tells them apart.
---@class (private) ea.ModelKind
---@field tasks string[] that it can have
---@field example string the name of the bundled table that its commands learn with no --train
---@field flags table<string, true> of the flags that only some kinds take
---@field weighs_classes? boolean class weights shape its rules, and not only its decisions
---@field positive? fun(train: ea.Data): string of two classes, unless each model names its own
---@field unindexed? boolean it has no use for the index of rules, so `fit` gets no `rows`
---@field check_rows? fun(train: ea.Data) raises unless it can learn from these
---@field checked fun(rules: any, caller: string): table raises unless a learner gave one of these
---@field finished fun(jobs: ea.Job[]): table[] the members of a model whose jobs are all done
---@field so_far fun(setup: ea.Setup, task: ea.LearningTask): table[] those after an early end
---@field polish? fun(setup: ea.Setup, task: ea.LearningTask, members: table[], source: ea.Data)
---@field explain? fun(setup: ea.Setup, task: ea.LearningTask, members: table[]) gives notices
---@field describe? fun(learned: ea.Learned) adds its own keys to the result

---@type table<string, ea.ModelKind>
return {
  formula = require("gpuea.learn.kinds.formula"),
  list = require("gpuea.learn.kinds.list"),
  sum = require("gpuea.learn.kinds.sum"),
}
