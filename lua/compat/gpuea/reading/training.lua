-- For copies of the scripts of release 0.1.
local training = require("gpuea.data.reading.training")

return { read = training.read, summary = training.summary }
