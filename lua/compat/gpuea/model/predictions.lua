-- For copies of the scripts of release 0.1.
local predictions = require("gpuea.cli.predictions")

return { write = predictions.write }
