-- Cells of CSV that a spreadsheet would run as formulas.
local output = require("gpuea.base.output")
local text = require("gpuea.base.text")

local spreadsheet = {}

-- These start as a formula does, but can neither call a function nor name a cell.
local HARMLESS = {
  "^[-+=@/]+$", -- signs alone, such as the classes + and -
  "^[-+]%$?[%d.,' ]*%d%.?%s*%%?$", -- a number with groups of digits, an amount or a percentage
  "^%+[%d ()./-]+$", -- a phone number
  "^%+[%d ()./-]+%d ?e?xt?%.? ?%d+$", -- with an extension
}

---@param cell string
---@return boolean
local function is_formula(cell)
  if not cell:find("^%s*[-+=@]") then return false end
  cell = text.trim(cell)
  if tonumber((cell:gsub(",", "."))) then return false end
  for _, pattern in ipairs(HARMLESS) do
    if cell:find(pattern) then return false end
  end
  return true
end

---@return fun(cell: string): string # makes a formula text, with a notice for the first
function spreadsheet.escaper()
  local told = false
  return function(cell)
    if not is_formula(cell) then return cell end
    if not told then
      local form = "a spreadsheet would run %s as a formula, so all such cells get a ' in front; "
        .. "--verbatim leaves them as they are"
      output.notice(form:format(text.show(cell)))
    end
    told = true
    return "'" .. cell
  end
end

return spreadsheet
