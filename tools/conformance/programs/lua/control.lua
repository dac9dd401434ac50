-- Calls, closures, errors, coroutines and metatables.
local size = ... ---@type integer

---@param n integer
---@return integer
local function fibonacci(n)
  if n < 2 then return n end
  return fibonacci(n - 1) + fibonacci(n - 2)
end

local total = 0
for i = 1, size do total = total + fibonacci(16 + i % 4) end
print("calls", total)

total = 0
for i = 1, size * 500 do
  local count = i
  local function step(...) count = count + select("#", ...) return count end
  total = total + step(1, 2) + step(table.unpack({ i, i, i }))
end
print("closures", total)

local caught, closed = 0, 0
local guard = setmetatable({}, { __close = function() closed = closed + 1 end })
for i = 1, size * 400 do
  local ok, value = pcall(function()
    local _ <close> = guard
    if i % 3 == 0 then error({ code = i }) end
    if i % 7 == 0 then return i // 0 end
    return i
  end)
  if not ok then caught = caught + (type(value) == "table" and value.code or #value) end
end
print("errors", caught, closed, xpcall(error, string.upper, "handled"))
print("syntax", load("return 1 +"))

local numbers = coroutine.wrap(function()
  for i = 1, size * 500 do pcall(coroutine.yield, i) end
end)
local squares = coroutine.wrap(function()
  for n in numbers do coroutine.yield(n * n % 1009) end
end)
total = 0
for n in squares do total = total + n end
print("coroutines", total, coroutine.resume(coroutine.create(error), "stop"))

local Vector = {}
Vector.__index = Vector
Vector.__add = function(a, b) return setmetatable({ x = a.x + b.x, y = a.y + b.y }, Vector) end
function Vector:length() return math.sqrt(self.x ^ 2 + self.y ^ 2) end
local position, distance = setmetatable({ x = 0, y = 0 }, Vector), 0
for i = 1, size * 1000 do
  position = position + { x = math.sin(i), y = i % 5 - 2 }
  distance = distance + position:length()
end
print("objects", string.format("%.6f", distance))
