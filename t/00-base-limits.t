#!/usr/bin/env t/run
-- The memory and the cores that a process may use, and refusing what does not fit them.
local tap = require("tap")

local reader = tap.write(
  "reader.c",
  [[
#include <stdio.h>
#include "base/cgroup.h"
int main(void)
{
    ea_cgroup_limits limits = ea_cgroup_read("cgroup", "fs");
    printf("%.0f %g", limits.memory_bytes, limits.cores);
}]]
)
local built =
  tap.shell(("cc -Isrc -o $TEST_FOLDER/reader %s src/base/cgroup.c -lm -pthread"):format(reader))
assert(built.status == 0, built.err)

local function filling(folder, files)
  local steps = {}
  for path, line in pairs(files) do
    local form = 'mkdir -p "$(dirname %s/%s)"; echo "%s" >%s/%s; '
    steps[#steps + 1] = form:format(folder, path, line, folder, path)
  end
  return table.concat(steps)
end

for _, case in ipairs({
  { "no limit", "0::/\n", { ["memory.max"] = "max", ["cpu.max"] = "max 100000" }, "inf inf" },
  {
    "version 2 in a container",
    "0::/\n",
    { ["memory.max"] = "536870912", ["cpu.max"] = "150000 100000" },
    "536870912 1.5",
  },
  {
    "version 2 under Slurm, where the job has the limit",
    "0::/slurm/job_7/step_0/task_0\n",
    {
      ["slurm/job_7/step_0/task_0/memory.max"] = "max",
      ["slurm/job_7/step_0/memory.max"] = "9000",
      ["slurm/job_7/memory.max"] = "8000",
      ["slurm/job_8/memory.max"] = "10",
      ["slurm/cpu.max"] = "200000 50000",
    },
    "8000 4",
  },
  {
    "version 1 under Slurm",
    "5:cpuset:/other\n4:memory:/slurm/job_7\n3:cpuacct,cpu:/batch\n1:name=systemd:/\n0::/\n",
    {
      ["memory/memory.limit_in_bytes"] = "9223372036854771712",
      ["memory/slurm/job_7/memory.limit_in_bytes"] = "7000",
      ["cpu/cpu.cfs_quota_us"] = "-1",
      ["cpu/cpu.cfs_period_us"] = "100000",
      ["cpu/batch/cpu.cfs_quota_us"] = "50000",
      ["cpu/batch/cpu.cfs_period_us"] = "100000",
      ["cpu/other/cpu.cfs_quota_us"] = "1",
    },
    "7000 0.5",
  },
  {
    "version 1 in a container, whose group is mounted as the root",
    "4:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc\n",
    {
      ["memory/memory.limit_in_bytes"] = "6000",
      ["cpu/cpu.cfs_quota_us"] = "300000",
      ["cpu/cpu.cfs_period_us"] = "100000",
    },
    "6000 3",
  },
  { "files that make no sense", "what\n\n1:\n0::/\n", { ["memory.max"] = "" }, "inf inf" },
}) do
  tap.write("cgroup", case[2])
  local ran = tap.shell('cd "$TEST_FOLDER"; rm -rf fs; ' .. filling("fs", case[3]) .. "./reader")
  tap.is(ran.out, case[4], case[1])
end

-- In a mount namespace of its own, the binary finds made-up limits where the kernel's would be.
local confine =
  tap.write("confine", "set -e; mount -t tmpfs none /sys/fs/cgroup; " .. filling("/sys/fs/cgroup", {
    ["memory.max"] = "200000000",
    ["cpu.max"] = "50000 100000",
    ["memory/memory.limit_in_bytes"] = "200000000",
    ["cpu/cpu.cfs_quota_us"] = "50000",
    ["cpu/cpu.cfs_period_us"] = "100000",
  }) .. 'exec "$@"')
local confined = ("unset OMP_NUM_THREADS; unshare -rm sh %s "):format(confine)
if tap.shell(confined .. "test -e /proc/self/cgroup").status ~= 0 then
  tap.skip("unshare cannot make a mount namespace here")
  return tap.done()
end
tap.has(tap.shell(confined .. '"$GPUEA" devices').out, " 1 thread,", "a quota sets the threads")
tap.has(
  tap.shell(confined .. 'env OMP_NUM_THREADS=3 "$GPUEA" devices').out,
  " 3 threads,",
  "unless OMP_NUM_THREADS does"
)
local attributes = tap.list_of(20000, function(a) return ("@attribute a%d numeric\n"):format(a) end)
local sparse = tap.write(
  "sparse.arff",
  ("@relation r\n%s@attribute y {a,b}\n@data\n%s"):format(
    table.concat(attributes),
    ("{}\n"):rep(3e4)
  )
)
local copies =
  tap.write("copies.lua", 'ea.upload(ea.generate("waveform", { rows = 5e4 }), { copies = 64 })')
local minimize = "minimize --objective sphere --dim 2000 "
for _, case in ipairs({
  { "ga --dim 1000 --population 1e5", "a population: 1601.6 MB needed, 200.0 MB free" },
  { "ga --dim 1e7", "a problem's bounds: 480.0 MB needed, 200.0 MB in all" },
  { minimize .. "--algorithm de --population 5000 --integer 1", "a population: 320.2 MB needed" },
  { minimize .. "--algorithm lshade --population 5000", "L-SHADE's population: 448.8 MB needed" },
  { minimize .. "--instances 1e4", "so many runs: 320.0 MB needed" },
  -- It has evaluated its start by then, and prints that.
  { "minimize --dim 5e5 --algorithm line >/dev/null", "the line searches: 316.0 MB needed" },
  { minimize .. "--algorithm hopping --instances 100", "the local searches: 447.2 MB needed" },
  { "biohel --ensemble 1e5 --folds 20", "the lists of every fold" },
  { "biohel --train generated:poker,rows=1e9", "a table of 1000000000 rows: about 11" },
  { "biohel --train " .. sparse, "a table of 30000 rows: about 300 MB needed, 200 MB in all" },
  { copies, "learning from a table of 50000 rows: about 4" },
}) do
  local command = ('%s"$GPUEA" run %s --device cpu'):format(confined, case[1])
  tap.fails(command, 1, "out of host memory for " .. case[2])
end
tap.done()
