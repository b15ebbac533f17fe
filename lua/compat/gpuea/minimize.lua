-- For copies of the scripts of release 0.1.
local minimize = require("gpuea.optim.minimize")

return { solve = minimize.solve }
