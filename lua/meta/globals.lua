---@meta
-- What the runner gives to every script.

---@type ea
ea = nil
