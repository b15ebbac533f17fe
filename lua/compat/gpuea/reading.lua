-- For copies of the scripts of release 0.1.
local reading = require("gpuea.data.reading")

return { OPTIONS = reading.OPTIONS }
