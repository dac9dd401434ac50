-- The sieve of Eratosthenes up to 8192, SIZE times.
local size = tonumber((...))

local function count_primes(is_prime, limit)
  for i = 1, limit do is_prime[i] = true end
  local count = 0
  for i = 2, limit do
    if is_prime[i] then
      for multiple = i + i, limit, i do is_prime[multiple] = false end
      count = count + 1
    end
  end
  return count
end

local is_prime, total = {}, 0
for _ = 1, size do total = total + count_primes(is_prime, 8192) end
print(string.format("sieve %d", total))
