-- Student's t distribution, by the finite series for whole degrees of freedom (Abramowitz and Stegun, 26.7.3-4).
local student = {}

---@param t number
---@param freedom integer at least 1
---@return number p the chance of a larger magnitude
function student.tails(t, freedom)
  local angle, odd = math.atan(math.abs(t), math.sqrt(freedom)), freedom % 2
  local cosine = math.cos(angle)
  local sum, term = 0, cosine ^ odd
  for power = odd, freedom - 2, 2 do sum, term = sum + term, term * cosine ^ 2 * (power + 1) / (power + 2) end
  local within = sum * math.sin(angle)
  return math.max(0, 1 - (odd == 1 and (angle + within) * 2 / math.pi or within))
end

---@param p number
---@param freedom integer
---@return number t whose two tails hold `p`
function student.critical(p, freedom)
  local low, high = 0, 1e9
  for _ = 1, 64 do
    local middle = (low + high) / 2
    if student.tails(middle, freedom) > p then low = middle else high = middle end
  end
  return high
end

return student
