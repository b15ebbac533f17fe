-- For copies of the scripts of release 0.1.
local text = require("gpuea.base.text")

return { show = text.show, count = text.count }
