-- For copies of the scripts of release 0.1. `input.read` now does the preparing.
return { defaults = require("gpuea.learn.original").defaults, prepare = function() end }
