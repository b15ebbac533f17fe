-- The kinds of model. What differs between them is behind this table, but for their files and
-- exports.
local kinds = {}

---@class (private) ea.Kind
---@field plan fun(content: ea.ModelContent, attributes: ea.Attribute[], values: boolean?): table
---@field text fun(content: ea.ModelContent): string

kinds.NAMES = { "list", "ensemble", "sum" }

---@param content ea.ModelContent
---@return ea.Kind
function kinds.of(content) return require("gpuea.model.kinds." .. content.kind) end

return kinds
