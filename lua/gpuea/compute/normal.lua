---A draw from the standard normal distribution. Compiled code has its own in its place.
---@return number
return function()
  return math.sqrt(-2 * math.log(1 - math.random())) * math.cos(2 * math.pi * math.random())
end
