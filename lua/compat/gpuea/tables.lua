-- For copies of the scripts of release 0.1.
local tables = require("gpuea.base.tables")

return { joined = tables.joined }
