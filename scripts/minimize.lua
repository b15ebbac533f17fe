-- The command line of `ea.minimize`, which seeks a function's minimum with a method that suits it.
-- In a copy, you can declare flags of your own and pass more options to `search:minimize`.
local ea = require("gpuea")

-- luacheck: no unused (`gpuea run -i` offers `options` and `result` at its prompt)
local options, search = ea.search_options {
  about = "Seeks a function's minimum. With no --objective or --command, it runs an example.",
  minimize = true,
}

local result = search:minimize()
search:report()
