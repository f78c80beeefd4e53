local nephos = require "nephos"
local support = require "spec.support"

describe("nearest neighbours", function()
  it("come from other groups, best first", function()
    local features = nephos.tensor{{0}, {1}, {3}, {10}} + 1000
    local neighbours, squares = nephos.train.nearest_neighbours(features, nephos.tensor{1, 1, 2, 3}, 2)
    assert.same({{3, 4}, {3, 4}, {2, 1}, {3, 2}}, neighbours:totable())
    assert.same({{9, 100}, {4, 81}, {4, 9}, {49, 81}}, squares:totable())
    assert.is_false(select(2, nephos.train.nearest_neighbours(features, nephos.ones{4}, 2)):isfinite():any():item())
  end)
end)

describe("k-means", function()
  it("finds every one of many blobs from any start, where Lloyd's steps alone do not", function()
    local blob = nephos.range(0, 499) % 25
    local middles = nephos.stack({blob % 5, (blob / 5):floor()}, 2)
    local points, lloyd_found = middles + 0.05 * nephos.random.stream(1):randn{500, 2}, 0
    local function finds_all(seed, breaths)
      local centres, labels = nephos.train.k_means(points, 25, nephos.random.stream(seed), breaths)
      return (centres[labels] - middles):abs():max():item() < 0.05
    end
    for seed = 1, 5 do
      assert.is_true(finds_all(seed))
      lloyd_found = lloyd_found + (finds_all(seed, 0) and 1 or 0)
    end
    assert.is_true(lloyd_found < 2)
  end)

  it("copes with more centres than distinct points", function()
    local points = nephos.tensor{{1}, {1}, {5}}
    local centres, labels = nephos.train.k_means(points, 4, nephos.random.stream(0))
    support.assert_close(points, centres[labels], 1e-6)
  end)
end)
