-- A model as source text in other languages. Names and values appear only as quoted text.
local export = {}

export.FORMATS = { "sql", "python", "c", "lua", "biohel" }

---@param content ea.ModelContent
---@param format string one of FORMATS
---@return string
function export.source(content, format) return require("gpuea.model.export." .. format)(content) end

return export
