-- Flips pancakes for each permutation of SIZE of them.
local size = tonumber((...))

local function count_flips(permutation, stack)
  for i = 1, size do stack[i] = permutation[i] end
  local flips = 0
  local top = stack[1]
  while top ~= 1 do
    local low, high = 1, top
    while low < high do
      stack[low], stack[high] = stack[high], stack[low]
      low, high = low + 1, high - 1
    end
    flips = flips + 1
    top = stack[1]
  end
  return flips
end

-- Rotates ever longer prefixes, until one has not yet come full circle.
local function advance(permutation, turns)
  for length = 2, size do
    local first = permutation[1]
    for i = 1, length - 1 do permutation[i] = permutation[i + 1] end
    permutation[length] = first
    turns[length] = turns[length] + 1
    if turns[length] < length then return true end
    turns[length] = 0
  end
  return false
end

local permutation, stack, turns = {}, {}, {}
for i = 1, size do permutation[i], turns[i] = i, 0 end
local sum, sign, most = 0, 1, 0
repeat
  local flips = count_flips(permutation, stack)
  if flips > most then most = flips end
  sum, sign = sum + sign * flips, -sign
until not advance(permutation, turns)
print(string.format("fannkuch %d %d", sum, most))
