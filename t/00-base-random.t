#!/usr/bin/env t/run
-- Philox4x32-10 and -7 against the known answers that come with Random123.
local core = require("gpuea.core")
local tap = require("tap")

local ONES = 0xffffffff
tap.is(core.philox(0, 0, 0, 0, 0, 0), { 0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8 }, "zeros")
tap.is(
  core.philox(ONES, ONES, ONES, ONES, ONES, ONES),
  { 0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd },
  "ones"
)
tap.is(
  core.philox(0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344, 0xa4093822, 0x299f31d0),
  { 0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1 },
  "digits of pi"
)
tap.is(
  core.philox(0, 0, 0, 0, 0, 0, true),
  { 0x5f6fb709, 0x0d893f64, 0x4f121f81, 0x4f730a48 },
  "zeros, 7 rounds"
)
tap.is(
  core.philox(0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344, 0xa4093822, 0x299f31d0, true),
  { 0x4dfccaba, 0x190a87f0, 0xc47362ba, 0xb6b5242a },
  "digits of pi, 7 rounds"
)
local function interpreted(x, y) return x ^ y end
require("jit").off(interpreted)
math.randomseed(1)
local xs, powers, unequal = {}, {}, 0
for i = 1, 1e5 do
  xs[i] = math.random()
  powers[i] = { xs[i] ^ 2, xs[i] ^ 3, xs[i] ^ 0.5 }
end
for i, x in ipairs(xs) do
  for k, y in ipairs({ 2, 3, 0.5 }) do
    unequal = unequal + (interpreted(x, y) == powers[i][k] and 0 or 1)
  end
end
tap.is({ unequal, interpreted(2, 10) }, { 0, 1024 }, "powers are the same interpreted and compiled")
tap.done()
