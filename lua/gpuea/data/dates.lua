-- The cells and bounds of a date attribute are seconds since 1970 in UTC. This is their ISO text.
local core = require("gpuea.core")
local text = require("gpuea.base.text")

local dates = {}

local FIRST, BEYOND = -62135596800, 253402300800 -- the starts of the years 1 and 10000

---@type fun(written: string): number?
dates.parse = core.parse_date

---@param start string up to the whole seconds
---@param seconds number
---@return string? # with the fewest decimals that read back as the same number
local function with_fraction(start, seconds)
  for digits = 1, 9 do
    local written = start .. ("%." .. digits .. "f"):format(seconds % 1):sub(2)
    if dates.parse(written) == seconds then return written end
  end
end

---@param seconds number
---@return string? # 2026-01-31, 2026-01-31T14:05:09 and so on; nil if no such text is exact
function dates.iso(seconds)
  if not (seconds >= FIRST and seconds < BEYOND) then return nil end
  local t = os.date("!*t", math.floor(seconds))
  local day = ("%04d-%02d-%02d"):format(t.year, t.month, t.day)
  if seconds % 86400 == 0 then return day end
  local whole = ("%sT%02d:%02d:%02d"):format(day, t.hour, t.min, t.sec)
  return seconds % 1 == 0 and whole or with_fraction(whole, seconds)
end

---@param seconds number
---@return string
function dates.text(seconds) return dates.iso(seconds) or text.number(seconds) end

---The nearest moment that has an ISO text, for a language that compares dates as text.
---@param seconds number
---@return string
function dates.nearest_iso(seconds)
  local inside = math.max(FIRST, math.min(seconds, BEYOND - 1))
  return dates.iso(inside) or dates.iso(math.floor(inside)) --[[@as string]]
end

return dates
