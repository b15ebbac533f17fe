-- For copies of the scripts of release 0.1.
local device = require("gpuea.compute.device")

return { resolve = device.resolve }
