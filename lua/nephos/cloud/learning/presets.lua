-- How the networks are trained. `paper` follows section 5.1 of the paper; `fast` is for a few processor cores.

---@class nephos.cloud.TrainingPreset
---@field picture integer pixels along each side of F's input
---@field adversary_width integer
---@field epochs integer
---@field photographs_share number photographs in a step, for each synthetic picture; at most 1
---@field as_photograph number the share of synthetic pictures that are made to look like photographs
---@field mirror boolean whether half the synthetic pictures are mirrored
---@field learning_rate number
---@field anneal boolean whether the learning rate rises at first, and then falls to 0
---@field autoencoder {steps: integer, batch: integer, learning_rate: number, blended: number}

---@type table<string, nephos.cloud.TrainingPreset>
return {
  fast = {picture = 96, adversary_width = 8, epochs = 8, photographs_share = 0.25, as_photograph = 0.5, mirror = true,
    learning_rate = 1e-3, anneal = true,
    autoencoder = {steps = 10000, batch = 4, learning_rate = 1.5e-3, blended = 0.25}},
  paper = {picture = 224, adversary_width = 32, epochs = 40, photographs_share = 1, as_photograph = 0, mirror = false,
    learning_rate = 2e-4, anneal = false,
    autoencoder = {steps = 100000, batch = 16, learning_rate = 2e-4, blended = 0}},
}
