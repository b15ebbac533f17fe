-- For copies of the scripts of release 0.1.
local file = require("gpuea.data.reading.file")

return { open = file.open, OPTIONS = file.OPTIONS }
