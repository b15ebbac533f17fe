-- For copies of the scripts of release 0.1.
local batches = require("gpuea.learn.batches")
local covering = require("gpuea.learn.covering")

local function deal(train, rows, jobs, method)
  local own = batches.deal(train, jobs, covering.batch_size(train, rows, method))
  for _, batch in ipairs(own) do
    batch.of, batch.rows, batch.method = #jobs, rows, method
  end
  return own
end

return { deal = deal, collect = batches.collect, is_late = batches.must_stop }
