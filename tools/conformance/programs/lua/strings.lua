-- Formatting, patterns, packing, and the compiler itself.
local size = ... ---@type integer

local lines = {}
for i = 1, size * 200 do
  lines[i] = string.format("item%d = %5.2f; tag_%x %s", i, i / 7, i * 31, ("ab"):rep(i % 5))
end
local text = table.concat(lines, "\n")

local sum = 0
for name, value in text:gmatch("(%a+%d+) = +([%d.]+)") do sum = sum + #name + tonumber(value) end
local swapped, swaps = text:gsub("(%w+)_(%w+)", "%2_%1")
local shouted = swapped:gsub("%f[%a]ab%a*", string.upper):reverse()
local digest = 0
for i = 1, #shouted, 3 do digest = (digest * 33 + shouted:byte(i)) % 1000000007 end
print("patterns", #text, string.format("%.2f", sum), swaps, digest)

digest = 0
for i = 1, size * 200 do
  local whole, half, word = string.unpack("<i4ds1", string.pack("<i4ds1", -i, i / 2, utf8.char(i % 5000)))
  digest = digest + whole + math.floor(half) + utf8.codepoint(word)
end
print("packing", digest)

digest = 0
for i = 1, size * 20 do
  local source = ("local n = ... for i = 1, %d do n = n * 3 %% %d + i end return n"):format(i % 20, i + 1)
  digest = digest + assert(load(string.dump(assert(load(source)))))(i)
end
print("compiler", digest)
