-- The kinds of model. What differs between them is behind this table, but for their files and
-- exports.
local kinds = {}

---One rule behind a prediction, or the base of a sum.
---@class (private) ea.Reason
---@field rule? integer|string as in an outcome; the base has none
---@field contribution? number unknown if a list's counts are stale
---@field text? string

---Gives the reasons for a row, which counts from 1.
---@alias ea.Explainer fun(row: integer, outcome: ea.Outcome): ea.Reason[]

---@class (private) ea.Kind
---@field plan fun(content: ea.ModelContent, attributes: ea.Attribute[], values: boolean?): table
---@field explainer fun(content: ea.ModelContent, source: ea.Data): ea.Explainer
---@field part? string what an explanation calls its parts, if not rules
---@field text fun(content: ea.ModelContent): string

kinds.NAMES = { "list", "ensemble", "sum", "formula" }

---@param content ea.ModelContent
---@return ea.Kind
function kinds.of(content) return require("gpuea.model.kinds." .. content.kind) end

return kinds
