-- A model as a rule file of the original BioHEL's tools.
local errors = require("gpuea.base.errors")
local output = require("gpuea.base.output")
local phenotype = require("gpuea.model.phenotype")

---@param content ea.ModelContent
---@param wanted ea.Wanted
---@return string
return function(content, wanted)
  if wanted.result ~= "prediction" then
    errors.fail("export: the biohel format gives only the class, and not the %s", wanted.result)
  end
  local lines, notes = phenotype.lines(content)
  for r = 1, #lines - 2 do
    -- Without its number, an early rule with no conditions would be read back as a stray line.
    if not content.lists[1][r].conditions[1] then lines[r] = r - 1 .. ":" .. lines[r] end
  end
  if notes[1] then
    output.notice(
      "the biohel format cannot say all of this model, so notes follow the rules. "
        .. "The original's programs need them removed (grep -v '^#'), and may then differ "
        .. "on missing or unseen values, and on escaped names"
    )
  end
  return table.concat(table.move(notes, 1, #notes, #lines + 1, lines), "\n") .. "\n"
end
