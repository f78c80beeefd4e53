local native = require "nephos.native"

---@param values nephos.Tensor|string a tensor counts by its elements' bytes, in row-major order
---@return string digest SHA-256, in hexadecimal
return function(values)
  return native.sha256(type(values) == "string" and values or native.to_bytes(values))
end
