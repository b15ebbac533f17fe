-- For copies of the scripts of release 0.1.
local task = require("gpuea.optim.task")

return { FLAGS = task.flags() }
