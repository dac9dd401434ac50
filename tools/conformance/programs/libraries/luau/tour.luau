-- Tables, strings, numbers, buffers, coroutines, the compiler and errors. The driver defines `host`.
local size: number = ...

local seed = 1
local function below(limit: number): number
  seed = seed * 16807 % 2147483647
  return seed % limit
end

local function hash(text: string): string
  local sum = 0
  for i = 1, #text do
    sum = bit32.bxor(bit32.lrotate(sum, 5), string.byte(text, i))
  end
  return string.format("%08x", sum)
end

type Tree = { left: Tree?, right: Tree? }
local function grow(depth: number): Tree
  return if depth == 0 then {} else { left = grow(depth - 1), right = grow(depth - 1) }
end
local function count(tree: Tree?): number
  return if tree then 1 + count(tree.left) + count(tree.right) else 0
end
local nodes = 0
for _ = 1, size do
  nodes += count(grow(7))
end

local words = {}
for i = 1, size * 40 do
  words[i] = `{below(1000) / 8}{utf8.char(0x3b1 + below(20))}`
end
table.sort(words, function(a, b) return a > b end)
local text, changes = table.concat(words, " "):gsub("(%d+)%.(%d+)", "%2,%1")
print("strings", nodes, changes, hash(text), utf8.len(text), hash(string.pack("<i3d", -5, 0.1)))

local bytes = buffer.create(64)
local point = vector.create(1, 2, 3)
local total = 0
for i = 1, size * 200 do
  local x = (below(2000) - 1000) / 16
  buffer.writef32(bytes, i % 60, x)
  total += math.floor(x) + math.ceil(x / 3) + math.round(x) + x // 7 + math.sqrt(i) + math.clamp(x, -3, 3)
  total += buffer.readu8(bytes, i % 64)
  point = vector.normalize(vector.cross(point, vector.create(x, 1, i)) + point)
end
print("numbers", total, point, 2 ^ 53, 1e100, -1 / 0)

local Money = {}
Money.__add = function(a, b) return setmetatable({ cents = a.cents + b.cents }, Money) end
Money.__tostring = function(a) return string.format("%.2f", a.cents / 100) end
local sum = setmetatable({ cents = 0 }, Money)
for coin in coroutine.wrap(function()
  for _ = 1, size * 20 do
    pcall(coroutine.yield, { cents = below(500) })
  end
end) do
  sum += coin
end
print("coroutine", sum)

local compiled = 0
for i = 1, size do
  local source = `local function f(x: number) return x * {i} + 2 ^ 3 end local t = 0 for j = 1, 4 do t += f(j) end return t`
  compiled += host.compile(source)()
end
print("compiled", compiled)

local faults = {
  function() return (nil :: any).field end,
  function() return string.rep("x", 3) + 1 end,
  function() return buffer.readu32(bytes, 62) end,
  function() return host.compile("local x = = 1") end,
  function() return host.compile("repeat if f() then continue end local y = 1 until y") end,
  function() return host.throwFromHost("from C++") end,
  function() return host.guarded(host.guarded, error, "through two guards") end,
  function() return coroutine.wrap(error)("in a coroutine") end,
  function() table.sort({ 3, 2, 1 }, function() error("in a comparison") end) end,
}
for round = 1, size do
  for _, fault in faults do
    local _, message = xpcall(fault, function(thrown) return `caught {thrown}` end)
    if round == 1 then print(message) end
  end
end
