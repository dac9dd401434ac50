-- Builds and walks many short-lived trees, beside one of depth SIZE that stays.
local size = tonumber((...))

local function build(depth)
  if depth == 0 then return {} end
  return { build(depth - 1), build(depth - 1) }
end

local function count(tree)
  if tree[1] then return 1 + count(tree[1]) + count(tree[2]) end
  return 1
end

print(string.format("stretch %d", count(build(size + 1))))
local kept = build(size)
for depth = 4, size, 4 do
  local nodes = 0
  for _ = 1, 2 ^ (size - depth + 4) do nodes = nodes + count(build(depth)) end
  print(string.format("depth %d: %d", depth, nodes))
end
print(string.format("kept %d", count(kept)))
