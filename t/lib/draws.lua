-- The random numbers that the operators draw, for the plain references in the tests. Only the block
-- cipher is the product's, and t/00-base-random.t checks that against published vectors.
local core = require("gpuea.core")
local ffi = require("ffi")

local draws = {}

-- The purposes are numbered in the order of kernels/common/random.h.
local PURPOSES = {}
local names = [[seed shuffle strata seed_row start condition tournament crossover child mutation
  specializing genes mating opponents segment noise velocity neighbour script jitter folds donors
  crossing sample strategy]]
for name in names:gmatch("%S+") do
  PURPOSES[#PURPOSES + 1] = name
  PURPOSES[name] = #PURPOSES - 1
end

-- Returns a function that gives four words. Rules draw with 10 rounds, and optimisers with 7.
function draws.source(rounds, key_low, key_high)
  return function(purpose, run, generation, individual, number)
    local last = PURPOSES[purpose] * 2 ^ 24 + (number or 0)
    return core.philox(individual, generation, run, last, key_low, key_high or 0, rounds == 7)
  end
end

-- Joins two words into a 64-bit integer.
function draws.wide(high, low) return ffi.new("uint64_t", high) * 2 ^ 32 + low end

-- Maps a word to a whole number from 0 to count - 1, without rounding.
function draws.below(word, count) return tonumber(draws.wide(0, word) * count / 2 ^ 32) end

function draws.happens(word, probability)
  return math.floor(word / 2) < math.floor(probability * 2 ^ 31)
end

return draws
