---@meta gpuea.editor
-- The private C module that src/cli/editor.c implements.

local editor = {}

---@param entries integer how many its history holds
---@return ea.Handle editor
function editor.open(entries) end

---@param handle ea.Handle
---@param prompt string
---@param complete fun(before_cursor: string): string?, string? what Tab inserts, and what it lists
---@return string? line nil at the end of the input, and after Ctrl-C
function editor.read(handle, prompt, complete) end

---@param handle ea.Handle
---@param entry string
function editor.remember(handle, entry) end

---Tries to make the missing folders above a file, for this user alone.
---@param path string
function editor.make_parents(path) end

return editor
