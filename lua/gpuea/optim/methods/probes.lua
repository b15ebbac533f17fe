-- A batch of probes, which are points that differ from a base point in at most one variable. The
-- methods plan such a batch as a list of entries, each of which asks for no, one or two points.
local bundled = require("gpuea.compute.bundled")
local workspace = require("gpuea.optim.workspace")

local probes = {}

local MOST_GENES = 2 ^ 24 -- in the points that one base has in a batch

---@class ea.Probes
---@field counts ea.Array how many points each entry asks for
---@field variables ea.Array the variable that they change, or 0 for none
---@field genes ea.Array its values in the first and the second point
---@field ends ea.Array the row of each entry's last point in the batch

---How many variables a batch takes up, so that its size is bounded.
---@param dim integer
---@param most_points integer
---@param sides integer the most points for each variable
---@return integer
function probes.width(dim, most_points, sides)
  return math.max(1, math.min(dim, math.floor(math.min(most_points, MOST_GENES / dim) / sides)))
end

---@param run ea.Run
---@param entries integer the same number for each base
---@return ea.Probes
function probes.new(run, entries)
  return {
    counts = run:array { rows = entries, type = "integer" },
    variables = run:array { rows = entries, type = "integer" },
    genes = run:array { rows = entries, columns = 2 },
    ends = run:array { rows = entries }, -- Integers would cost a read, to check for overflow.
  }
end

---Gives the entries their rows. It waits for the device.
---@param plan ea.Probes
---@return integer # the rows of the batch
function probes.count(plan)
  local ends = plan.ends
  plan.counts:scan(ends)
  return workspace.slice(ends, ends.rows, ends.rows):get()[1]
end

-- stylua: ignore
local write = bundled.kernel("probes.write",
  "integer[] integer[] fp64[][] fp64[] fp64[][] fp64[][] integer",
function(entry, counts, variables, genes, ends, bases, points, width)
  local count = counts[entry]
  local function put(side)
    local base = bases[math.floor((entry - 1) / width) + 1]
    local point = points[ends[entry] - count + side]
    local variable, gene = variables[entry], genes[entry][side]
    for j = 1, #point do
      point[j] = j == variable and gene or base[j]
    end
  end
  if count >= 1 then put(1) end
  if count == 2 then put(2) end
end)

---@param run ea.Run
---@param plan ea.Probes
---@param bases ea.Array
---@param points ea.Array with room for the batch
---@param rows integer as `count` gave them, and at least 1
---@return ea.Array batch
function probes.write(run, plan, bases, points, rows)
  local entries = plan.counts.rows
  -- stylua: ignore
  run:launch(write, entries, plan.counts, plan.variables, plan.genes, plan.ends, bases, points,
    entries / bases.rows)
  return workspace.slice(points, 1, rows)
end

return probes
