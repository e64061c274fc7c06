-- The accuracy that the closed division asks of each model. The figures are MLCommons', from the
-- submission checker of MLPerf Inference: a share of the reference model's score, or a range.
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local function share(fraction, references, ranges)
  local bounds = tables.merge(ranges)
  for name, reference in pairs(references) do
    bounds[name] = { min = reference * fraction }
  end
  return bounds
end

local function within_a_tenth(reference)
  return { min = reference * 0.9, max = reference * 1.1 }
end

local TARGETS = {
  ["resnet50"] = share(0.99, { accuracy = 76.46 }),
  ["retinanet"] = share(0.99, { map = 37.55 }),
  ["rnnt"] = share(0.99, { accuracy = 100 - 7.452 }),
  ["whisper"] = share(0.99, { accuracy = 100 - 2.0671 }),
  ["rgat"] = share(0.99, { accuracy = 72.86 }),
  ["pointpainting"] = share(0.999, { map = 54.25 }),
  ["yolo-95"] = share(0.95, { map = 53.4 }),
  ["yolo-99"] = share(0.99, { map = 53.4 }),
  ["llama3.1-8b"] = share(
    0.99,
    { rouge1 = 38.7792, rouge2 = 15.9075, rouge_l = 24.4957, rouge_lsum = 35.793 },
    { gen_len = within_a_tenth(8167644) }
  ),
  ["llama3.1-8b-edge"] = share(
    0.99,
    { rouge1 = 39.06, rouge2 = 16.1147, rouge_l = 24.6375, rouge_lsum = 36.124 },
    { gen_len = within_a_tenth(3051113) }
  ),
  ["llama3.1-405b"] = share(
    0.99,
    { rouge_l = 21.6666, exact_match = 90.1335 },
    { tokens_per_sample = within_a_tenth(684.68) }
  ),
  ["mixtral-8x7b"] = share(
    0.99,
    { rouge1 = 45.5989, rouge2 = 23.3526, rouge_l = 30.4608, gsm8k = 73.66, mbxp = 60.16 },
    { tokens_per_sample = { min = 144.84 * 0.9, max = 145.9 * 1.1 } }
  ),
  ["deepseek-r1"] = share(
    0.99,
    { exact_match = 81.3582 },
    { tokens_per_sample = within_a_tenth(3886.2274) }
  ),
  ["gpt-oss-120b"] = share(
    0.99,
    { exact_match = 83.13 },
    { tokens_per_sample = { min = 0, max = 9999 * 1.1, is_optional = true } }
  ),
  ["qwen3-vl-235b-a22b"] = { f1 = { min = 0.7903 * 0.99, max = 1 } },
  ["qwen3-vl-235b-a22b-interactive"] = { f1 = { min = 0.7878 * 0.99, max = 1 } },
  ["qwen3.6-27b"] = share(0.99, { map = 86.23 }),
  ["wan-2.2-t2v-a14b"] = share(0.99, { vbench_score = 70.48 }),
  -- The checker holds the entropy to a minimum too, although a lower one is better.
  ["dlrm-v3"] = share(
    0.999,
    { normalized_entropy = 0.86687, rating_accuracy = 0.69651, group_auc = 0.78663 }
  ),
  ["e2e-rag-qna"] = { answer_accuracy = { min = 33.95 } },
  ["e2e-rag-db"] = { answer_accuracy = { min = 98 } },
  ["stable-diffusion-xl"] = {
    clip_score = { min = 31.68631873, max = 31.81331801 },
    fid_score = { min = 23.01085758, max = 23.95007626 },
  },
}

for suffix, fraction in pairs({ ["-99"] = 0.99, ["-99.9"] = 0.999 }) do
  TARGETS["bert" .. suffix] = share(fraction, { f1 = 90.874 })
  TARGETS["3d-unet" .. suffix] = share(fraction, { dice = 0.8617 })
  TARGETS["dlrm-v2" .. suffix] = share(fraction, { auc = 80.31 })
  TARGETS["gptj" .. suffix] = share(
    fraction,
    { rouge1 = 42.9865, rouge2 = 20.1235, rouge_l = 29.9881 },
    { gen_len = { min = 4016878 * 0.9 } }
  )
  TARGETS["llama2-70b" .. suffix] = share(
    fraction,
    { rouge1 = 44.4312, rouge2 = 22.0352, rouge_l = 28.6162 },
    { tokens_per_sample = within_a_tenth(294.45) }
  )
  TARGETS["llama2-70b-interactive" .. suffix] = TARGETS["llama2-70b" .. suffix]
end
for _, model in ipairs({ "llama3.1-8b", "llama3.1-405b", "deepseek-r1", "gpt-oss-120b" }) do
  TARGETS[model .. "-interactive"] = TARGETS[model]
end
TARGETS.resnet, TARGETS.sdxl = TARGETS.resnet50, TARGETS["stable-diffusion-xl"]

---@param model string  MLCommons' scripts write llama3_1 for llama3.1
---@return table<string, { min: number, max: number?, is_optional: true? }>? bounds
---@return string? message
function M.of(model)
  local bounds = TARGETS[model:lower():gsub("^llama3_1", "llama3.1")]
  if not bounds then
    local advice = text.suggest(model, tables.keys(TARGETS))
    return nil, ("no accuracy target is known for the model '%s'; %s"):format(model, advice)
  end
  return bounds
end

---@param report Report
---@param scores Score[]
---@param model string
function M.hold(report, scores, model)
  local bounds, seen = assert(M.of(model)), {}
  for _, score in ipairs(scores) do
    local bound, value = bounds[score.name], score.value
    seen[score.name] = true
    if bound and type(value) == "number" then
      local miss = "%s is %s, %s the target for %s of %.8g"
      if value < bound.min then
        report:fail(score.line, miss, score.name, text.scalar(value), "below", model, bound.min)
      elseif bound.max and value > bound.max then
        report:fail(score.line, miss, score.name, text.scalar(value), "above", model, bound.max)
      end
    end
  end
  for name, bound in tables.sorted_pairs(bounds) do
    if not seen[name] and not bound.is_optional then
      report:fail(nil, "there is no %s, which %s is judged by", name, model)
    end
  end
end

return M
