-- A SIZE by SIZE bitmap of the Mandelbrot set, eight points to a byte.
local size = tonumber((...))

local function is_inside(cx, cy)
  local x, y, xx, yy = 0.0, 0.0, 0.0, 0.0
  for _ = 1, 50 do
    y = 2.0 * x * y + cy
    x = xx - yy + cx
    xx, yy = x * x, y * y
    if xx + yy > 4.0 then return false end
  end
  return true
end

local digest = 0
for row = 0, size - 1 do
  local cy = 2.0 * row / size - 1.0
  local byte = 0
  for column = 0, size - 1 do
    byte = byte + byte
    if is_inside(2.0 * column / size - 1.5, cy) then byte = byte + 1 end
    if column % 8 == 7 or column == size - 1 then
      digest = (digest * 31 + byte) % 1000000007
      byte = 0
    end
  end
end
print(string.format("mandelbrot %d", digest))
