-- Keeps a copy of Lua's library from the start. A script may replace a function, say with a
-- protected `math.log`, and the compiler must not take the replacement for the original.
local copy = require("gpuea.base.tables").copy

return { math = copy(math), bit = copy(bit), table = copy(table), _G = copy(_G) }
