-- Fuses neighbouring kernels of a recording, so that one launch takes each individual through all
-- of them while its rows are in the cache. Each kernel keeps its own source, draws and faults.
local array = require("gpuea.compute.array")
local core = require("gpuea.core")
local device = require("gpuea.compute.device")
local object = require("gpuea.base.object")
local program = require("gpuea.compute.program")
local sequence = require("gpuea.compute.sequence")
local tables = require("gpuea.base.tables")

local fusion = {}

local MAX_FUSED, MAX_ARGUMENTS = 8, 48 -- as in kernel_job.h
local LAUNCH_OPERATIONS = 6e7 -- about what a card can do in the time that a launch costs it

---What a call does to one of its arrays.
---@class ea.Access
---@field extent? ea.Extent nil if it is neither read nor written
---@field written boolean
---@field own_row boolean each individual touches only the row with its number
---@field view? "genes"|"fitness" if it is a population's

---A call of a kernel that is ready for its device.
---@class ea.Prepared
---@field launch fun() runs it alone
---@field obstacle? string why LuaJIT runs it
---@field device ea.Device
---@field count integer
---@field program ea.Program|table
---@field team integer
---@field given any[] its arguments
---@field fusable boolean
---@field next_call fun(): table counts a call, and returns it as `core.run_kernels` takes it
---@field check? fun() raises its fault

---@param call ea.Prepared
---@return ea.Access[]
local function accesses_of(call)
  local accesses = {}
  for position, parameter in ipairs(call.program.parameters) do
    if parameter.type then
      local state = object.state(call.given[position], array.class, "kernel")
      table.insert(accesses, {
        extent = (parameter.read or parameter.written) and array.extent(call.given[position])
          or nil,
        written = parameter.written,
        own_row = not parameter.other_rows,
        view = state.set and (state.columns and "genes" or "fitness"),
      })
    end
  end
  return accesses
end

---@param earlier ea.Access
---@param later ea.Access
---@param count integer
---@return boolean # whether all individuals must be done with the one before any starts the other
local function conflict(earlier, later, count)
  -- In between, a population takes in a new fitness, or refuses to give one for changed genes.
  if earlier.written and earlier.view and later.view then
    if earlier.view == "fitness" or later.view == "fitness" then return true end
  end
  local a, b = earlier.extent, later.extent
  if not (a and b and array.overlap(a, b)) then return false end
  local aligned = earlier.own_row and later.own_row and a.first == b.first
  return (earlier.written or later.written) and not aligned and count > 1
end

---@param earlier ea.Prepared
---@param later ea.Prepared
---@return boolean
local function can_follow(earlier, later)
  if not (earlier.fusable and later.fusable) then return false end
  if earlier.device ~= later.device or earlier.count ~= later.count then return false end
  local accesses = accesses_of(later)
  for _, first in ipairs(accesses_of(earlier)) do
    for _, second in ipairs(accesses) do
      if conflict(first, second, later.count) then return false end
    end
  end
  return true
end

---@param group ea.Prepared[]
---@return integer # the largest that any of them would have alone
local function team_of(group) return math.max(unpack(tables.pluck(group, "team"))) end

---A card builds a group as one program, so a kernel that came twice would be built twice. The group
---has one size of team, and the threads that this leaves idle must cost less than a launch.
---@param group ea.Prepared[]
---@return boolean
local function suits_card(group)
  local like, team, arguments, seen = group[1].program, team_of(group), 0, {}
  for _, member in ipairs(group) do
    local made = member.program
    local alike = made.fp64 == like.fp64 and made.rounding == like.rounding
    local idle = member.count * made.cost * (team / member.team - 1)
    if not alike or seen[made.source] or idle > LAUNCH_OPERATIONS then return false end
    arguments, seen[made.source] = arguments + #member.given, true
  end
  return arguments <= MAX_ARGUMENTS
end

---@param group ea.Prepared[]
---@param call ea.Prepared
---@return boolean
local function can_join(group, call)
  for _, member in ipairs(group) do
    if not can_follow(member, call) then return false end
  end
  return #group < MAX_FUSED
    and (call.device.name == "cpu" or suits_card(tables.joined({ group, { call } })))
end

---Writes the "generated.h" that fused_kernels.cu expects.
---@param group ea.Prepared[]
---@return string
function fusion.source(group)
  local sections, listed, arguments = { '#include "compiled.h"\n' }, {}, 0
  for k, member in ipairs(group) do
    sections[k + 1] = ("namespace member_%d {\n%s}\n"):format(k - 1, member.program.source)
    listed[k] = ("X(%d, %d, %s)"):format(k - 1, arguments, member.program.teamed)
    arguments = arguments + #member.given
  end
  sections[#sections + 1] = ("#define EA_MEMBERS(X) %s\n"):format(table.concat(listed, " "))
  return table.concat(sections, "\n")
end

---@param group ea.Prepared[]
---@return ea.Handle
local function kernel_for_card(group)
  local first = group[1]
  local made = program.of(nil, nil, first.program.fp64, first.program.rounding)
  local launch = program.launch_of({})
  made.source, launch.count, launch.team = fusion.source(group), first.count, team_of(group)
  return (core.kernel(device.handle(first.device), made, launch, program.overrides))
end

---Raises the first fault. The others are taken too, or a later call would find them.
---@param members ea.Prepared[]
local function raise_first(members)
  local first
  for _, member in ipairs(members) do
    local passed, failure = pcall(member.check)
    first = first or not passed and failure
  end
  if first then error(first, 0) end
end

---@param group ea.Prepared[]
---@return fun() launch
local function launcher(group)
  if not group[2] then return group[1].launch end
  local on, calls = group[1].device, {}
  local fused = on.name ~= "cpu" and kernel_for_card(group)
  local fallible = tables.filter(group, function(member) return member.check end)
  local function check() raise_first(fallible) end
  return function()
    for k, member in ipairs(group) do
      calls[k] = member.next_call()
    end
    core.run_kernels(fused, unpack(calls))
    if fallible[1] then device.watch(on, check) end
  end
end

---@param calls ea.Prepared[] in order
---@return fun()[] launches that do the same
local function plan(calls)
  local groups = {}
  for _, call in ipairs(calls) do
    if not (groups[1] and can_join(groups[#groups], call)) then groups[#groups + 1] = {} end
    table.insert(groups[#groups], call)
  end
  return tables.map(groups, launcher)
end

---@param preparers (fun(): ea.Prepared)[]
---@return fun() run
local function runner(preparers)
  local launches, moves
  return function()
    if moves ~= array.moves then
      local before = array.moves
      local prepared = tables.map(preparers, function(each) return each() end)
      if before == array.moves then
        launches, moves = plan(prepared), before
      else -- The calls have moved each other's arrays, so each must look again in its turn.
        launches = tables.map(preparers, function(each)
          return function() each().launch() end
        end)
      end
    end
    for k = 1, #launches do
      launches[k]()
    end
  end
end

---Records a call of a kernel. Neighbouring calls are one step, which is fused when it first runs,
---as only then is its device known.
---@param prepare fun(): ea.Prepared
---@param counter ea.Counter
---@param arrays ea.Array[]|false false if LuaJIT runs it
function fusion.record(prepare, counter, arrays)
  local steps = assert(device.recording)
  if not (steps[1] and steps[#steps].preparers) then
    local traits = { preparers = {}, counters = {}, heeds_latch = true }
    sequence.step(runner(traits.preparers), {}, traits)
  end
  local step = steps[#steps]
  table.insert(step.preparers, prepare)
  table.insert(step.counters, counter)
  local known = step.arrays
  step.arrays = known and arrays and table.move(arrays, 1, #arrays, #known + 1, known) or nil
end

return fusion
