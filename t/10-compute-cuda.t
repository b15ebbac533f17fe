#!/usr/bin/env t/run
-- Choosing a card, and what users are told when it cannot be used.
local tap = require("tap")

if not tap.card() then
  tap.fails("gpuea run biohel --device cuda", 1, select(2, ea.device("cuda")))
  tap.is(
    ea.upload(ea.load("bundled:examples/loans-train.csv"), { device = "auto" }).device.name,
    "cpu",
    "auto"
  )
  return tap.done()
end

tap.has(tap.shell("gpuea devices").out, "cuda:0  ")
tap.has(
  tap.shell("gpuea run biohel --preset classic --json --max-rules 1 --threads 8").out,
  '"device": "cpu"',
  "auto keeps a small job on the CPU"
)
local large = "gpuea run biohel --preset classic --json --threads 1 --max-rules 0 --train "
  .. tap.write("large.csv", "x,y\n" .. ("1,a\n2,b\n"):rep(20000))
tap.has(tap.shell(large).out, '"device": "cuda:0"', "and gives a large one to the card")

local without = "export GPUEA_NVRTC=/nowhere; "
tap.has(tap.shell(without .. "gpuea devices").out, "install the CUDA Toolkit")
tap.fails(without .. "gpuea run biohel --device cuda", 1, "NVRTC (libnvrtc.so.13 or .12)")
local fallen = tap.shell(without .. large)
tap.has(fallen.err, "using the CPU: NVRTC")
tap.has(fallen.out, '"device": "cpu"')
tap.fails(
  "gpuea run biohel --device cuda --preset classic --population 1e6 --repetitions 1000",
  1,
  "out of device memory for a population"
)
tap.done()
