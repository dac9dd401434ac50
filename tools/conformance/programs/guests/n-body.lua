-- The sun and four planets, for SIZE steps.
local size = tonumber((...))
local sqrt = math.sqrt

local function planet(distance, angle, tilt, mass)
  local speed = 2 * math.pi / sqrt(distance)
  local cos, sin = math.cos(angle), math.sin(angle)
  return {
    x = distance * cos, y = distance * sin, z = distance * tilt,
    vx = -speed * sin, vy = speed * cos, vz = 0.0,
    mass = mass * 4 * math.pi * math.pi,
  }
end

local bodies = {
  { x = 0.0, y = 0.0, z = 0.0, vx = 0.0, vy = 0.0, vz = 0.0, mass = 4 * math.pi * math.pi },
  planet(5.2, 0.3, -0.02, 9.5e-4),
  planet(9.5, 2.1, -0.04, 2.9e-4),
  planet(19.2, 4.0, -0.01, 4.4e-5),
  planet(30.1, 5.2, 0.03, 5.2e-5),
}

local function advance(dt)
  local count = #bodies
  for i = 1, count do
    local a = bodies[i]
    local x, y, z, mass = a.x, a.y, a.z, a.mass
    local vx, vy, vz = a.vx, a.vy, a.vz
    for j = i + 1, count do
      local b = bodies[j]
      local dx, dy, dz = x - b.x, y - b.y, z - b.z
      local distance = sqrt(dx * dx + dy * dy + dz * dz)
      local scale = dt / (distance * distance * distance)
      local pull = b.mass * scale
      vx, vy, vz = vx - dx * pull, vy - dy * pull, vz - dz * pull
      pull = mass * scale
      b.vx, b.vy, b.vz = b.vx + dx * pull, b.vy + dy * pull, b.vz + dz * pull
    end
    a.vx, a.vy, a.vz = vx, vy, vz
    a.x, a.y, a.z = x + dt * vx, y + dt * vy, z + dt * vz
  end
end

local function energy()
  local sum = 0.0
  for i, a in ipairs(bodies) do
    sum = sum + 0.5 * a.mass * (a.vx * a.vx + a.vy * a.vy + a.vz * a.vz)
    for j = i + 1, #bodies do
      local b = bodies[j]
      local dx, dy, dz = a.x - b.x, a.y - b.y, a.z - b.z
      sum = sum - a.mass * b.mass / sqrt(dx * dx + dy * dy + dz * dz)
    end
  end
  return sum
end

local before = energy()
for _ = 1, size do advance(0.01) end
print(string.format("n-body %.9f %.9f", before, energy()))
