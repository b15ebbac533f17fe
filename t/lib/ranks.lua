-- Running the binary under a real mpirun.
local tap = require("tap")

local ranks = {}

function ranks.available()
  if tap.shell('command -v mpirun && ls "${GPUEA%/*}/gpuea-mpi.so"').status == 0 then
    return true
  end
  assert(not os.getenv("GPUEA_REQUIRE_MPI"), "there is no mpirun, or no plug-in")
  return tap.skip("there is no mpirun, or no plug-in")
end

-- Open MPI leaks, refuses root, and wants a core for each rank. A hang ends as status 124.
local LAUNCH = 'ASAN_OPTIONS="$ASAN_OPTIONS:detect_leaks=0" OMPI_ALLOW_RUN_AS_ROOT=1 '
  .. "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_pml=ob1 "
  .. "PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe OMPI_MCA_mpi_yield_when_idle=1 "
  .. 'OMPI_MCA_odls_base_sigkill_timeout=0 timeout 300 mpirun -n %d "%s" %s'

function ranks.run(count, arguments, program)
  if count == 1 then return tap.shell("gpuea " .. arguments) end
  return tap.shell(LAUNCH:format(count, program or "$GPUEA", arguments))
end

function ranks.script(count, source, flags)
  local preamble =
    'local tap = require("tap") local function say(...) print(tap.dump({ ... })) end '
  return ranks.run(
    count,
    "run " .. tap.write("ranks.lua", preamble .. source) .. " --quiet " .. (flags or "")
  )
end

-- The script must print the same on 1, 2 and 3 ranks.
function ranks.alike(name, source, flags)
  local want = ranks.script(1, source, flags)
  tap.ok(want.status == 0 and #want.out > 20, name, tap.dump(want))
  for count = 2, 3 do
    local got = ranks.script(count, source, flags)
    tap.is(got.status == 0 and got.out or got.err, want.out, ("the same on %d ranks"):format(count))
  end
end

return ranks
