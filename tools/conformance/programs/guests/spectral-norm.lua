-- The spectral norm of a SIZE by SIZE matrix, by the power method.
local size = tonumber((...))

local function entry(i, j)
  local diagonal = i + j - 1
  return 1.0 / (diagonal * (diagonal - 1) * 0.5 + i)
end

local function multiply(from, to)
  for i = 1, size do
    local sum = 0.0
    for j = 1, size do sum = sum + from[j] * entry(i, j) end
    to[i] = sum
  end
end

local function multiply_transposed(from, to)
  for i = 1, size do
    local sum = 0.0
    for j = 1, size do sum = sum + from[j] * entry(j, i) end
    to[i] = sum
  end
end

local u, v, between = {}, {}, {}
for i = 1, size do u[i] = 1.0 end
for _ = 1, 10 do
  multiply(u, between)
  multiply_transposed(between, v)
  multiply(v, between)
  multiply_transposed(between, u)
end

local uv, vv = 0.0, 0.0
for i = 1, size do
  uv = uv + u[i] * v[i]
  vv = vv + v[i] * v[i]
end
print(string.format("spectral-norm %.9f", math.sqrt(uv / vv)))
