-- Arrays, hash tables, sorting and the collector.
local size = ... ---@type integer

local seed, values = 1, {}
for i = 1, size * 600 do
  seed = (seed * 48271) % 2147483647
  values[i] = seed
end
table.sort(values, function(a, b) return a > b end)
local digest = 0
for _, value in ipairs(values) do digest = (digest << 5 | digest >> 59) ~ value end
print("sort", digest)

local counts, distinct, largest = {}, 0, 0
for _, value in ipairs(values) do
  local key = "k" .. value % 5003
  counts[key] = (counts[key] or 0) + 1
end
for _, count in pairs(counts) do distinct, largest = distinct + 1, math.max(largest, count) end
print("hash", distinct, largest)

local composite, primes = {}, 0
for i = 2, size * 5000 do
  if not composite[i] then
    primes = primes + 1
    for multiple = i * i, size * 5000, i do composite[multiple] = true end
  end
end
print("sieve", primes)

---@param depth integer
---@return table
local function grow(depth)
  return depth == 0 and {} or { grow(depth - 1), grow(depth - 1) }
end

---@param tree table
---@return integer
local function count(tree)
  return tree[1] and 1 + count(tree[1]) + count(tree[2]) or 1
end

for _, mode in ipairs({ "generational", "incremental" }) do
  collectgarbage(mode)
  local nodes, finalized = 0, 0
  local weak = setmetatable({}, { __mode = "v" })
  local finalizer = { __gc = function() finalized = finalized + 1 end }
  for i = 1, size do
    weak[i] = setmetatable(grow(9), finalizer)
    nodes = nodes + count(grow(8))
  end
  collectgarbage()
  collectgarbage()
  print(mode, nodes, finalized, next(weak))
end
