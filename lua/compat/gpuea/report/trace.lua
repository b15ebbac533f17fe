-- For copies of the scripts of release 0.1.
local search = require("gpuea.cli.search")

return { watch = search.note_for_report }
