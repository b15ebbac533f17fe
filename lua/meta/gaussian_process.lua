---@meta
-- The functions of src/bind/gaussian_process.c, for gpuea.optim.methods.surrogate.

---@class ea.Core
local core = {}

---@param dim integer
---@param capacity integer the most points
---@return ea.Handle process
function core.gp(dim, capacity) end

---Forgets all points, and sets the kernel.
---@param process ea.Handle
---@param quadratic number the weight of its quadratic part
---@param length number the scale of Matérn's part
function core.gp_clear(process, quadratic, length) end

---@param process ea.Handle
---@param point number[]
---@param noise number the variance of its value's error
function core.gp_add(process, point, noise) end

---@param process ea.Handle
---@param values number[] one for each point
---@return number # their log-likelihood, but for a constant
function core.gp_fit(process, values) end

---@param process ea.Handle
---@param point number[]
---@param sloped? boolean
---@return number value
---@return number[] gradient if `sloped`
function core.gp_predict(process, point, sloped) end

---@param process ea.Handle
---@param number integer of a point
---@return number # what the other points predict for it
function core.gp_left_out(process, number) end
