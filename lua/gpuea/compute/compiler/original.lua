-- Keeps a copy of Lua's library from the start. A script may replace a function, say with a
-- protected `math.log`, and the compiler must not take the replacement for the original.
local original = { math = {}, bit = {}, table = {}, _G = {} }

for home, copy in pairs(original) do
  for name, member in pairs(_G[home]) do
    copy[name] = member
  end
end

return original
