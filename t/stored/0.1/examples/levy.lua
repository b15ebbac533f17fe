-- Levy's function, whose least value is 0 where every variable is 1.
--   gpuea run islands --objective examples/levy.lua --dim 10 --lower=-10 --upper 10
local function warp(v) return 1 + (v - 1) / 4 end

return function(x, n)
  local last = warp(x[n])
  local sum = math.sin(math.pi * warp(x[1])) ^ 2
  for i = 1, n - 1 do
    local w = warp(x[i])
    sum = sum + (w - 1) ^ 2 * (1 + 10 * math.sin(math.pi * w + 1) ^ 2)
  end
  return sum + (last - 1) ^ 2 * (1 + math.sin(2 * math.pi * last) ^ 2)
end
