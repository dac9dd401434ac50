-- The same loops as products.ir.
local bound = assert(tonumber(arg[1])) ---@type number
local sum, i = 0, 1
while i <= bound do
  local j = 1
  while j <= bound do
    sum = sum + i * j
    j = j + 1
  end
  i = i + 1
end
print(string.format("%.0f", sum))
